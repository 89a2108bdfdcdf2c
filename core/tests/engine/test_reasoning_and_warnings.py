"""What is taken off a reply, and how a callable warns the user."""

import pytest

from agentdescent import evolve, plan, report_warning, strip_reasoning
from support import quiz
from support.quiz import options


@pytest.mark.parametrize(
    ("reply", "answer"),
    [
        ("2+2 is four</think>4", "4"),
        ("Let me see.\n```py\n2+2\n```\n</think>\n\n```\n4\n```", "```\n4\n```"),
        ('It is "4"</think>"4"', '"4"'),
        ("It wants `<think>` tags.</thinking> 4", "4"),
        ("</think>4", "4"),
        ("<think>a</think>4", "4"),
    ],
)
def test_reasoning_goes_even_if_the_template_opened_it(reply, answer):
    assert strip_reasoning(reply) == answer


@pytest.mark.parametrize(
    "reply",
    [
        "Reason between <think> and </think>, and then answer.",
        "Give the answer after `</think>`.",
        "```\nGive the answer after </think>.\n```",
        '<answer>4</answer><reasoning kind="sum">2+2</reasoning>',
    ],
)
def test_a_reply_that_only_speaks_of_the_tags_is_whole(reply):
    assert strip_reasoning(reply) == reply


def test_a_warning_from_a_call_is_logged_once_and_kept(caplog):
    def run(rendered, task):
        report_warning("the index is old")
        return quiz.solve(rendered, task)

    assert evolve(**options(run=run, rounds=0)).warnings.count("the index is old") == 1
    assert caplog.messages == ["the index is old"]
    with pytest.warns(UserWarning, match="outside a run"):
        report_warning("outside a run")


def test_a_solvers_own_warnings_are_planned():
    def run(rendered, task):
        return "right"

    run.warnings = ["it has no index"]
    assert "it has no index" in plan(**options(run=run)).warnings
