"""Whether a candidate commits."""

from types import SimpleNamespace

import pytest

from agentdescent import (
    AcceptAnyCompiling,
    AcceptDecision,
    AdvantageAcceptance,
    AggregatorConfig,
    CapabilityGuard,
    CapabilitySuite,
    ContractError,
    DefaultAcceptance,
    Policies,
    PolicyUnboundError,
    StableDistanceAcceptance,
    StrictImprovement,
    TrustRegion,
    evolve,
    install_policy,
    open_run,
    resolve,
)
from agentdescent.testing import make_artifact, make_card, make_context, make_tasks, make_verifier
from support import quiz


def installed(gate, **thresholds):
    return install_policy(gate, make_verifier(), AggregatorConfig(**thresholds))


def solved(before, after, of=20, **fields):
    rows = ([1] * count + [0] * (of - count) for count in (before, after))
    return make_context(*rows, **fields)


def test_the_default_gate_commits_a_clear_gain_and_names_its_refusal():
    gate = installed(DefaultAcceptance())
    assert gate.accept(solved(5, 15)).accept
    refusal = gate.accept(solved(15, 14))
    assert (refusal.accept, refusal.category) == (False, "below-threshold")
    assert refusal.observed_delta == pytest.approx(-0.05)


def test_the_default_gates_risk_anneals_with_the_version():
    gate = installed(DefaultAcceptance())
    assert gate.accept(solved(10, 12)).accept
    assert not gate.accept(solved(10, 12, artifact=make_artifact(version=256))).accept


def test_the_cheap_scores_neither_veto_nor_carry_a_candidate():
    gate = installed(DefaultAcceptance())
    assert gate.accept(solved(5, 15, base_cheap=1, cand_cheap=0)).accept
    assert not gate.accept(solved(15, 5, base_cheap=0, cand_cheap=1)).accept


def test_advantage_nudges_the_prior_and_never_overrides_the_regression_guard():
    gate = installed(AdvantageAcceptance(strength=5))

    def decide(advantage, after):
        return gate.accept(solved(10, after, cards=[make_card({"a": "b"}, advantage=advantage)]))

    assert decide(-2, 11).p_improve < decide(None, 11).p_improve < decide(2, 11).p_improve
    assert not decide(-2, 11).accept
    assert not decide(100, 9).accept


def test_stable_distance_asks_more_of_a_candidate_that_has_drifted():
    gate = installed(StableDistanceAcceptance(strength=0.5))
    assert gate.accept(solved(10, 14, stable_distance=0.1)).accept
    assert gate.accept(solved(10, 14, stable_distance=0.9)).category == "below-threshold"


def test_accept_any_takes_a_loss_and_strict_refuses_a_tie():
    assert AcceptAnyCompiling().accept(solved(20, 0)).accept
    assert StrictImprovement().accept(solved(10, 10)).category == "strict-gate"
    assert StrictImprovement().accept(solved(500, 501, of=1000)).accept


@pytest.mark.parametrize("wrapper", [AdvantageAcceptance, StableDistanceAcceptance])
def test_a_wrapped_gate_takes_from_the_run_whatever_is_not_pinned(wrapper):
    def thresholds(gate):
        inner = installed(gate, base_delta=0.2, anneal_half_life=9, accept_samples=70).inner
        return inner.base_delta, inner.anneal_half_life, inner.accept_samples

    assert thresholds(wrapper()) == (0.2, 9, 70)
    assert thresholds(wrapper(DefaultAcceptance(base_delta=0.3))) == (0.3, 9, 70)
    assert thresholds(wrapper(DefaultAcceptance.from_config(AggregatorConfig()))) == (0.5, 64, 4000)


def test_both_hooks_reach_the_innermost_of_nested_wrappers():
    heard = []
    inner = SimpleNamespace(accept=print, bind=heard.append, configure=heard.append)
    guard = CapabilityGuard([CapabilitySuite("s", make_tasks(2))], inner=inner)
    verifier, config = make_verifier(), AggregatorConfig()
    install_policy(AdvantageAcceptance(StableDistanceAcceptance(guard)), verifier, config)
    assert heard == [verifier, config]


def test_a_policy_with_neither_hook_is_left_alone():
    gate = SimpleNamespace(accept=print)
    assert installed(gate) is gate and vars(gate) == {"accept": print}


def test_a_default_that_was_never_installed_names_what_it_lacks():
    with pytest.raises(PolicyUnboundError, match=r"base_delta.*configure"):
        DefaultAcceptance().accept(solved(1, 2))


def guarded(candidate, inner, **bars):
    """The guard's decision on a suite where the base scores 0.5, scored by `artifact.score`."""
    base = make_artifact({"a": "know billing", "b": "know login"})
    guard = CapabilityGuard([CapabilitySuite("suite", make_tasks(4), **bars)], inner=inner)
    return guard, guard.accept(solved(0, 20, artifact=base, cards=[make_card(candidate)]))


@pytest.mark.parametrize(
    ("edit", "bars", "passes"),
    [
        ({"b": None}, {}, False),
        ({"b": None}, {"tolerance": 0.25}, True),
        ({"c": "nothing"}, {"floor": 0.6}, False),
        ({"c": "know refunds"}, {"floor": 0.6}, True),
    ],
)
def test_the_guard_asks_its_inner_gate_only_past_the_floor_and_the_tolerance(edit, bars, passes):
    asked = []
    inner = SimpleNamespace(accept=lambda ctx: asked.append(ctx) or AcceptDecision(True))
    _, decision = guarded(edit, inner, **bars)
    assert decision.accept == bool(asked) == passes
    assert passes or decision.category == "capability-regression"


def test_the_guards_report_has_each_suites_scores_and_bar():
    guard, _ = guarded({"b": None}, "strict")
    report = guard.check(make_artifact({"a": "know billing"}), make_artifact())
    assert report.suites == {"suite": {"base": 0.25, "candidate": 0, "bar": pytest.approx(0.23)}}
    assert report.regressions == ["suite"] and not report.passed


def test_the_guard_scores_through_the_verifier_and_else_needs_a_score_method():
    guard = CapabilityGuard([CapabilitySuite("suite", make_tasks(4))])
    with pytest.raises(ContractError, match=r"score\(tasks\)"):
        guard.check(object(), object())
    install_policy(guard, SimpleNamespace(eval_fn=lambda a, tasks: 0.5), AggregatorConfig())
    assert guard.check(object(), object()).passed
    assert isinstance(guard.inner, DefaultAcceptance) and guard.inner.base_delta == 0.5


def test_a_trust_region_stops_a_diff_before_the_gate():
    gate = quiz.Counted(StrictImprovement().accept)
    result = evolve(
        **quiz.options(rounds=2),
        agg_config=AggregatorConfig(batch_trigger=1, trust_region_policy=TrustRegion(6, 3)),
        policies=Policies(acceptance=SimpleNamespace(accept=gate)),
    )
    assert result.outcomes() == {"oversized": 2} and not gate.calls


def test_a_name_and_a_table_both_resolve():
    table = {"name": "advantage", "strength": 0.5, "inner": {"name": "default", "base_delta": 0.3}}
    assert isinstance(resolve("acceptance", "default"), DefaultAcceptance)
    assert resolve("acceptance", table).inner.base_delta == 0.3
    for gate in ("default", table):
        assert evolve(**quiz.options(), policies=Policies(acceptance=gate)).final_reward == 1


@pytest.mark.parametrize("accept", [lambda ctx: 1 / 0, lambda ctx: True])
def test_a_faulty_gate_ends_the_run_by_name_and_leaves_the_head(accept, tmp_path):
    policies = Policies(acceptance=AdvantageAcceptance(SimpleNamespace(accept=accept)))
    with pytest.raises(ContractError, match=r"agentdescent-advantage, around SimpleNamespace"):
        evolve(**quiz.options(), policies=policies, run_dir=tmp_path)
    assert open_run(tmp_path).result.state == {}
