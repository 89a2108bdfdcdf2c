"""However a program makes its requests, each is within the budget and on the bill."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

import dspy
import pytest

from agentdescent import BackendError, ConfigError, open_run
from agentdescent_dspy import AgentDescent
from support.server import ModelServer, Reply, Status, unused_url

ANSWER = "<answer>\nyes\n</answer>"
PRICED = "openai/gpt-4o-mini"
COST = 7 * 0.15e-6 + 3 * 0.6e-6


def once(ask, texts):
    return [ask(text=texts[0])]


def batch(ask, texts):
    rows = [dspy.Example(text=text).with_inputs("text") for text in texts]
    return ask.batch(rows, num_threads=3, disable_progress_bar=True)


def parallel(ask, texts):
    return dspy.Parallel(3, disable_progress_bar=True)([(ask, {"text": text}) for text in texts])


def pool(ask, texts):
    with ThreadPoolExecutor(3) as threads:
        return list(threads.map(lambda text: ask(text=text), texts))


def gathered(ask, texts):
    async def gather():
        return await asyncio.gather(*(ask.acall(text=text) for text in texts))

    return asyncio.run(gather())


def candidates(ask, texts):
    assert len(dspy.settings.lm(texts[0], n=2)) == 2
    return [ask(text=texts[0], config={"n": 2})]


def best_of(ask, texts):
    return [dspy.BestOfN(ask, 3, lambda inputs, prediction: 0.0, 1.0)(text=texts[0])]


def forgiving(ask, texts):
    try:
        return once(ask, texts)
    except Exception:
        return [dspy.Prediction(answer="no")]


class Program(dspy.Module):
    def __init__(self, way):
        self.ask, self.way = dspy.Predict("text -> answer"), way

    def forward(self, text):
        return self.way(self.ask, [f"{text} part {n}" for n in range(3)])[0]


class OnlyAsync(dspy.Module):
    def __init__(self):
        self.ask = dspy.Predict("text -> answer")

    async def aforward(self, text):
        await self.ask.acall(text=text)
        return await self.ask.acall(text=text)


def lm_at(url, model=PRICED):
    return dspy.LM(model, model_type="chat", api_base=url, api_key="none")


def search(lm, program, wanted="yes", **options):
    def rows(split):
        return [dspy.Example(text=f"{split}-{n}").with_inputs("text") for n in range(3)]

    optimizer = AgentDescent(lambda row, said: float(said.answer == wanted), **options)
    with dspy.context(lm=lm):
        optimizer.compile(program, trainset=rows("train"), valset=rows("val"), testset=rows("test"))
    return optimizer.result


def answering(request):
    return ANSWER if len(request.messages) > 1 else f"```\nTry harder, {request.number}.\n```"


@pytest.mark.parametrize(
    "program",
    [*map(Program, (batch, parallel, pool, gathered, candidates, best_of)), OnlyAsync()],
    ids=["batch", "parallel", "pool", "gathered", "candidates", "best-of", "only-async"],
)
def test_the_budget_holds_and_the_bill_is_the_servers(program):
    with ModelServer(answering) as server:
        result = search(lm_at(server.url), program, "never", max_calls=40)
    assert 18 <= result.calls == len(server.requests) <= 40
    assert result.total.tokens == 10 * result.calls and not result.total.estimated
    assert result.total.cost == pytest.approx(COST * result.calls)
    assert not result.problems


def test_a_model_that_the_program_switches_to_is_used_and_counted():
    def switching(ask, texts):
        with dspy.context(lm=lm_at(server.url, "openai/other")):
            return batch(ask, texts)

    with ModelServer(answering) as server:
        result = search(lm_at(server.url), Program(switching), rounds=0)
    assert {request.body["model"] for request in server.requests} == {"other"}
    assert result.calls == len(server.requests)


def test_an_engine_that_is_only_async_is_counted():
    class Engine:
        async def complete(self, request):
            asked.append(request)
            message, usage = dspy.lm15.Message.assistant(ANSWER), dspy.lm15.Usage(7, 3)
            return dspy.lm15.Response(None, "own", message, "stop", usage)

    asked = []
    result = search(dspy.BaseLM("own", async_engine=Engine()), OnlyAsync(), rounds=0)
    assert (result.test.final, result.calls) == (1, len(asked))


@pytest.mark.parametrize("way", [once, batch, gathered])
@pytest.mark.parametrize("status", [429, 503])
def test_a_refused_request_is_not_billed(way, status):
    def busy(request):
        return Status(status, headers={"Retry-After": "0"}) if request.number == 4 else ANSWER

    with ModelServer(busy) as server:
        result = search(lm_at(server.url), Program(way), rounds=0)
    answered = len(server.requests) - 1
    assert (result.calls, result.total.tokens) == (answered + 1, 10 * answered)
    assert result.total.cost == pytest.approx(COST * answered) and not result.total.estimated
    assert result.test.final == 1


def test_a_server_that_is_not_there_bills_nothing():
    with pytest.raises(BackendError) as stop:
        search(lm_at(unused_url()), Program(once), retries=0, rounds=0)
    assert not stop.value.result.total.estimated


@pytest.mark.parametrize("way", [once, batch, forgiving])
@pytest.mark.parametrize("fault", [Status(400), Reply(None), Reply(" ")])
def test_a_row_that_is_rejected_or_always_empty_is_unmeasured(way, fault):
    with ModelServer(lambda request: fault if "test-1" in request.prompt else ANSWER) as server:
        result = search(lm_at(server.url), Program(way), rounds=0, retries=1)
    assert (result.test.n, result.test.final) == (2, 1)
    assert result.calls == len(server.requests)


@pytest.mark.parametrize("way", [once, batch, gathered, forgiving])
def test_an_empty_reply_is_asked_for_again_and_never_scored(way):
    with ModelServer(lambda request: Reply(None) if request.number == 0 else ANSWER) as server:
        result = search(lm_at(server.url), Program(way), rounds=0)
    assert (result.seed_reward, result.test.n) == (1, 3)
    assert result.total.tokens == 10 * len(server.requests)
    assert not any("response_format" in request.body for request in server.requests)


@pytest.mark.parametrize(
    "fault",
    [Reply(None, "content_filter"), Reply(None, refusal="no"), Status(400, code="content_filter")],
)
def test_a_refusal_is_counted_as_one(fault):
    with ModelServer(lambda request: fault if "test-1" in request.prompt else ANSWER) as server:
        result = search(lm_at(server.url), Program(once), rounds=0)
    assert result.test.n == 3 and result.problems["solver-refusal"].count == 1


def test_a_run_resumes_only_under_the_same_models(tmp_path):
    options, pinned = {"rounds": 0, "run_dir": tmp_path}, Program(once)
    with ModelServer(answering) as server:
        lm, other = lm_at(server.url), lm_at(server.url, "openai/a-model-with-a-long-name")
        pinned.ask.lm = other
        calls = search(lm, Program(once), **options).calls
        with pytest.raises(ConfigError, match=r"solver's .*model changed .* 'openai/a-model-with"):
            search(other, Program(once), reflection_lm=lm, **options)
        with pytest.raises(ConfigError, match="api_base changed"):
            search(lm_at(unused_url()), Program(once), **options)
        with pytest.raises(ConfigError, match=r"reflector's .*model changed"):
            search(lm, Program(once), reflection_lm=other, **options)
        with pytest.raises(ConfigError, match=r"ask\.model changed"):
            search(lm, pinned, **options)
        search(lm.copy(api_key="another"), Program(once), **options)
    assert len(server.requests) == calls
    # Release 0.1.0 stored these names, and its runs are compared on them.
    identity = open_run(tmp_path).identity
    assert identity["solver"] == "agentdescent_dspy._search.search.<locals>.run"
    assert identity["reflector"] == "agentdescent_dspy._lm.as_reflector.<locals>.reflect"
