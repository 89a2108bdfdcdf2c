"""`proposal_batch` is met under every optimizer, or the run says that it is not."""

import re

import pytest

from agentdescent import Policies, evolve, plan
from support import ports, quiz
from support.quiz import Counted, options


def failures_shown(aggregator, **changes):
    """How many tasks each prompt of the reflector held, and the run's warnings."""
    reflector = Counted(ports.reflect)
    given = options(
        tasks=quiz.questions(48),
        propose=None,
        reflector=reflector,
        proposal_batch=32,
        max_rollouts=90,
        policies=Policies(aggregator=aggregator),
    )
    result = evolve(**given | changes)
    return [
        len(re.findall(r"<task \d+>", prompt)) for (prompt,) in reflector.calls
    ], result.warnings


@pytest.mark.parametrize(
    ("aggregator", "changes"),
    [
        ("pipeline", {"strategy": "document"}),
        ("pipeline", {"strategy": "document", "asynchronous": True}),
        ("pipeline", {"strategy": "append-rules"}),
        ("population", {"strategy": "document"}),
        ("credit", {"strategy": "document"}),
        ("credit", {"strategy": "document", "held_out": None, "max_rollouts": 60}),
        ("gepa", {}),
        ("skillopt", {}),
        ("adas", {"strategy": "document"}),
        ("godel", {"strategy": "document"}),
    ],
)
def test_the_reflector_is_shown_a_whole_batch(aggregator, changes):
    shown, warnings = failures_shown(aggregator, **changes)
    assert (shown[0], max(shown), warnings) == (32, 32, [])


def test_a_batch_is_proposed_from_even_if_the_budget_cannot_fill_it():
    shown, _ = failures_shown("pipeline", strategy="document", max_calls=60, max_rollouts=None)
    assert 4 < shown[0] < 32


def test_a_filled_batch_resumes_to_the_same_result(tmp_path):
    def run(rounds, folder):
        given = options(propose=None, reflector=ports.reflect, proposal_batch=9, rounds=rounds)
        return evolve(**given, strategy="document", run_dir=tmp_path / folder)

    run(1, "resumed")
    resumed, whole = run(3, "resumed"), run(3, "whole")
    assert (resumed.rendered, resumed.calls) == (whole.rendered, whole.calls)


@pytest.mark.parametrize(
    ("aggregator", "changes", "cause"),
    [
        ("pipeline", {"propose": quiz.propose}, "one failure at a time"),
        ("credit", {"reflector": None, "strategy": "examples"}, "one failure at a time"),
        ("evoskill", {}, "its own rule"),
        ("promptbreeder", {}, "its own rule"),
        ("rzero", {}, "its own rule"),
        ("dgm", {"strategy": "document"}, "its own rule"),
        ({"name": "gepa", "minibatch_size": 5}, {}, "minibatch_size"),
        ("skillopt", {"propose_batch": lambda text, failed: []}, "only a limit"),
    ],
)
def test_a_batch_that_cannot_be_met_is_said_before_any_call(aggregator, changes, cause):
    given = options(propose=None, reflector=ports.reflect, policies=Policies(aggregator=aggregator))
    assert not plan(**given | changes).warnings
    (warning,) = plan(**given | changes, proposal_batch=32).warnings
    assert "proposal_batch" in warning and cause in warning
