import json

import pytest

from agentdescent import MetaSearchAggregator
from support import quiz
from support.ports import Watched, admit, answer, by_hand, needs_sandbox

HELD_OUT = quiz.questions(3, "held-out")


def design(name, body):
    return json.dumps(
        {"name": name, "thought": "An idea.", "code": f"def forward(task, llm):\n {body}"}
    )


def teaching(name, *topics):
    return design(name, f"return llm({' '.join(f'Mind topic-{n}' for n in topics)!r} + ' ' + task)")


def searched(*replies, rounds=1):
    script = iter(replies)
    return Watched(
        MetaSearchAggregator,
        {"batch_size": 1},
        lambda prompt: next(script),
        run=lambda rendered, task: answer(task.prompt),
        held_out=HELD_OUT,
        rounds=rounds,
    )


def test_the_heads_score_never_falls_and_the_earliest_wins_a_tie():
    port = by_hand(MetaSearchAggregator, [0.2])
    heads = [admit(port, [score]) and port.parent().index for score in (0.6, 0.1, 0.6, 0.7)]
    assert heads == [1, 1, 1, 4]


@needs_sandbox
def test_seven_designs_come_first_and_a_worse_one_reaches_the_next_prompt():
    replies = [teaching("Good", 0, 1)] * 3 + [teaching("Poor", 0)] * 3 + [teaching("Last", 2)] * 3
    run = searched(*replies, rounds=3)
    first, critic, check, *_, last, _, _ = run.prompts
    assert first.count('"generation": "initial"') == 7
    assert critic.startswith("[user]") and first in critic and "usual mistakes" in check
    assert '"Poor"' in last and "33.3% (95% interval 0.0% to 100.0%)" in last
    assert run.result.final_reward == pytest.approx(2 / 3)
    assert [evidence.key for evidence in run.result.explanation if evidence.kept] == ["Good"]


@needs_sandbox
def test_an_error_goes_back_for_repair_and_only_evaluated_code_is_archived():
    crashing, wrong = design("Broken", "return 1 / 0"), design("Wrong", "return 'never'")
    run = searched(*[crashing] * 3, wrong, teaching("Mended", 0))
    assert "ZeroDivisionError" in run.prompts[3] and "accuracy was 0" in run.prompts[4]
    assert [evidence.key for evidence in run.result.explanation[7:]] == ["Mended"]


@needs_sandbox
def test_a_design_that_never_runs_spends_its_generation_and_leaks_no_held_out_text():
    leaking = design("Leak", "assert 'held-out' not in task, task\n return 'x'")
    run = searched(*[leaking] * 5)
    assert len(run.port.pool) == 7 and run.result.outcomes()["never-ran"] == 1
    assert len(run.prompts) == 5 and not run.asked("held-out question")
