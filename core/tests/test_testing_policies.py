"""Each policy check passes a sound policy, and fails one written to break it."""

import random
import uuid

import numpy as np
import pytest
from attrs import evolve

from agentdescent import (
    AcceptDecision,
    Candidate,
    ConfigError,
    Diff,
    FusionTrial,
    PolicyWrapper,
    Promotion,
    StaleAction,
    fuse_diffs,
)
from agentdescent.testing import (
    ConformanceError,
    check_policy,
    checks_for,
    make_artifact,
    make_card,
    make_context,
    make_selection_context,
    make_tasks,
    parametrize_with_checks,
)


class Gate:
    def accept(self, ctx):
        return AcceptDecision(ctx.rate(ctx.cand_counts) > ctx.rate(ctx.base_counts))


class Wrapper(PolicyWrapper):
    def __init__(self):
        self.inner = Gate()

    def accept(self, ctx):
        return self.inner.accept(ctx)


class Conflict:
    def resolve(self, artifact, cards):
        return list(cards[:1]), len(cards) - 1


class Fusion:
    def select(self, artifact, diffs):
        return applied(artifact, fuse_diffs(diffs))


class Selection:
    def select(self, ctx, n):
        return [ctx.head] * n


class Staleness:
    def decide(self, eta, alpha, contract_breaking):
        return StaleAction.DISCARD if eta else StaleAction.ACCEPT


class Promoter:
    def observe(self, reports):
        return [Promotion(report.artifact_id) for report in reports]


class Sampler:
    def pick(self, keys, round_index):
        return keys[0]

    def record(self, task_id, score):
        pass


SOUND = {
    "acceptance": Gate,
    "conflict": Conflict,
    "fusion": Fusion,
    "selection": Selection,
    "staleness": Staleness,
    "promotion": Promoter,
    "sampler": Sampler,
}


def applied(artifact, diff):
    return diff, artifact.apply(diff), False


def but(sound, **methods):
    """The sound policy with some methods replaced."""
    parts = {name: staticmethod(m) if callable(m) else m for name, m in methods.items()}
    return type("Broken", (sound,), parts)


def gate(accept):
    return but(Gate, accept=accept)


def spends_the_prior(ctx):
    ctx.prior.successes += 1
    return AcceptDecision(True)


def fuses_in_place(artifact, diffs):
    for diff in diffs[1:]:
        diffs[0].ops.update(diff.ops)
    return applied(artifact, diffs[0])


def counts_its_own_pick(ctx, n):
    ctx.head.selected += 1
    return [ctx.head] * n


def shouts(artifact, diffs):
    ops = {key: value and value.upper() for key, value in diffs[0].ops.items()}
    return applied(artifact, evolve(diffs[0], ops=ops))


async def never_awaited(_):
    pass


class Unique(Gate):
    def __init__(self):
        self.identity = {"id": uuid.uuid4().hex}


class Audits(Gate):
    """Runs both artifacts on three tasks of its own."""

    extra_rollouts = 6

    def accept(self, ctx):
        before, after = (one.score(make_tasks(3)) for one in (ctx.artifact, ctx.candidate))
        return AcceptDecision(after >= before)


def refuses_contradictions(artifact, diffs):
    if any(diff.contradicts(diffs[0]) for diff in diffs):
        raise ValueError("these contradict")
    return applied(artifact, diffs[0])


BROKEN = [
    ("acceptance", "takes_the_verifier", but(Gate, bind=lambda: None), "TypeError"),
    ("acceptance", "takes_the_verifier", but(Gate, bind=never_awaited), "nothing awaits"),
    ("acceptance", "takes_the_config", but(Gate, configure=lambda c: c["delta"]), "TypeError"),
    ("acceptance", "takes_the_config", but(Gate, configure=never_awaited), "nothing awaits"),
    ("acceptance", "has_a_stable_identity", Unique, "the other"),
    ("acceptance", "declares_its_extra_rollouts", but(Gate, extra_rollouts=lambda: 4), "function"),
    (
        "conflict",
        "pairs_with_a_merging_fusion",
        but(Conflict, keeps_contradictions="yes"),
        "SeatConflictError",
    ),
    (
        "fusion",
        "merges_contradictions_in_a_run",
        but(Fusion, select=refuses_contradictions, needs_contradictions=True),
        "these contradict",
    ),
    ("acceptance", "returns_a_decision", gate(lambda ctx: True), "returned True"),
    ("acceptance", "returns_a_decision", gate(lambda ctx: AcceptDecision(True, p_improve=2)), "=2"),
    (
        "acceptance",
        "returns_a_decision",
        gate(lambda ctx: ctx.cards[0] and AcceptDecision(True)),
        "IndexError",
    ),
    (
        "acceptance",
        "ignores_cheap_scores",
        gate(lambda ctx: AcceptDecision(ctx.cand_cheap > ctx.base_cheap)),
        "they alone",
    ),
    (
        "acceptance",
        "ignores_cheap_scores",
        gate(
            lambda ctx: AcceptDecision(
                (ctx.cand_counts, ctx.cand_cheap) > (ctx.base_counts, ctx.base_cheap)
            )
        ),
        "they alone",
    ),
    ("acceptance", "leaves_its_input_unchanged", gate(spends_the_prior), "became"),
    (
        "acceptance",
        "same_seed_same_decision",
        gate(lambda ctx: AcceptDecision(random.random() < 0.5)),
        "the other",
    ),
    ("acceptance", "forwards_both_hooks", but(Wrapper, bind=lambda verifier: None), "bind.* never"),
    (
        "acceptance",
        "forwards_both_hooks",
        but(Wrapper, configure=lambda config: None),
        "configure.* never",
    ),
    ("acceptance", "completes_a_run", gate(lambda ctx: None), "ContractError"),
    (
        "conflict",
        "accounts_for_every_card",
        but(Conflict, resolve=lambda _, cards: (cards[:1], 0)),
        "counted 0",
    ),
    (
        "conflict",
        "accounts_for_every_card",
        but(Conflict, resolve=lambda _, cards: (cards[:1] * len(cards), 0)),
        "repeated",
    ),
    (
        "conflict",
        "keeps_a_lone_card",
        but(Conflict, resolve=lambda _, cards: ([], len(cards))),
        "dropped",
    ),
    (
        "conflict",
        "survivors_never_contradict",
        but(Conflict, resolve=lambda _, cards: (cards, 0)),
        "kept both",
    ),
    (
        "conflict",
        "leaves_its_input_unchanged",
        but(Conflict, resolve=lambda _, cards: ([cards.pop()], len(cards))),
        "became",
    ),
    (
        "fusion",
        "returns_the_diff_applied",
        but(Fusion, select=lambda head, diffs: (diffs[0], head, False)),
        "does not turn",
    ),
    ("fusion", "passes_agreed_keys_through", but(Fusion, select=shouts), "became '[A-Z]"),
    (
        "fusion",
        "passes_agreed_keys_through",
        but(Fusion, select=lambda head, _: applied(head, Diff("d", head.id, {"new": "x"}))),
        "'new'",
    ),
    (
        "fusion",
        "records_one_trial_a_call",
        but(Fusion, trials=[FusionTrial("a", 1, 0, 0)]),
        "added 0",
    ),
    ("fusion", "leaves_its_input_unchanged", but(Fusion, select=fuses_in_place), "became"),
    (
        "selection",
        "picks_as_many_as_asked",
        but(Selection, select=lambda ctx, n: ctx.candidates[:n]),
        "asked for",
    ),
    (
        "selection",
        "picks_from_the_archive",
        but(Selection, select=lambda ctx, n: [Candidate("artifact", 99)] * n),
        "version=99",
    ),
    (
        "selection",
        "leaves_its_input_unchanged",
        but(Selection, select=counts_its_own_pick),
        "became",
    ),
    (
        "selection",
        "same_seed_same_decision",
        but(Selection, select=lambda ctx, n: list(np.random.choice(ctx.candidates, n))),
        "the other",
    ),
    ("staleness", "returns_an_action", but(Staleness, decide=lambda *_: True), "returned True"),
    (
        "staleness",
        "accepts_a_fresh_card",
        but(Staleness, decide=lambda *_: StaleAction.DISCARD),
        "age of 0",
    ),
    (
        "promotion",
        "promotes_known_artifacts",
        but(Promoter, observe=lambda _: [Promotion("other")]),
        "'other'",
    ),
    ("sampler", "picks_an_offered_task", but(Sampler, pick=lambda keys, _: 0), "picked 0"),
]


@pytest.mark.parametrize(
    ("seat", "name", "policy", "seen"), BROKEN, ids=[f"{row[0]}-{row[1]}" for row in BROKEN]
)
def test_a_check_fails_the_policy_written_to_break_it(seat, name, policy, seen):
    check = next(check for check in checks_for(seat) if check.name == name)
    with pytest.raises(ConformanceError, match=f"^{name}: .* But .*{seen}"):
        check(policy)


def test_every_check_is_seen_to_fail():
    assert {check.name for seat in SOUND for check in checks_for(seat)} == {r[1] for r in BROKEN}


@pytest.mark.parametrize("seat", SOUND)
def test_a_sound_policy_passes_every_check(seat):
    check_policy(seat, SOUND[seat])


@parametrize_with_checks("acceptance", Wrapper(), {"name": "advantage", "inner": "strict"})
def test_the_decorator_takes_instances_and_tables(policy, check):
    check(policy)


def test_contradictions_may_be_kept_on_purpose():
    keeper = but(Conflict, resolve=lambda _, cards: (list(cards), 0), keeps_contradictions=True)
    check_policy("conflict", keeper)


def test_too_few_extra_rollouts_is_a_warning(recwarn):
    check = next(c for c in checks_for("acceptance") if c.name == "declares_its_extra_rollouts")
    assert check(Audits)
    assert not recwarn
    with pytest.warns(UserWarning, match="ran 6 rollouts .* extra_rollouts is 3"):
        assert check(but(Audits, extra_rollouts=3))


def test_a_policy_is_held_to_no_more_than_a_run_needs():
    class Loose(Gate):
        extra_rollouts, bound = 2.0, False

        def __init__(self):
            self.identity = {"helper": object(), "limits": (1, 2)}

        def bind(self, verifier):
            assert not self.bound
            self.bound = True

    check_policy("acceptance", Loose)


def test_check_policy_lists_every_failure():
    def careless(ctx):
        ctx.cards.clear()
        return AcceptDecision(ctx.cand_cheap > ctx.base_cheap)

    with pytest.raises(ConformanceError) as caught:
        check_policy("acceptance", gate(careless))
    failed = [line.partition(":")[0] for line in str(caught.value).splitlines()]
    assert failed == ["ignores_cheap_scores", "leaves_its_input_unchanged"]


def test_checks_leave_the_callers_instance_and_generator_alone():
    policy, state = Wrapper(), random.getstate()
    inner = policy.inner
    check_policy("acceptance", policy)
    assert policy.inner is inner
    assert random.getstate() == state


def test_a_wrong_seat_or_an_empty_list_is_refused():
    with pytest.raises(ConfigError, match="did you mean 'acceptance'"):
        checks_for("aceptance")
    with pytest.raises(ConfigError, match="at least one"):
        parametrize_with_checks("acceptance")


def test_a_context_follows_from_the_scores_and_cards():
    ctx = make_context([1, 0, 0, 0], [1, 1, 0.5, 0], cards=[make_card({"a": "know login"})])
    assert (ctx.base_counts, ctx.cand_counts) == ((1, 3), (2.5, 1.5))
    assert (ctx.artifact.score(make_tasks()), ctx.candidate.score(make_tasks())) == (0, 0.25)
    with pytest.raises(ValueError, match="same tasks"):
        make_context([1], [1, 0])


def test_an_archive_follows_from_its_rows():
    ctx = make_selection_context([[1, 0], [1, 1]], round=3)
    assert [(c.version, c.score) for c in ctx.candidates] == [(1, 0.5), (2, 1)]
    assert (ctx.head.version, ctx.round) == (2, 3)


def test_forgetting_outweighs_knowing():
    assert make_artifact({"a": "know login", "b": "forget login"}).score(make_tasks()) == 0
