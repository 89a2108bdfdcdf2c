import pytest

from agentdescent import Archive, Candidate, DGMArchiveAggregator
from support import quiz
from support.ports import Watched, admit, by_hand, fenced, needs_sandbox, parent_shares, reflect


def test_the_parent_rule_reproduces_the_originals_values(vectors):
    for case in vectors["dgm_parent"]:
        given, expected = case["input"], case["expected"]["probabilities"]
        port = by_hand(DGMArchiveAggregator, given["scores"][:1])
        for score, parent in zip(given["scores"][1:], given["parents"][1:], strict=True):
            admit(port, [score], parent)
        assert [port.pool.children(member) for member in port.pool] == given["children"]
        entries = zip(given["scores"], given["children"], strict=True)
        candidates = [Candidate("a", 0, score=score, selected=n) for score, n in entries]
        assert Archive("sigmoid_novelty").weights(candidates) == pytest.approx(expected, abs=1e-12)
        assert parent_shares(port) == pytest.approx(expected, abs=0.04)


def test_a_child_halves_its_parents_weight_and_being_chosen_does_not():
    port = by_hand(DGMArchiveAggregator, [0.5])
    admit(port, [0.5])
    for _ in range(2):
        assert parent_shares(port) == pytest.approx([1 / 3, 2 / 3], abs=0.04)


def test_a_worse_child_is_archived_and_can_be_a_parent():
    port = by_hand(DGMArchiveAggregator, [0.5])
    assert admit(port, [0.1]) and parent_shares(port)[1] > 0


def test_keep_better_is_measured_against_the_seed():
    port = by_hand(DGMArchiveAggregator, [0.4], update="keep_better")
    assert admit(port, [0.9]) and admit(port, [0.3], parent=1)
    assert not admit(port, [0.29], parent=1)


def staged(solve):
    return Watched(
        DGMArchiveAggregator,
        {"attempts": 1},
        run=solve,
        propose=quiz.propose,
        held_out=quiz.questions(80, "held-out"),
        rounds=1,
    )


@pytest.mark.parametrize(("solved", "scored"), [(3, 10), (4, 60)])
def test_four_of_ten_reaches_the_second_stage(solved, scored):
    first = [f"held-out-{n}" for n in range(solved)]
    run = staged(lambda text, task: "right" if "Mind" in text and task.id in first else "wrong")
    assert len(run.port.pool[1].scores) == scored


def test_a_child_with_no_output_is_not_archived():
    run = staged(lambda text, task: "" if "Mind" in text else "wrong")
    assert len(run.port.pool) == 1 and run.result.outcomes() == {"no-output": 1}


@needs_sandbox
def test_each_agent_implements_the_issue_with_its_own_code():
    def reflector(prompt):
        reply = reflect(prompt)
        return reply.replace("Here is a Python", "As a child, here is a Python")

    run = Watched(DGMArchiveAggregator, {"diagnosis_tasks": 3}, reflector, rounds=3)
    assert run.result.final_reward > 0 and "Mind topic" in run.result.rendered
    assert any(prompt.startswith("As a child") for prompt in run.prompts)
    assert not run.asked("held-out question")


@needs_sandbox
def test_source_that_does_not_compile_is_counted_and_never_run():
    def reflector(prompt):
        return fenced("def solve(:") if "```python" in prompt else reflect(prompt)

    run = Watched(DGMArchiveAggregator, {"diagnosis_tasks": 1}, reflector, rounds=1)
    assert run.result.problems["syntax-error"].count == 2 and len(run.port.pool) == 1
