import pytest

from agentdescent import ConfigError, Policies, evolve
from agentdescent_godel import GodelAggregator
from support import quiz
from support.ports import Watched, needs_sandbox

ONE, TWO = (f"return llm('Improver {name} says: ' + report)" for name in ("one", "two"))


def version(solve, improve=ONE):
    return f"def solve(task, llm):\n {solve}\n\n\ndef improve(source, report, llm):\n {improve}\n"


GOOD, BAD = version("return 'right'"), version("return 'wrong'")


def edits(*replies, seed=GOOD, **keywords):
    script = iter(replies)
    return Watched(
        GodelAggregator,
        {"batch_size": 1},
        lambda prompt: next(script),
        initial_state=seed,
        held_out=quiz.questions(3, "held-out"),
        rounds=len(replies),
        **keywords,
    )


def committed(run):
    return [entry.ops.get("agent.py") for entry in run.result.ledger_log]


@needs_sandbox
def test_a_worse_edit_commits_and_the_best_is_the_result():
    run = edits(BAD, BAD)
    assert BAD in committed(run) and "scores 0.000" in run.prompts[1]
    assert run.result.rendered == GOOD


@needs_sandbox
def test_the_default_gate_refuses_that_edit():
    run = edits(BAD, policies=Policies(acceptance="default"))
    assert BAD not in committed(run) and run.result.outcomes() == {"below-threshold": 1}


@needs_sandbox
def test_an_edited_improver_writes_the_next_proposal():
    run = edits(version("return 'x'", TWO), GOOD, seed=BAD)
    assert [prompt[:12] for prompt in run.prompts] == ["Improver one", "Improver two"]
    assert run.result.final_reward == 1


@needs_sandbox
@pytest.mark.parametrize(
    ("edit", "told"),
    [
        (version("return 1 / 0"), "ZeroDivisionError"),
        (version("return ("), "syntax-error"),
        (GOOD.replace("task, llm", "task"), "solve(task, llm)"),
    ],
)
def test_an_edit_that_cannot_run_never_commits_and_the_improver_hears_why(edit, told):
    run = edits(edit, GOOD)
    assert edit not in committed(run) and told in run.prompts[1]


@needs_sandbox
def test_an_improver_that_crashes_is_rolled_back():
    run = edits(version("return 'right'", "raise KeyError('oops')"), GOOD, GOOD)
    assert run.prompts[1].startswith("Improver one") and "oops" in run.prompts[1]


@pytest.mark.parametrize("name", ["godel", "rzero"])
def test_a_port_that_writes_with_a_model_says_that_it_needs_one(name):
    with pytest.raises(ConfigError, match="give it a reflector"):
        evolve(**quiz.options(), policies=Policies(aggregator=name))
