import pytest

from agentdescent import InstructionSlot, ParetoAggregator
from agentdescent_pareto import win_weights
from support import quiz
from support.ports import Watched, admit, by_hand, fenced, parent_shares


def pool_of(rows):
    port = by_hand(ParetoAggregator, rows[0])
    assert all(admit(port, row) for row in rows[1:])
    return port


def test_the_parent_rule_reproduces_the_originals_values(vectors):
    for case in vectors["gepa_pareto"]:
        rows, expected = case["input"]["scores"], case["expected"]
        assert win_weights(rows) == expected["weights"], case["name"]
        assert parent_shares(pool_of(rows), 600) == pytest.approx(
            expected["probabilities"], abs=0.06
        )


def test_the_best_mean_is_never_a_parent_if_it_wins_nowhere_but_is_the_result():
    port = pool_of([[1, 0], [0, 1], [0.75, 0.75]])
    assert parent_shares(port, 200)[2] == 0
    assert port.ranked()[0].index == 2


def test_identical_rows_leave_one_survivor_and_every_instance_keeps_a_winner():
    assert win_weights([[1, 0, 1]] * 3) == [0, 0, 3]


def test_pruning_is_by_cover_and_not_by_pairwise_dominance():
    assert win_weights([[1, 1, 0, 0], [1, 0, 1, 1], [0, 1, 1, 1]])[0] == 0


def test_a_minibatch_of_three_that_ties_costs_no_validation():
    solver = quiz.Counted(quiz.solve)
    run = Watched(ParetoAggregator, reflector=lambda _: fenced("No help."), run=solver, rounds=1)
    child_tasks = [task.id for rendered, task in solver.calls if rendered == "No help."]
    assert run.result.outcomes() == {"minibatch-gate": 1}
    assert len(child_tasks) == 3 and all(name.startswith("train") for name in child_tasks)


def test_a_perfect_minibatch_is_not_reflected_on():
    assert not Watched(ParetoAggregator, run=lambda rendered, task: "right", rounds=3).prompts


def test_a_merge_unites_components_with_no_call_to_a_model():
    def solve(rendered, task):
        """The seed alone solves topic 5, so it stays a parent. Each text solves one more."""
        edited = [name for name, text in rendered.state.items() if text]
        return "right" if quiz.topic(task) in (edited or ["topic-5"]) else "wrong"

    def searched(seed):
        held_out = quiz.questions(12, "held-out")
        return Watched(
            ParetoAggregator,
            {"use_merge": True},
            lambda prompt: fenced("edited"),
            tasks=[task for task in quiz.questions(24) if task.prompt[-1] in "01"],
            held_out=[
                task for task in held_out if task.prompt[-1] in "015" and task is not held_out[5]
            ],
            run=solve,
            strategy=InstructionSlot({"topic-0": "", "topic-1": ""}),
            rounds=3,
            seed=seed,
        )

    runs = [run for run in map(searched, range(12)) if len(run.port.pool[-1].parents) == 2]
    assert runs
    for run in runs:
        assert dict(run.port.pool[-1].artifact.state) == {"topic-0": "edited", "topic-1": "edited"}
        assert len(run.prompts) == 2
