"""What a command reports beside its answer, and a prompt given as an argument."""

import json
import sys

import pytest

from agentdescent import ConfigError, ContractError, Task, Usage, evaluate
from agentdescent_command import CommandScorer, CommandSolver

WRITE = "import os, sys; open(os.environ['AGENTDESCENT_REPORT'], 'ab').write({!r}); "


def rollout(code, *arguments, prompt="hi", reward=lambda *_: 1, max_cost=None, **options):
    run = CommandSolver([sys.executable, "-c", code, *arguments], **options)
    return evaluate([Task("t", prompt)], reward, run=run, max_cost=max_cost).rollouts[0]


@pytest.mark.parametrize(
    "written",
    [
        b'{"trace": ["a", {"b": 1}], "input_tokens": 7}\n{"output_tokens": 2, "cost": 0.5}\n',
        b'\xef\xbb\xbf{"trace": "a"}\r\n\r\n{"trace": {"b": 1}, "input_tokens": 7,\r\n'
        b' "output_tokens": 2, "cost": 0.5}',
    ],
)
def test_a_command_reports_steps_and_spending_apart_from_its_answer(written):
    done = rollout(WRITE.format(written) + "print('{}')", max_cost=1)
    assert (done.output, done.trace, done.usage) == ("{}", ["a", {"b": 1}], Usage(1, 7, 2, 0.5))


@pytest.mark.parametrize(
    ("ending", "problem"), [("sys.exit(3)", "crash"), ("print('x' * 999)", "output-limit")]
)
def test_what_was_reported_before_a_failure_is_kept(ending, problem):
    done = rollout(WRITE.format(b'{"trace": ["a"]}\n{"trace": ["ha') + ending, max_output=500)
    assert (done.problem, done.trace) == (problem, ["a"])


@pytest.mark.parametrize(
    ("written", "cause"),
    [
        (b"looked it up", "not JSON"),
        (b'["a"]', "must be an object"),
        (b'{"costs": 1}', "did you mean 'cost'"),
        (b'{"cost": -1}', "0 or more"),
    ],
)
def test_a_malformed_report_stops_the_run(written, cause):
    with pytest.raises(ContractError, match=cause):
        rollout(WRITE.format(written))


def test_a_prompt_is_one_argument_whatever_it_holds():
    code, prompt = "import sys; print(sys.argv[-1])", "-v 'a b' $(c) {artifact}"
    assert (
        rollout(code, "{artifact}", "--", "{prompt}", prompt=prompt, stdin="none").output == prompt
    )
    assert rollout(code, "{prompt}").output == "{prompt}"
    with pytest.raises(ConfigError, match='put "--" before'):
        rollout(code, "{artifact}", "{prompt}", prompt=prompt, stdin="none")
    with pytest.raises(ConfigError, match="one whole argument"):
        rollout(code, "{artifact}", "echo {prompt}", stdin="none")


def test_a_chat_reaches_a_command_as_messages_or_is_refused():
    history = [{"role": "user", "content": "hello"}, {"role": "assistant", "content": "yes?"}]
    tasks, echo = [Task("t", "hi", history=history)], [sys.executable, "-c", "print(input())"]
    (done,) = evaluate(tasks, lambda *_: 1, run=CommandSolver(echo)).rollouts
    assert json.loads(done.output)["messages"] == [*history, {"role": "user", "content": "hi"}]
    with pytest.raises(ConfigError, match="cannot take the history"):
        evaluate(tasks, lambda *_: 1, run=CommandSolver([*echo, "{artifact}"], stdin="prompt"))


def test_a_scorers_further_numbers_are_metrics():
    scorer = CommandScorer(
        [sys.executable, "-c", """print('{"score": 1, "polite": 4, "by": "me"}')"""]
    )
    assert rollout("print(1)", reward=scorer).metrics == {"polite": 4}
