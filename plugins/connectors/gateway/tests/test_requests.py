"""What the upstream receives, and what the agent gets back."""

import asyncio
import threading

import anthropic
import openai
import pytest

from agentdescent import Task, Usage, evaluate, report_trace
from agentdescent_document import Parts
from agentdescent_gateway import Gateway, endpoint
from agentdescent_models import AnthropicModel
from support.gateway import PRICES, SEED, ask, chat, measure, model_at, post, simple_agent
from support.server import Status
from support.upstream import KEY, Call, Stream, Upstream

NEW = "Say yes."


def openai_client(kind=openai.OpenAI):
    return kind(base_url=endpoint().openai_base_url, api_key=endpoint().api_key)


def anthropic_client():
    return anthropic.Anthropic(base_url=endpoint().anthropic_base_url, api_key=endpoint().api_key)


def by_chat(prompt, stream):
    reply = openai_client().chat.completions.create(**chat(prompt), stream=stream)
    if not stream:
        return reply.choices[0].message.content
    return "".join(chunk.choices[0].delta.content or "" for chunk in reply)


def by_responses(prompt, stream):
    reply = openai_client().responses.create(
        model="m", instructions=SEED, input=prompt, stream=stream
    )
    return (list(reply)[-1].response if stream else reply).output_text


def by_messages(prompt, stream):
    system, turns = [{"type": "text", "text": SEED}], [{"role": "user", "content": prompt}]
    request = {"model": "m", "system": system, "messages": turns, "max_tokens": 999}
    if not stream:
        return anthropic_client().messages.create(**request).content[0].text
    with anthropic_client().messages.stream(**request) as events:
        return events.get_final_text()


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize(
    ("send", "cap"),
    [(by_chat, "max_tokens"), (by_responses, "max_output_tokens"), (by_messages, "max_tokens")],
)
def test_each_protocol_is_swapped_capped_billed_and_recorded(send, cap, stream, monkeypatch):
    with Upstream(lambda request: "yes") as upstream:
        model = model_at(upstream, monkeypatch, **PRICES)
        done = measure(lambda _, task: send(task.prompt, stream), model, text=NEW, max_cost=1)
    (request,), (rollout,) = upstream.requests, done.rollouts
    assert (request.system, request.body[cap]) == (NEW, 50)
    assert request.headers["authorization"] == f"Bearer {KEY}"
    assert (rollout.output, rollout.usage) == ("yes", Usage(1, 20, 5, 30e-6))
    assert list(rollout.trace) == [
        {"request": 1, "uses": ["artifact"]},
        {"role": "system", "text": "<the artifact>"},
        {"role": "user", "text": "question 0"},
        {"role": "assistant", "text": "yes"},
    ]


def test_anthropic_gets_its_key_in_its_own_header(monkeypatch):
    with Upstream(lambda request: "yes") as upstream:
        model = model_at(upstream, monkeypatch, AnthropicModel)
        assert measure(lambda _, task: by_messages(task.prompt, True), model).score == 1
    headers = upstream.requests[0].headers
    assert (headers["x-api-key"], headers.get("authorization")) == (KEY, None)
    assert headers["anthropic-version"]


def test_unknown_fields_headers_and_queries_pass_unchanged(monkeypatch):
    body = chat(
        "hello \ud83d é", novel={"deep": [1.5, None]}, max_completion_tokens=7, max_tokens=7
    )

    def agent(*_):
        return post(body, "/chat/completions?beta=true", headers={"x-novel": "1"}).status

    with Upstream(lambda request: "yes") as upstream:
        measure(agent, model_at(upstream, monkeypatch, **PRICES))
    (request,) = upstream.requests
    assert (request.body, request.headers["x-novel"]) == (body, "1")
    assert request.path == "/v1/chat/completions?beta=true"


@pytest.mark.parametrize(
    ("seed", "sent", "new", "received"),
    [
        ("Be brief.\n", "  \n Be brief.\t", "Be kind.\n", "  \n Be kind.\t"),
        (
            "Be brief.\r\nBe plain.",
            "Intro.\n  Be brief.\n  Be plain. End",
            "A\nB",
            "Intro.\n  A\nB End",
        ),
        ("Help {name} now.", "Help Ann Lee now.", "{name} needs help.", "Ann Lee needs help."),
        ("Context: {notes}", "Context: a\nb", r"Use \1: {notes}", "Use \\1: a\nb"),
        ("Use: {notes}\n\nBe brief.\n", "Use: a\n\nBe brief.\n", "Use: {notes}", "Use: a\n"),
        ("Be brief. {notes} Go.", "\nBe brief. a Go.", "{notes} Go.", "\na Go."),
        (
            'Say {{"a": 1}} to {who}.',
            'Say {"a": 1} to me.',
            'Tell {who} {{"b": 2}}',
            'Tell me {"b": 2}',
        ),
        (
            "Read {x} and then stop.",
            "Read a and then stop. b and then stop.",
            "{x}!",
            "a and then stop. b!",
        ),
        ("Search", "Searching. Search!", "Find", "Searching. Find!"),
        ("请简短回答", "好的请简短回答吧", "请回答", "好的请回答吧"),
        ("Be brief.", "Be brief. Be kind.", "Be brief. Be kind.", "Be brief. Be kind."),
    ],
)
def test_a_seed_text_is_found_as_agents_really_send_it(seed, sent, new, received, monkeypatch):
    with Upstream(lambda request: "yes") as upstream:
        model = model_at(upstream, monkeypatch)
        measure(lambda *_: ask("hi", sent), model, text=new, gateway={"seed": seed})
    assert upstream.requests[0].system == received


def test_the_task_the_models_own_words_and_names_are_never_swapped(monkeypatch):
    body = chat("question 0", "question", model="question")
    body["messages"].append({"role": "assistant", "content": "question"})
    with Upstream(lambda request: "yes") as upstream:
        model = model_at(upstream, monkeypatch)
        measure(lambda *_: post(body).status, model, text=NEW, gateway={"seed": "question"})
    assert upstream.requests[0].body == body | {
        "messages": [{"role": "system", "content": NEW}, *body["messages"][1:]]
    }


def test_a_part_is_found_after_one_that_ends_in_a_slot(monkeypatch):
    seed = {"first": "Greet {name}", "second": "Be brief."}
    edited = Parts({"first": "Thank {name}", "second": "Be kind."})
    with Upstream(lambda request: "yes") as upstream:
        model, options = (
            model_at(upstream, monkeypatch),
            {"strategy": edited, "initial_state": None},
        )
        measure(
            lambda *_: ask("hi", "Greet Ann\nBe brief."), model, gateway={"seed": seed}, **options
        )
    assert upstream.requests[0].system == "Thank Ann\nBe kind."


def test_a_history_and_a_tools_result_that_quote_a_short_part_are_left_alone(monkeypatch):
    said = {"role": "user", "content": "Get the weather for Oslo"}
    body = chat("and now?", "Get the weather")
    body["messages"] += [said, {"role": "tool", "content": "Get the weather at 9"}]
    task = Task("t", "and now?", history=[said, {"role": "assistant", "content": "Rain."}])
    with Upstream(lambda request: "yes") as upstream:
        model = model_at(upstream, monkeypatch)
        run = Gateway(lambda *_: post(body).status, model, seed="Get the weather")
        evaluate([task], lambda *_: 1, run=run, strategy="document", initial_state=NEW)
    assert upstream.requests[0].system == NEW
    assert upstream.requests[0].turns[1:] == body["messages"][1:]


@pytest.mark.parametrize("stream", [False, True])
def test_a_tool_loop_becomes_steps_that_name_their_parts(stream, monkeypatch):
    seed = {"planner": SEED, "finder": "Find a word."}
    tool = {"name": "find", "description": "Find a word.", "parameters": {"properties": {"q": {}}}}

    def agent(_, task):
        body = chat(task.prompt, tools=[{"type": "function", "function": tool}], stream=stream)
        call = {"id": "c", "function": {"name": "find", "arguments": '{ "q":"x" }'}}
        for _ in range(2):
            post(body)
            report_trace("my own step")
            body["messages"] += [
                {"role": "assistant", "content": None, "tool_calls": [call]},
                {"role": "tool", "tool_call_id": "c", "content": "nothing"},
            ]
        return "no"

    with Upstream(lambda request: Call("find", {"q": "x"})) as upstream:
        candidate = {"strategy": Parts(seed | {"finder": "Find any."}), "initial_state": None}
        done = measure(agent, model_at(upstream, monkeypatch), gateway={"seed": seed}, **candidate)
    assert [request.tools for request in upstream.requests] == [{"find": "Find any."}] * 2
    described = {"name": "find", "description": "<part finder>", "parameters": {"q": ""}}
    called = {"role": "assistant", "calls": "find", "arguments": {"q": "x"}}
    assert list(done.rollouts[0].trace) == [
        {"request": 1, "uses": ["planner", "finder"], "tools": [described]},
        {"role": "system", "text": "<part planner>"},
        {"role": "user", "text": "question 0"},
        *(called, "my own step"),
        {"request": 2, "uses": ["planner", "finder"], "tools": ["find"]},
        {"role": "tool", "text": "nothing"},
        *(called, "my own step"),
    ]


def test_a_streams_first_chunk_arrives_while_the_rest_is_unsent(monkeypatch):
    rest = threading.Event()

    def agent(_, task):
        client = openai_client().with_options(timeout=20, max_retries=0)
        chunks = client.chat.completions.create(**chat(task.prompt), stream=True)
        first = next(chunks).choices[0].delta.content
        rest.set()
        return first + "".join(chunk.choices[0].delta.content or "" for chunk in chunks)

    with Upstream(lambda request: Stream("yes", 1, rest)) as upstream:
        assert measure(agent, model_at(upstream, monkeypatch), retries=0).score == 1


def test_an_agent_that_asks_for_a_streams_usage_gets_it(monkeypatch):
    body = chat("hi", stream=True, stream_options={"include_usage": True})
    with Upstream(lambda request: "yes") as upstream:
        done = measure(lambda *_: post(body).text, model_at(upstream, monkeypatch))
    assert '"prompt_tokens": 20' in done.rollouts[0].output


def test_an_async_agent_may_make_requests_side_by_side(monkeypatch):
    async def agent(_, task):
        create = openai_client(openai.AsyncOpenAI).chat.completions.create
        replies = await asyncio.gather(*(create(**chat(task.prompt)) for _ in range(3)))
        return replies[0].choices[0].message.content

    with Upstream(lambda request: "yes") as upstream:
        done = measure(agent, model_at(upstream, monkeypatch), 4)
    assert (done.score, done.calls, len(upstream.requests)) == (1, 12, 12)


def test_the_models_rate_limit_is_kept(monkeypatch):
    with Upstream(lambda request: "yes") as upstream:
        model = model_at(upstream, monkeypatch, requests_per_minute=1)
        done = measure(simple_agent, model, 3, max_seconds=3, max_concurrency=1)
    assert (len(upstream.requests), done.score, done.unmeasured) == (1, 1, 2)


def test_embeddings_are_metered_and_left_as_they_are(monkeypatch):
    def reply(request):
        vectors = Status(200, body={"data": [], "usage": {"prompt_tokens": 9, "total_tokens": 9}})
        return vectors if "embeddings" in request.path else "yes"

    def agent(rendered, task):
        post({"model": "e", "input": SEED}, "/embeddings")
        return simple_agent(rendered, task)

    with Upstream(reply) as upstream:
        done = measure(agent, model_at(upstream, monkeypatch, **PRICES), text=NEW, max_cost=1)
    assert upstream.requests[0].body == {"model": "e", "input": SEED}
    assert (done.calls, done.usage["solver"].input_tokens) == (2, 29)


def test_another_model_than_the_priced_one_is_warned_of(monkeypatch):
    with Upstream(lambda request: "yes") as upstream, pytest.warns(match="'large'.*'m'"):
        model = model_at(upstream, monkeypatch, **PRICES)
        measure(lambda *_: post(chat("hi", model="large")).status, model)


def test_without_trace_nothing_is_recorded(monkeypatch):
    with Upstream(lambda request: "yes") as upstream:
        done = measure(simple_agent, model_at(upstream, monkeypatch), gateway={"trace": False})
    assert (done.score, list(done.rollouts[0].trace)) == (1, [])
