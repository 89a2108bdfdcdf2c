"""A DSPy program meets the same faults of a provider as the shipped clients, and stays itself."""

import dspy
import pytest

from agentdescent import BackendError
from agentdescent_dspy import AgentDescent
from support import providers
from support.long_prompts import ollama, rules
from support.server import ModelServer, Status

ANSWER = "<answer>\nyes\n</answer>"


def lm_at(server):
    return dspy.LM("openai/m", model_type="chat", api_base=server.url, api_key="none", cache=False)


def rows(split, **more):
    fields = [{"text": f"{split}-{n}", **more} for n in range(2)]
    return [dspy.Example(**each).with_inputs(*each) for each in fields]


def scored(lm, program, metric=lambda row, said: float(said.answer == "yes"), more=(), **options):
    optimizer = AgentDescent(metric, rounds=0, max_concurrency=1, **options)
    splits = {f"{split}set": rows(split, **dict(more)) for split in ("train", "val", "test")}
    with dspy.context(lm=lm):
        optimizer.compile(program, **splits)
    return optimizer.result


def with_one_row(fault, **options):
    with ModelServer(lambda request: fault if "test-1" in request.prompt else ANSWER) as server:
        return scored(lm_at(server), dspy.Predict("text -> answer"), **options)


@pytest.mark.parametrize("ending", providers.BROKEN_ENDINGS)
def test_a_reply_that_did_not_end_well_is_never_scored(ending):
    test = with_one_row(providers.chat("<answer>\nye\n</answer>", **ending), retries=0).test
    assert (test.n, test.final) == (1, 1)


@pytest.mark.parametrize("refusal", providers.REFUSALS.values(), ids=providers.REFUSALS)
def test_a_filtered_row_is_counted_as_refused(refusal):
    result = with_one_row(refusal)
    assert result.test.n == 2 and result.problems["solver-refusal"].count == 1


def test_any_other_403_stops_the_run():
    with pytest.raises(BackendError, match="revoked"):
        with_one_row(Status(403, "this key was revoked"))


def test_a_wait_that_the_message_asks_for_is_heeded():
    result = with_one_row(Status(429, "Quota exceeded. Please retry in 700.5s."), outage_wait=1)
    assert "asks for a wait of 700 s" in result.problems["unmeasured"].example


def test_candidates_and_history_are_as_they_are_without_a_run():
    class Chat(dspy.Module):
        def __init__(self):
            self.ask = dspy.Predict("history: dspy.History, text -> answer", n=2, seed=5)

        def forward(self, history, text):
            said = self.ask(history=history, text=text)
            seen[text] = said.completions.answer, [entry["outputs"] for entry in lm.history[-2:]]
            return said

    def bodies():
        return [request.body for request in server.requests if "test-0" in request.prompt]

    history, seen = dspy.History(messages=[{"text": "Hello.", "answer": "Hi."}]), {}
    with ModelServer(lambda request: f"<answer>\n{request.body['seed']}\n</answer>") as server:
        with dspy.context(lm=(lm := lm_at(server))):
            Chat()(history=history, text="test-0")
        alone, lm = (seen.pop("test-0"), bodies()), lm_at(server)
        server.requests.clear()
        result = scored(lm, Chat(), more={"history": history})
    assert (seen["test-0"], bodies()) == alone and alone[0][0] == ["5", "6"]
    assert "Hello." in server.requests[0].text
    assert len(lm.history) == result.calls == len(server.requests)


def test_a_prompt_that_ollama_cut_is_warned_of():
    program = dspy.Predict(dspy.Signature("text -> answer", rules(300)))
    with ModelServer(lambda request: ollama(4096, ANSWER)) as server:
        assert "it read just 4,096 tokens" in str(scored(lm_at(server), program).warnings)
