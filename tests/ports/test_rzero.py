import itertools

from agentdescent_rzero import RZeroAggregator
from support import quiz
from support.ports import Watched


def played(unsure):
    coin = itertools.cycle(["heads", "tails"])

    def solve(rendered, task):
        return next(coin) if unsure and "made" in task.prompt else quiz.solve(rendered, task)

    solver = quiz.Counted(solve)
    run = Watched(RZeroAggregator, {"samples": 4}, run=solver, max_concurrency=1, rounds=1)
    return run, solver


def test_the_solver_learns_from_generated_questions_and_is_judged_on_the_users():
    run, solver = played(unsure=True)
    assert run.result.final_reward == 0.5
    assert [task.id for task in run.port.verifier.held_out] == [f"held-out-{n}" for n in range(12)]
    assert not [task for _, task in solver.calls if task.id.startswith("train")]
    assert "majority vote" in run.prompts[-1]


def test_a_unanimous_question_earns_nothing_and_teaches_nothing():
    run, _ = played(unsure=False)
    assert run.asked("agreement 1.00, reward 0.00")
    assert run.result.problems["unanimous"].count == 1 and run.result.final_reward == 0
