from agentdescent import Task, evolve
from agentdescent_examples import Examples, read_examples
from support import quiz


def test_failures_become_chat_turns_with_no_reflector_and_no_call():
    solver = quiz.Counted(quiz.solve)
    given = quiz.options(run=solver, propose=None)
    result = evolve(**given, strategy="examples", initial_state="Answer.")
    instruction, examples = read_examples(result.rendered)
    assert result.final_reward == 1 and result.calls == len(solver.calls)
    turns = Examples().render(result.state).messages(Task("t", "a new one"))
    assert [turn["role"] for turn in turns] == [
        "system",
        *["user", "assistant"] * len(examples),
        "user",
    ]
    assert (turns[0]["content"], turns[2]["content"]) == (instruction, "right")


def test_a_result_can_be_the_next_seed_whatever_its_examples_hold():
    strategy, task = Examples(), Task("t", 'two\nlines, "## Examples" {x}', expected="NA")
    state = strategy.parse("Answer.")
    state |= strategy.edits(state, strategy.propose(strategy.render(state), task, "", 0))
    assert strategy.parse(strategy.render(state)) == state
    assert strategy.render(state).messages(task)[1]["content"] == task.prompt
