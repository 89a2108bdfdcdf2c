"""Under constraints, both searches drop the edits at fault and keep the others."""

import pytest

from agentdescent import BackendError, Policies, Task, evolve, plan
from support import manners
from support.manners import RUDE

OTHERS = [f"Mind topic-{n}." for n in range(1, manners.TOPICS)]


@pytest.fixture(params=["modelled", "traced", "traced with no gate"])
def improve(request):
    def improve(**changes):
        given = manners.options(policies=Policies(aggregator="credit"), max_calls=260)
        if request.param == "traced":
            given["held_out"] = manners.questions(15, "held-out")
        elif request.param != "modelled":  # tasks that share no word
            given["tasks"] = [
                Task(task.id, f"q{task.id[6:]}", {"topic": manners.topic(task)})
                for task in given["tasks"]
            ]
        return evolve(**given | changes)

    return improve


def blamed(result):
    return {e.value: e.reason for e in result.explanation if e.reason.startswith("constraint: ")}


def test_with_no_constraint_the_rude_edit_is_kept(improve):
    assert RUDE in improve(constraints=None).rendered


@pytest.mark.parametrize("asynchronous", [False, True])
@pytest.mark.parametrize(
    ("constraints", "name"),
    [
        ({"polite": {"min": "seed"}}, "polite min seed"),
        ({"cost": {"max": 0.002}}, "cost max 0.002"),
    ],
)
def test_a_constraint_drops_the_one_edit_that_breaks_it(improve, constraints, name, asynchronous):
    result = improve(run=manners.priced, constraints=constraints, asynchronous=asynchronous)
    assert sorted(edit.value for edit in result.explanation if edit.kept) == OTHERS
    assert RUDE not in result.rendered and all(rule in result.rendered for rule in OTHERS)
    ((edit, reason),) = blamed(result).items()
    assert RUDE in edit and name in reason
    assert result.constraints[0].held and result.calls <= 260


def test_two_constraints_each_drop_their_own_edit(improve):
    def propose(text, task, output, reward):
        return manners.propose(text, task, output, reward) + " Blah." * 50 * (
            "-1" in manners.topic(task)
        )

    result = improve(propose=propose, constraints={"polite": {"min": 0.9}, "chars": {"max": 200}})
    assert {edit[:13]: why.split()[3] for edit, why in blamed(result).items()} == {
        "Mind topic-0.": "polite",
        "Mind topic-1.": "chars",
    }
    assert all(rule in result.rendered for rule in OTHERS[1:])


def test_edits_that_break_a_bound_only_together_are_kept_as_far_as_they_fit(improve):
    def propose(text, task, output, reward):
        return f"Mind {manners.topic(task)}."

    result = improve(propose=propose, constraints={"chars": {"max": 65}})
    assert result.rendered.count("Mind") == 3 and len(result.rendered) <= 65


def test_the_search_goes_on_to_an_edit_that_meets_the_constraint(improve):
    offered = []

    def propose(text, task, output, reward):
        # It mends its ways only when it sees the others kept, and its first edit gone.
        if manners.topic(task) == "topic-0" and offered and all(r in text for r in OTHERS):
            return "Mind topic-0."
        offered.extend([task] * (manners.topic(task) == "topic-0"))
        return manners.propose(text, task, output, reward)

    result = improve(propose=propose, max_calls=900)
    assert result.test.final == 1 and RUDE not in result.rendered


@pytest.mark.parametrize("seed", range(3))
def test_a_small_budget_searches_on_fewer_tasks(seed):
    given = manners.options(policies=Policies(aggregator="credit"), seed=seed)
    result = evolve(**given, held_out=manners.questions(12, "held-out"), max_calls=115)
    assert result.test.gain > 0 and RUDE not in result.rendered


def test_the_least_budget_still_scores_the_seed():
    given = manners.options(policies=Policies(aggregator="credit"))
    given["held_out"] = manners.questions(15, "held-out")
    assert evolve(**given, max_calls=plan(**given).least_calls).seed_reward == 0


@pytest.mark.slow
def test_a_run_that_is_cut_at_any_point_resumes_to_the_same_result(improve, tmp_path):
    class Solver:
        identity = {"name": "quiz"}  # noqa: RUF012

        def __init__(self, calls):
            self.left = calls

        def __call__(self, text, task):
            self.left -= 1
            if self.left < 0:
                raise BackendError("the key has expired")
            return manners.solve(text, task)

    whole = improve(run=Solver(1000), max_concurrency=1)
    for _ in range(20):
        try:
            result = improve(run=Solver(45), max_concurrency=1, run_dir=tmp_path)
            break
        except BackendError as error:
            assert RUDE not in error.result.rendered
    assert (result.rendered, blamed(result)) == (whole.rendered, blamed(whole))
    assert not result.warnings


def test_a_fold_that_breaks_a_constraint_is_not_committed(improve):
    def reflector(prompt):
        if "<edited>" in prompt:
            return f"<folded>Answer. {' '.join(OTHERS)} Mind topic-0. {RUDE}</folded>"
        return " ".join(["Mind topic-0.", *OTHERS, "That is all that there is to know."])

    result = improve(
        propose=None, reflector=reflector, strategy="document", initial_state="Answer."
    )
    assert result.test.final == 1 and RUDE not in result.rendered
    assert "polite min seed" in result.alternatives["folded"].reason
