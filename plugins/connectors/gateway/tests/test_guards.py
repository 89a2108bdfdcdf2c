"""Tokens, the key, and the runs that are refused or stopped early."""

import asyncio
import functools
import json
import sys

import pytest

from agentdescent import BackendError, ConfigError, ContractError, evolve, plan, read_evidence
from agentdescent_command import CommandSolver
from agentdescent_document import Parts
from agentdescent_gateway import Gateway, endpoint
from support.gateway import SEED, ask, chat, exact, measure, model_at, post, simple_agent, tasks
from support.server import Status
from support.upstream import KEY, Upstream


def search(run, **options):
    options = {"strategy": "document", "initial_state": SEED, "rounds": 1} | options
    return evolve(tasks(30), exact, run=run, reflector=lambda prompt: "<no-edit/>", **options)


def test_only_the_token_of_a_live_rollout_is_taken(monkeypatch):
    earlier = []

    def agent(*_):
        tokens = [endpoint().api_key, "", "made-up", KEY, *(to.api_key for to in earlier)]
        earlier.append(endpoint())
        return [post(chat("hi"), token=token).status for token in tokens]

    with Upstream(lambda request: "yes") as upstream:
        done = measure(agent, model_at(upstream, monkeypatch), 2, max_concurrency=1)
    assert [r.output for r in done.rollouts] == [[200, 401, 401, 401], [200, 401, 401, 401, 401]]
    assert len(upstream.requests) == 2
    assert earlier[0].openai_base_url.startswith("http://127.0.0.1:")
    with pytest.raises(ConnectionRefusedError):  # it stopped with the run
        post(chat("hi"), to=earlier[0])


def test_the_key_is_in_no_environment_file_or_stored_run(monkeypatch, tmp_path):
    code = f"""
import json, os, sys, urllib.error, urllib.request as u
given = json.load(sys.stdin)
headers = {{"x-api-key": os.environ["UPSTREAM"]}}
body = json.dumps({chat("hi")!r}).encode()
request = u.Request(os.environ["OPENAI_BASE_URL"] + "/chat/completions", body, headers)
try:
    reply = u.urlopen(request)
except urllib.error.HTTPError as error:
    reply = error
holding = [name for name, value in os.environ.items() if {KEY[:12]!r} in value]
print(holding, given, open(given["path"]).read(), reply.headers, reply.read())"""

    def echo(request):
        said = f"your key is {request.headers['authorization']}"
        return Status(400, said, headers={"x-echo": said}) if request.number % 2 else said

    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setenv("COPY", f"key={KEY}")
    with Upstream(echo) as upstream:
        run = Gateway(CommandSolver([sys.executable, "-c", code]), model_at(upstream, monkeypatch))
        search(run, run_dir=tmp_path)
    rollouts = read_evidence(tmp_path).rollouts
    assert len(rollouts) > 5
    for rollout in rollouts:
        assert rollout.output.startswith("[] ")
        assert "your key is Bearer [key]" in rollout.output
        assert "your key is Bearer [key]" in json.dumps(rollout.trace)
    assert not any(KEY.encode() in file.read_bytes() for file in tmp_path.iterdir())


@pytest.mark.parametrize("slots", [1, 8])
def test_an_agent_that_bypasses_the_gateway_is_stopped_and_nothing_is_scored(
    slots, monkeypatch, tmp_path
):
    started = []
    with Upstream(None) as upstream, pytest.raises(BackendError, match="OPENAI_BASE_URL"):
        run = Gateway(
            lambda _, task: started.append(task) or "yes", model_at(upstream, monkeypatch)
        )
        search(run, max_concurrency=slots, run_dir=tmp_path)
    assert len(started) <= slots + 2
    assert not read_evidence(tmp_path).rollouts


def test_an_async_agent_that_bypasses_the_gateway_is_stopped_too(monkeypatch):
    async def agent(*_):
        await asyncio.sleep(0.05)
        return "yes"

    with Upstream(None) as upstream, pytest.raises(BackendError, match="OPENAI_BASE_URL"):
        measure(agent, model_at(upstream, monkeypatch), 64, max_concurrency=64)


def test_an_agent_that_keeps_its_first_token_is_stopped(monkeypatch):
    first = functools.cache(endpoint)
    with Upstream(lambda request: "yes") as upstream, pytest.raises(BackendError, match="anew"):
        model = model_at(upstream, monkeypatch)
        measure(lambda *_: post(chat("hi"), to=first()).text, model, 8, max_concurrency=1)


def test_an_agent_with_a_cache_of_replies_is_stopped(monkeypatch):
    cached = functools.cache(ask)
    with Upstream(lambda request: "no") as upstream, pytest.raises(BackendError, match="a cache"):
        run = Gateway(lambda _, task: cached(task.prompt), model_at(upstream, monkeypatch))
        search(run, propose=lambda *_: '<insert after="1">Be kind.</insert>', rounds=3)


def test_an_agent_with_a_key_of_its_own_is_told_so(monkeypatch):
    def agent(*_):
        return post(chat("hi"), token="from-a-file").json["choices"]

    with Upstream(None) as upstream, pytest.raises(BackendError, match=r"another key.*'choices'"):
        measure(agent, model_at(upstream, monkeypatch), 4)


def test_an_agent_may_answer_some_tasks_with_no_model(monkeypatch):
    def agent(rendered, task):
        return simple_agent(rendered, task) if task.id in ("t0", "t4") else "yes"

    with Upstream(lambda request: "yes") as upstream:
        done = measure(agent, model_at(upstream, monkeypatch), 8)
    assert (len(done.rollouts), done.calls) == (8, 2)


def test_a_seed_text_that_no_request_holds_stops_the_run_with_the_nearest(monkeypatch):
    sent = SEED.replace("one", "a")
    with Upstream(lambda request: "yes") as upstream, pytest.raises(BackendError) as stopped:
        model = model_at(upstream, monkeypatch)
        search(Gateway(lambda _, task: ask(task.prompt, sent), model), max_concurrency=1)
    assert f"Looked for: {SEED}\n  Nearest seen: {sent}\n" in str(stopped.value)
    assert len(upstream.requests) == 3


def test_a_part_that_is_seldom_sent_can_be_declared_so(monkeypatch):
    parts = {"main": SEED, "rare": "Hand over to a person."}
    artifact = {"strategy": Parts(parts), "initial_state": None, "max_concurrency": 1}
    with Upstream(lambda request: "yes") as upstream:
        model = model_at(upstream, monkeypatch)
        with pytest.raises(BackendError, match=r"no request in 20 tasks held .* 'rare'"):
            measure(simple_agent, model, 30, gateway={"seed": None}, **artifact)
        optional = {"seed": None, "optional": ["rare"]}
        assert measure(simple_agent, model, 30, gateway=optional, **artifact).score == 1


@pytest.mark.parametrize(
    ("model", "gateway", "options", "cause"),
    [
        ({"input_price": 1, "output_price": 1}, {}, {"max_cost": 1}, "give the model a max_tokens"),
        ({"max_tokens": 5}, {}, {"max_cost": 1}, "max_cost needs prices"),
        ({}, {}, {"initial_state": ""}, "is empty"),
        ({}, {"optional": ["artefact"]}, {}, "did you mean 'artifact'"),
        ({}, {"seed": {"planner": SEED}}, {}, "the agent has the texts"),
        ({}, {}, {"strategy": Parts({"a": SEED, "b": SEED}), "initial_state": None}, "same text"),
    ],
)
def test_a_run_that_could_not_work_is_refused_by_plan(model, gateway, options, cause, monkeypatch):
    with Upstream(None) as upstream, pytest.raises(ConfigError, match=cause):
        run = Gateway(simple_agent, model_at(upstream, monkeypatch, **model), **gateway)
        options = {"strategy": "document", "initial_state": SEED} | options
        plan(tasks(30), exact, run=run, reflector=str, **options)


def test_there_is_no_endpoint_outside_a_rollout():
    with pytest.raises(ContractError, match="inside the run"):
        endpoint()
