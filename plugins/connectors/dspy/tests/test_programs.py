"""A real two-step DSPy program, against a server on loopback."""

import re

import dspy
import pytest

from agentdescent import BackendError, ConfigError
from agentdescent_dspy import AgentDescent
from support.server import ModelServer, Reply, Status


class TwoSteps(dspy.Module):
    def __init__(self):
        self.pick = dspy.Predict(dspy.Signature("text -> word", "Pick a word."))
        self.shout = dspy.Predict(dspy.Signature("word -> answer", "Repeat the word."))

    def forward(self, text):
        return self.shout(word=self.pick(text=text).word)


def examples(split, count):
    rows = [(f"{split} number end{i}", f"END{i}") for i in range(count)]
    return [dspy.Example(text=text, answer=answer).with_inputs("text") for text, answer in rows]


def metric(example, prediction, trace, pred_name, pred_trace):
    right_word = prediction.answer.upper() == example.answer
    return dspy.Prediction(score=(right_word + prediction.answer.isupper()) / 2, feedback="look")


def model(request):
    system = request.messages[0]["content"]
    if given := re.search(r"<text>\n(.*)", request.prompt):
        word = given[1].split()[-1 if "last" in system else 0]
        return f"<word>\n{word}\n</word>"
    word = re.search(r"<word>\n(.*)", request.prompt)[1]
    answer = word.upper() if "capitals" in system else word
    return f"<answer>\n{answer}\n</answer>"


def reflector(request):
    """It answers core's prompt with a named section, and GEPA's with a fenced block."""
    if "<artifact>" in request.prompt:
        done = "Pick the last word." in request.prompt
        return "## shout\nUse capitals." if done else "## pick\nPick the last word."
    return "```\nTake the last word, and use capitals.\n```"


def serving(request):
    return reflector(request) if len(request.messages) == 1 else model(request)


def lm_at(server):
    return dspy.LM("openai/scripted", model_type="chat", api_base=server.url, api_key="none")


def compiled(server, **options):
    optimizer = AgentDescent(metric, **{"max_calls": 300, **options})
    with dspy.context(lm=lm_at(server)):
        program = optimizer.compile(
            TwoSteps(),
            trainset=examples("train", 8),
            valset=examples("val", 6),
            testset=examples("test", 10),
        )
    return program, optimizer.result


@pytest.mark.parametrize("aggregator", ["gepa", "pipeline", "credit", "evoskill"])
def test_both_steps_improve_and_every_request_is_counted(aggregator):
    with ModelServer(serving) as server:
        program, result = compiled(server, aggregator=aggregator, rounds=12)
        assert result.calls == len(server.requests) <= 300
        with dspy.context(lm=lm_at(server).copy(cache=False)):
            assert program(text="a new sentence").answer == "SENTENCE"
    assert (result.test.seed, result.test.final) == (0, 1)
    assert result.total.tokens == 10 * result.calls


def test_a_busy_server_is_asked_again_by_the_engine_alone():
    def busy(request):
        refuse = request.number % 7 == 3
        return Status(429, headers={"Retry-After": "0"}) if refuse else serving(request)

    with ModelServer(busy) as server:
        _, result = compiled(server, rounds=4)
    assert result.test.final == 1
    assert result.calls == len(server.requests)


def test_a_cut_off_instruction_is_never_taken():
    def cut(request):
        return Reply(reflector(request), "length") if len(request.messages) == 1 else model(request)

    with ModelServer(cut) as server:
        program, result = compiled(server, rounds=2)
    assert program.pick.signature.instructions == "Pick a word."
    assert result.problems["reflector-cut-off"].count == 2


def test_a_wrong_key_stops_after_one_wave():
    with ModelServer(lambda request: Status(401)) as server, pytest.raises(BackendError):
        compiled(server, max_concurrency=4)
    assert len(server.requests) <= 4


def test_examples_must_name_their_inputs():
    with ModelServer(serving) as server, dspy.context(lm=lm_at(server)):
        with pytest.raises(ConfigError, match="with_inputs"):
            AgentDescent(metric).compile(TwoSteps(), trainset=[dspy.Example(text="a")] * 9)
        assert not server.requests
