"""An outage never scores 0, and the agent's own failure does."""

import asyncio
import http.client
import socket
import sys
import threading
import time

import openai
import pytest

from agentdescent import BackendError, UnusableReply
from agentdescent_command import CommandSolver
from agentdescent_gateway import endpoint
from support.gateway import PRICES, SEED, ask, chat, measure, model_at, post, simple_agent
from support.server import Drop, Status, unused_url
from support.upstream import Stream, Upstream


def once(fault, number=0):
    return lambda request: fault if request.number == number else "yes"


def forgiving(_, task):
    try:
        return ask(task.prompt)
    except Exception:
        return "sorry, something went wrong"


@pytest.mark.parametrize("agent", [simple_agent, forgiving])
@pytest.mark.parametrize(
    "fault",
    [
        Status(503),
        Status(429),
        Drop(),
        Status(200, body={"error": {"code": 502}}),
        Status(200, body=""),
    ],
)
def test_an_outage_is_tried_again_whatever_the_agent_made_of_it(agent, fault, monkeypatch):
    with Upstream(once(fault)) as upstream:
        done = measure(agent, model_at(upstream, monkeypatch))
    assert (done.score, done.calls, len(upstream.requests)) == (1, 2, 2)


def test_a_row_that_never_gets_through_is_unmeasured(monkeypatch):
    with Upstream(lambda request: Status(500) if "1" in request.user else "yes") as upstream:
        done = measure(forgiving, model_at(upstream, monkeypatch), 3, retries=0)
    assert (done.score, done.unmeasured) == (1, 1)


def test_the_upstreams_error_reaches_the_agent_as_it_is_and_its_own_retry_counts(monkeypatch):
    seen, body = [], {"error": {"message": "slow down", "novel": 1}}

    def agent(rendered, task):
        seen.append(post(chat(task.prompt)))
        return simple_agent(rendered, task)

    with Upstream(once(Status(429, headers={"retry-after": "3"}, body=body))) as upstream:
        done = measure(agent, model_at(upstream, monkeypatch), retries=0)
    assert [(r.status, r.headers["retry-after"], r.json) for r in seen] == [(429, "3", body)]
    assert (done.score, done.calls) == (1, 2)


@pytest.mark.parametrize("stream", [False, True])
def test_a_rollout_that_is_tried_again_does_not_pay_for_its_earlier_replies(stream, monkeypatch):
    heard = []

    def agent(_, task):
        heard.append([post(chat(f"step {n}", stream=stream)).text for n in range(3)])
        return "yes"

    with Upstream(once(Status(503), 2)) as upstream:
        done = measure(agent, model_at(upstream, monkeypatch, **PRICES))
    assert done.metrics["cost"].mean == pytest.approx(90e-6)
    assert [request.user[-1] for request in upstream.requests] == [*"0122"]
    assert heard[0][:2] == heard[1][:2]
    assert sum("request" in step for step in done.rollouts[0].trace) == 3


def test_a_request_that_the_service_will_not_take_is_the_agents_own_failure(monkeypatch):
    with Upstream(once(Status(400, "tool names must be unique"), 1)) as upstream:
        done = measure(forgiving, model_at(upstream, monkeypatch), 2, max_concurrency=1)
    assert ([rollout.reward for rollout in done.rollouts], done.calls) == ([1, 0], 2)
    assert "tool names must be unique" in done.rollouts[1].trace[-1]["error"]


def test_a_service_that_takes_no_request_at_all_stops_the_run(monkeypatch):
    refusal = Status(400, "API key not valid")
    with Upstream(lambda request: refusal) as upstream, pytest.raises(BackendError, match="valid"):
        measure(forgiving, model_at(upstream, monkeypatch), 100, max_concurrency=1)
    assert len(upstream.requests) < 12


def test_a_refusal_of_the_gateways_own_cap_is_not_the_agents_failure(monkeypatch):
    def reply(request):
        if "thinking" in request.body:
            return Status(400, "max_tokens must be greater than thinking.budget_tokens")
        return (
            Status(400, "use max_completion_tokens, not max_tokens")
            if "max_tokens" in request.body
            else "yes"
        )

    with Upstream(reply) as upstream:
        model = model_at(upstream, monkeypatch, **PRICES)
        assert measure(forgiving, model).score == 1
        assert upstream.requests[-1].body["max_completion_tokens"] == 50
        with pytest.raises(BackendError, match="raise the model's max_tokens"):
            measure(lambda *_: post(chat("hi", thinking={}, max_tokens=999)).status, model)


def test_a_stream_that_ends_before_its_usage_is_cut(monkeypatch):
    with Upstream(once(Stream("yes", 3), 1)) as upstream:
        model = model_at(upstream, monkeypatch, **PRICES)
        done = measure(
            lambda *_: post(chat("hi", stream=True)).status, model, 2, max_cost=1, max_concurrency=1
        )
    assert (done.calls, [rollout.output for rollout in done.rollouts]) == (3, [200, 200])


def test_a_request_that_is_always_too_slow_is_unmeasured_and_no_outage(monkeypatch):
    async def reply(request):
        await asyncio.sleep(600 * ("0" in request.user))
        return "yes"

    def agent(_, task):
        to = endpoint()
        client = openai.OpenAI(base_url=to.openai_base_url, api_key=to.api_key, max_retries=0)
        if task.id == "t1":
            tried_again.wait()
            return ask(task.prompt), other_answered.set()
        if upstream.requests:
            tried_again.set()
            other_answered.wait()
        return client.chat.completions.create(**chat(task.prompt), timeout=2)

    tried_again, other_answered = threading.Event(), threading.Event()
    with Upstream(reply) as upstream:
        done = measure(agent, model_at(upstream, monkeypatch), 2)
    assert ([r.task.id for r in done.rollouts], len(upstream.requests)) == (["t1"], 3)


def test_a_timeout_that_a_retrys_wait_caused_is_not_scored(monkeypatch):
    def agent(rendered, task):
        if post(chat(task.prompt)).status == 429:
            time.sleep(0.5)
            simple_agent(rendered, task)
            raise UnusableReply("timeout")
        return "yes"

    with Upstream(once(Status(429))) as upstream:
        assert measure(agent, model_at(upstream, monkeypatch)).score == 1


def test_an_agent_that_crashes_scores_0_and_keeps_its_steps(monkeypatch):
    def agent(_, task):
        answer = ask(task.prompt)
        return answer if task.id == "t0" else int(answer)

    with Upstream(lambda request: "yes") as upstream:
        done = measure(agent, model_at(upstream, monkeypatch), 2)
    assert [(r.reward, len(r.trace)) for r in done.rollouts] == [(1, 4), (0, 4)]


@pytest.mark.parametrize(
    ("fault", "advice"),
    [
        (Status(401), "Check the key in UPSTREAM"),
        (Status(429, code="insufficient_quota"), "out of credit"),
        (Status(307, headers={"location": "/elsewhere"}), "redirects to /elsewhere"),
        (Status(200, body=b"<html>"), "may need /v1"),
    ],
)
def test_what_no_retry_can_mend_stops_the_run(fault, advice, monkeypatch):
    with Upstream(lambda request: fault) as upstream, pytest.raises(BackendError, match=advice):
        measure(forgiving, model_at(upstream, monkeypatch))
    assert len(upstream.requests) == 1


def test_an_upstream_that_is_not_there_stops_the_run(monkeypatch):
    upstream = Upstream(None)
    upstream.url = unused_url()
    with pytest.raises(BackendError, match="cannot reach"):
        measure(forgiving, model_at(upstream, monkeypatch))


@pytest.mark.parametrize("path", ["/chat/completions", "/responses", "/messages"])
def test_a_cut_stream_is_a_failed_call_and_is_charged_its_reservation(path, monkeypatch):
    outcomes = []

    def agent(_, task):
        try:
            outcomes.append(post(chat(task.prompt, stream=True), path).status)
        except http.client.IncompleteRead:
            outcomes.append("cut")
        return "yes"

    with Upstream(once(Stream("yes", 2))) as upstream:
        done = measure(agent, model_at(upstream, monkeypatch, **PRICES), max_cost=1)
    assert (outcomes, done.calls) == (["cut", 200], 2)
    assert done.usage["solver"].estimated
    assert done.usage["solver"].cost > 60e-6


def test_an_error_inside_a_stream_is_passed_on_and_is_an_outage(monkeypatch):
    overloaded, heard = {"type": "error", "error": {"type": "overloaded_error"}}, []

    def agent(_, task):
        heard.append(post(chat(task.prompt, stream=True), "/messages").text)
        return "yes"

    with Upstream(once(Stream("yes", 2, ending=overloaded))) as upstream:
        measure(agent, model_at(upstream, monkeypatch))
    assert ["overloaded_error" in text for text in heard] == [True, False]


async def hangs_once(request):
    await asyncio.sleep(600 * (request.number == 0))
    return "yes"


def test_an_agent_that_gives_up_on_a_silent_model_is_not_scored(monkeypatch):
    timeouts = iter([1, 60])

    def agent(_, task):
        to = endpoint()
        client = openai.OpenAI(base_url=to.openai_base_url, api_key=to.api_key, max_retries=0)
        try:
            reply = client.chat.completions.create(**chat(task.prompt), timeout=next(timeouts))
        except openai.APITimeoutError:
            return "sorry"
        return reply.choices[0].message.content

    with Upstream(hangs_once) as upstream:
        assert measure(agent, model_at(upstream, monkeypatch)).score == 1


def test_a_command_that_times_out_on_a_silent_model_is_not_scored(monkeypatch):
    code = f"""
import json, os, urllib.request as u
headers = {{"x-api-key": os.environ["OPENAI_API_KEY"]}}
body = json.dumps({chat("hi")!r}).encode()
request = u.Request(os.environ["OPENAI_BASE_URL"] + "/chat/completions", body, headers)
print(json.load(u.urlopen(request))["choices"][0]["message"]["content"])"""
    with Upstream(hangs_once) as upstream:
        command = CommandSolver([sys.executable, "-c", code], timeout=3)
        assert measure(command, model_at(upstream, monkeypatch)).score == 1


def test_a_request_past_the_limit_is_refused_before_its_body_is_sent(monkeypatch):
    def agent(rendered, task):
        to = endpoint()
        port = int(to.anthropic_base_url.rpartition(":")[2])
        with socket.create_connection(("127.0.0.1", port), timeout=20) as connection:
            head = f"POST /v1/messages HTTP/1.1\r\nx-api-key: {to.api_key}\r\n"
            connection.sendall(f"{head}content-length: 32000001\r\n\r\n".encode())
            status = connection.recv(100).split()[1].decode()
        return [status, simple_agent(rendered, task)]

    with Upstream(lambda request: "yes") as upstream:
        (rollout,) = measure(agent, model_at(upstream, monkeypatch)).rollouts
    assert (rollout.output, len(upstream.requests)) == (["413", "yes"], 1)
    assert "max_request_bytes" in rollout.trace[0]["error"]


@pytest.mark.parametrize(
    ("body", "status"),
    [(b"{", 400), (b"[]", 400), (b"[" * 50_000, 400), (b" " * 100_001, 413)],
    ids=range(4),
)
def test_an_unusable_request_is_refused_and_costs_nothing(body, status, monkeypatch):
    def agent(rendered, task):
        return [post(body).status, simple_agent(rendered, task)]

    with Upstream(lambda request: "yes") as upstream:
        limit = {"max_request_bytes": 100_000}
        done = measure(agent, model_at(upstream, monkeypatch), gateway=limit)
    assert (done.rollouts[0].output, done.calls) == ([status, "yes"], 1)


def test_an_agent_that_needs_another_route_stops_the_run(monkeypatch):
    def agent(*_):
        return post({"input": SEED}, "/audio/speech").json["audio"]

    with Upstream(None) as upstream, pytest.raises(BackendError, match="POST /v1/audio/speech"):
        measure(agent, model_at(upstream, monkeypatch))
    assert not upstream.requests
