"""Each strategy check passes a sound strategy, and fails one written to break it."""

import itertools
import random

import pytest

from agentdescent import ConfigError, Diff, ProposalRefused, UnusableReply
from agentdescent.testing import ConformanceError, check_policy, checks_for, make_tasks


class Notes:
    """A strategy with no base class and no optional ability."""

    def initial(self):
        return {"note": "Be brief."}

    def render(self, state):
        return state["note"]

    def to_diff(self, state, proposal, author, base_version, target):
        return Diff("d", target, {"note": proposal}) if proposal else None


class AbleNotes(Notes):
    """The same strategy with every ability."""

    kind, max_chars, instructions = "prose", 100, "Reply with a note."

    @property
    def identity(self):
        return {"max_tokens": 5}

    def validate(self, state):
        if not state["note"]:
            raise ValueError("the note is empty")

    def parse(self, text):
        return {"note": text}

    def show(self, state):
        return f"1. {state['note']}"

    def focus(self, state, failures):
        return state["note"]

    def unpack(self, state):
        return dict(state)

    pack = unpack

    def split(self, reply):
        return reply.splitlines()

    def check(self, task):
        if task.expected is None:
            raise ConfigError("it needs an answer")

    def propose(self, rendered, task, output, reward):
        return "know " + task.expected

    def solver(self, run):
        return lambda rendered, task: run(rendered, task).upper()


class Commands(Notes):
    def to_diff(self, state, proposal, *origin):
        if not proposal.startswith("SET "):
            raise ProposalRefused("not-a-command")
        return super().to_diff(state, proposal[4:], *origin)


def but(base=AbleNotes, **members):
    parts = {name: staticmethod(m) if callable(m) else m for name, m in members.items()}
    return type("Broken", (base,), parts)


def edits_to(ops):
    return but(to_diff=lambda state, proposal, _, __, target: Diff("d", target, ops(proposal)))


def raises(error):
    def fail(*_):
        raise error

    return fail


def only_the_seed(state):
    if state != Notes().initial():
        raise ValueError("it was edited")


class Numbered(Notes):
    def __init__(self):
        self.numbers = itertools.count()

    def to_diff(self, state, proposal, author, base_version, target):
        return Diff("d", target, {str(next(self.numbers)): proposal})


BROKEN = [
    ("begins_with_a_state", but(initial=lambda: {"note": 1}), "the state {'note': 1}"),
    ("renders_text", but(render=list), r"returned \['note'\]"),
    ("returns_well_formed_diffs", but(to_diff=lambda *_: {"note": "x"}), "returned {'note'"),
    ("returns_well_formed_diffs", but(to_diff=lambda *_: Diff("d", "mine", {"a": "b"})), "'mine'"),
    ("returns_well_formed_diffs", edits_to(lambda text: {"note": [text]}), "the state"),
    ("an_edit_changes_the_text", edits_to(lambda text: {"unread": text}), "none of"),
    ("an_edit_changes_the_text", Commands, "pass proposals="),
    ("outlasts_useless_proposals", edits_to(lambda text: {"note": text.split()[1]}), "IndexError"),
    ("leaves_its_input_unchanged", but(render=lambda state: state.pop("note")), "became {}"),
    ("same_proposal_same_edit", edits_to(lambda text: {str(random.random()): text}), "and then"),
    ("same_proposal_same_edit", Numbered, "and then"),
    ("completes_a_run", but(Notes, show=lambda state: state.pop("note")), "AttributeError"),
    ("validates_by_raising", but(validate=lambda state: bool(state["note"])), "returned False"),
    ("validates_by_raising", but(validate=raises(ValueError("never"))), "ValueError: never"),
    ("validates_by_raising", but(validate=only_the_seed), "every sample edit"),
    ("parses_without_losing_words", but(parse=lambda text: {"note": text[:4]}), "lost.*shipping"),
    ("has_a_known_kind", but(kind="python"), "'python'"),
    ("fits_its_own_size_limit", but(max_chars=3), "the seed has 9"),
    ("fits_its_own_size_limit", but(max_chars="many"), "'many'"),
    ("instructs_the_reflector", but(instructions=lambda: "Reply."), "function"),
    ("shows_the_state_as_text", but(show=lambda state: ""), "returned ''"),
    ("unpacks_to_the_same_text", but(unpack=lambda state: {"note": "other"}), "it made"),
    ("packs_to_the_same_text", but(pack=lambda state: {"note": "other"}), "it made"),
    ("focuses_on_any_failures", but(focus=lambda state, failures: None), "returned None"),
    ("splits_any_reply", but(split=str.strip), "returned 'know login'"),
    ("splits_any_reply", but(split=lambda reply: []), "none of which"),
    ("takes_its_own_proposals", but(propose=lambda *_: {"note": "x"}), "returned {"),
    ("takes_its_own_proposals", but(Commands, propose=lambda *_: "a note"), "is an edit"),
    ("refuses_unusable_tasks_early", but(check=lambda task: None), "TypeError"),
    ("refuses_unusable_tasks_early", but(check=lambda task: task.expected[0]), "TypeError"),
    ("runs_its_own_seed", but(solver=lambda run: raises(UnusableReply("crash"))), "crash"),
    ("has_a_storable_identity", but(identity=property(lambda _: random.random())), "the other"),
]


@pytest.mark.parametrize(("name", "strategy", "seen"), BROKEN, ids=[row[0] for row in BROKEN])
def test_a_check_fails_the_strategy_written_to_break_it(name, strategy, seen):
    check = next(check for check in checks_for("strategy") if check.name == name)
    with pytest.raises(ConformanceError, match=f"^{name}: .* But .*{seen}"):
        check(strategy)


def test_every_check_is_seen_to_fail():
    assert {check.name for check in checks_for("strategy")} == {row[0] for row in BROKEN}


def test_a_sound_strategy_passes_and_a_check_applies_only_with_its_ability():
    assert all(check(AbleNotes()) for check in checks_for("strategy"))
    assert sum(check(Notes) for check in checks_for("strategy")) == 8


def test_samples_let_a_strategy_with_a_form_of_its_own_pass():
    check_policy("strategy", Commands, proposals=["SET x"], initial_state={"note": "y"})


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"proposal": ["x"]}, "did you mean 'proposals'"),
        ({"proposals": "one text"}, "a list of at least one str"),
        ({"tasks": make_tasks(3)}, "needs 4 tasks"),
    ],
)
def test_unusable_samples_are_refused(options, message):
    with pytest.raises(ConfigError, match=message):
        checks_for("strategy", **options)
