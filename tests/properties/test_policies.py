"""What holds of the policies on any input."""

from itertools import combinations
from types import SimpleNamespace

from hypothesis import given, settings
from hypothesis import strategies as st

from agentdescent import (
    AcceptDecision,
    AggregatorConfig,
    BetaPosterior,
    CapabilityGuard,
    CapabilitySuite,
    DefaultFusion,
    ReflectiveFusion,
    install_policy,
    resolve,
)
from agentdescent.testing import make_artifact, make_card, make_context, make_tasks, make_verifier

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=150)
values = st.sampled_from([None, "know billing", "know login", "forget login", "idle"])
ops = st.dictionaries(st.sampled_from("abcd"), values, min_size=1)
cards = st.builds(
    make_card, ops, advantage=st.none() | st.floats(-3, 3), before_after_delta=st.floats(-1, 1)
)
rewards = st.lists(st.tuples(st.floats(0, 1), st.floats(0, 1)), min_size=1, max_size=20)
priors = st.builds(BetaPosterior, st.floats(0, 500), st.floats(0, 500))


def installed(seat, policy):
    return install_policy(resolve(seat, policy), make_verifier(), AggregatorConfig())


@seeded
@given(st.sampled_from(["default", "advantage"]), st.lists(cards, min_size=1, max_size=8))
def test_the_survivors_of_a_conflict_never_contradict(name, arrivals):
    kept, dropped = installed("conflict", name).resolve(make_artifact(), arrivals)
    assert len(kept) + dropped == len(arrivals)
    assert not any(a.diff.contradicts(b.diff) for a, b in combinations(kept, 2))


@seeded
@given(st.lists(cards, max_size=8))
def test_contradictions_that_are_kept_on_purpose_all_stay(arrivals):
    policy = installed("conflict", "keep-contradictions")
    assert policy.resolve(make_artifact(), arrivals) == (arrivals, 0)


@seeded
@given(rewards, cards, st.floats(0, 1), st.floats(0, 1))
def test_the_guard_never_accepts_what_its_inner_gate_refuses(pairs, card, floor, tolerance):
    inner = SimpleNamespace(accept=lambda ctx: AcceptDecision(False, "no"))
    guard = CapabilityGuard([CapabilitySuite("s", make_tasks(4), floor, tolerance)], inner=inner)
    ctx = make_context(*zip(*pairs, strict=True), cards=[card])
    assert not installed("acceptance", guard).accept(ctx).accept


@seeded
@given(st.sampled_from(["default", "advantage"]), rewards, cards, priors)
def test_the_default_gate_never_commits_a_lower_rate(name, pairs, card, prior):
    higher, lower = sorted(zip(*pairs, strict=True), key=sum, reverse=True)
    ctx = make_context(higher, lower, cards=[card], candidate_prior=prior)
    if ctx.rate(ctx.cand_counts) < ctx.rate(ctx.base_counts):
        assert not installed("acceptance", name).accept(ctx).accept


@seeded
@given(st.lists(ops, min_size=1, max_size=5), values, st.sampled_from(["merged", "", "idle"]))
def test_an_agreed_key_passes_through_fusion_unchanged(edits, agreed, reply):
    diffs = [make_card(edit | {"agreed": agreed}).diff for edit in edits]
    for fusion in (
        DefaultFusion(),
        DefaultFusion(tournament=True),
        ReflectiveFusion(lambda _: reply),
    ):
        diff, _, _ = installed("fusion", fusion).select(make_artifact({"agreed": "old"}), diffs)
        assert diff.ops["agreed"] == agreed
