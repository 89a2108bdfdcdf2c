"""What providers do, when the requests are an agent's own."""

import openai
import pytest

from agentdescent import BackendError, SingleSlot, plan
from agentdescent_gateway import Gateway, endpoint
from agentdescent_models import OpenAIModel
from support import providers
from support.gateway import PRICES, SEED, chat, exact, measure, model_at, post, simple_agent, tasks
from support.long_prompts import ollama, rules
from support.server import ModelServer, Status
from support.upstream import Stream, Upstream

SECRET = "a-secret-in-a-header"


@pytest.fixture(scope="module")
def agent():
    """It uses OpenAI's SDK."""
    client = openai.OpenAI(base_url="http://127.0.0.1", api_key="none", max_retries=0)

    def agent(rendered, task):
        own = client.with_options(base_url=endpoint().openai_base_url, api_key=endpoint().api_key)
        return own.chat.completions.create(**chat(task.prompt)).choices[0].message.content

    return agent


def on_the_second_row(answer):
    return Upstream(lambda request: answer if "1" in request.user else "yes")


@pytest.mark.parametrize("ending", providers.BROKEN_ENDINGS)
def test_half_a_reply_is_never_scored(ending, agent, monkeypatch):
    with on_the_second_row(providers.chat("y", **ending)) as upstream:
        done = measure(agent, model_at(upstream, monkeypatch), 2, retries=0)
    assert (done.score, done.unmeasured) == (1, 1)


def test_nor_is_a_stream_that_ends_in_an_error(monkeypatch):
    def streaming(rendered, task):
        return post(chat(task.prompt, stream=True)) and "yes"

    ending = {"choices": [{"delta": {}, "finish_reason": "error"}], "usage": {"prompt_tokens": 7}}
    with on_the_second_row(Stream("yes", 1, ending=ending)) as upstream:
        assert measure(streaming, model_at(upstream, monkeypatch), 2, retries=0).unmeasured == 1


@pytest.mark.parametrize("refusal", providers.REFUSALS.values(), ids=providers.REFUSALS)
def test_a_filtered_row_is_counted_as_refused(refusal, agent, monkeypatch):
    with on_the_second_row(refusal) as upstream:
        done = measure(agent, model_at(upstream, monkeypatch), 2)
    assert (done.score, done.problems["solver-refusal"].count) == (0.5, 1)


def test_a_wait_in_the_body_is_heeded(agent, monkeypatch):
    with on_the_second_row(providers.gemini_429("700s")) as upstream:
        done = measure(agent, model_at(upstream, monkeypatch), 2, outage_wait=1)
    assert "asks for a wait of 700 s" in done.problems["unmeasured"].example


def test_a_mention_of_the_cap_does_not_rename_it(agent, monkeypatch):
    too_large = Status(400, "'max_tokens' or 'max_completion_tokens' is too large")
    with Upstream(lambda _: too_large) as upstream, pytest.raises(BackendError, match="too large"):
        measure(agent, model_at(upstream, monkeypatch, **PRICES))
    assert [request.body["max_tokens"] for request in upstream.requests] == [50]


def test_cached_tokens_have_their_own_price(agent, monkeypatch):
    usage = {"prompt_tokens": 100, "prompt_tokens_details": {"cached_tokens": 80}}
    with Upstream(lambda _: providers.chat("yes", usage, finish_reason="stop")) as upstream:
        done = measure(agent, model_at(upstream, monkeypatch, cached_input_price=0.1, **PRICES))
    assert done.usage["solver"].cost == pytest.approx(28e-6)


def test_the_query_and_the_headers_go_upstream_and_no_secret_comes_back():
    with ModelServer(lambda request: f"yes, {request.headers['api-key']}") as server:
        url = f"{server.url}?api-version=2024-10-21"
        model = OpenAIModel("m", base_url=url, extra_headers={"Api-Key": SECRET})
        (rollout,) = measure(simple_agent, model).rollouts
    (request,) = server.requests
    assert request.path == "/v1/chat/completions?api-version=2024-10-21"
    assert request.headers["api-key"] == SECRET and "authorization" not in request.headers
    assert rollout.output == "yes, [key]" and SECRET not in str(rollout.trace)


def test_a_key_that_goes_to_another_host_is_warned_of(monkeypatch, caplog):
    monkeypatch.setenv("OPENAI_API_KEY", SECRET)
    with Upstream(lambda _: "yes") as upstream:
        model = OpenAIModel("m", base_url=upstream.url)
        options = {"strategy": SingleSlot(SEED), "propose": lambda *_: None}
        planned = plan(tasks(8), exact, run=Gateway(simple_agent, model), **options)
        measure(simple_agent, model, 2)
    (warning,) = caplog.messages
    assert "is sent to 127.0.0.1" in warning and warning in planned.warnings


def test_a_prompt_that_ollama_cut_is_warned_of(monkeypatch, caplog):
    with Upstream(lambda _: ollama(4096)) as upstream:
        measure(lambda *_: post(chat(rules(300))).status, model_at(upstream, monkeypatch))
    assert "it read just 4,096 tokens" in caplog.text
