"""Histories, images and tools, through the real SDKs, against a server on loopback."""

import json

import pytest

from agentdescent import ConfigError, Rendered, Task, UnusableReply, call_model, evaluate, resolve
from support import chats
from support.chats import PNG, text, user
from support.server import Drop, ModelServer, Reply

SHAPES = [(chats.OPENAI, chats.OPENAI_TOOL), (chats.ANTHROPIC, chats.ANTHROPIC_TOOL)]
both = pytest.mark.parametrize("provider", ["openai", "anthropic"])


@pytest.fixture
def server():
    with ModelServer(lambda request: "Fine.") as server:
        yield server


def connect(provider, server, **options):
    return resolve("model", {"name": provider, "model": "m", "base_url": server.url, **options})


def sent(provider, server, task):
    connect(provider, server).solve("Be brief.", task)
    return server.requests[-1].body


@pytest.mark.parametrize(("history", "tool"), SHAPES)
def test_each_sdk_gets_its_own_shapes_whichever_the_data_had(server, tmp_path, history, tool):
    (tmp_path / "misnamed.jpg").write_bytes(PNG)
    web = f"{server.url}/sky.png"
    images = [tmp_path / "misnamed.jpg", web]
    task = Task("t", "And here?", history=history, images=images, tools=[tool])

    body = sent("openai", server, task)
    linked = {"type": "image_url", "image_url": {"url": web}}
    last = user([chats.OPENAI_IMAGE, linked, text("And here?")])
    assert body["messages"] == [{"role": "system", "content": "Be brief."}, *chats.OPENAI, last]
    assert body["tools"] == [chats.OPENAI_TOOL]

    body = sent("anthropic", server, task)
    linked = {"type": "image", "source": {"type": "url", "url": web}}
    last = user([chats.ANTHROPIC_IMAGE, linked, text("And here?")])
    assert (body["system"], body["messages"]) == ("Be brief.", [*chats.ANTHROPIC, last])
    assert body["tools"] == [chats.ANTHROPIC_TOOL]


def test_results_of_parallel_calls_keep_their_errors_and_images(server):
    shot = {"type": "tool_result", "tool_use_id": "c1", "content": [chats.ANTHROPIC_IMAGE]}
    failed = {"type": "tool_result", "tool_use_id": "c2", "content": [text("no")], "is_error": True}
    calls = chats.assistant([chats.ANTHROPIC_CALL, chats.ANTHROPIC_CALL | {"id": "c2"}])
    history = [user([text("Look.")]), calls, user([shot, failed])]
    task = Task("t", "", history=history)
    assert sent("anthropic", server, task)["messages"] == history
    assert sent("openai", server, task)["messages"][3:] == [
        {"role": "tool", "tool_call_id": "c1", "content": "[The image follows.]"},
        {"role": "tool", "tool_call_id": "c2", "content": "Error: no"},
        user([chats.OPENAI_IMAGE]),
    ]


@both
def test_a_replys_calls_are_the_output_in_one_form(provider, server):
    model, task = connect(provider, server), Task("t", "Wet?", tools=[chats.OPENAI_TOOL])
    calls = [
        {"name": "weather", "arguments": {"city": "Tromsø"}},
        {"name": "time", "arguments": {}},
    ]
    made = [tuple(call.values()) for call in calls]
    server.reply = lambda request: Reply(None, calls=made)
    assert model.solve("", task) == json.dumps({"tool_calls": calls}, ensure_ascii=False)
    server.reply = lambda request: Reply("<think>Hm.</think>I will look.", calls=made)
    answer = call_model(model, "Wet?", tools=task.tools)
    assert json.loads(answer) == {"text": "I will look.", "tool_calls": calls}
    assert "tools" in server.requests[-1].body
    server.reply = lambda request: Reply(None, "length", calls=made)
    with pytest.raises(UnusableReply, match="ended with"):
        model.solve("", task)


def test_arguments_that_are_not_json_are_the_models_fault(server):
    server.reply = lambda request: Reply(None, calls=[("weather", '{"city": ')])
    expected = [chats.OPENAI_CALL]
    task = Task("t", "Wet?", expected=expected, tools=[chats.OPENAI_TOOL])
    done = evaluate([task], resolve("scorer", "tool-calls"), agent=connect("openai", server))
    assert done.score == 0.5 and "no JSON object" in done.rollouts[0].feedback


@both
def test_a_request_is_reserved_for_by_its_images_and_tools_and_not_by_their_bytes(provider, server):
    # A request that is dropped is charged what was reserved for it.
    server.reply = lambda request: Reply("Fine.", usage=(7, 3)) if request.number % 2 else Drop()

    def reserved(**context):
        model = connect(provider, server, max_tokens=10)
        task = Task("t", "Hello", **context)
        done = evaluate([task], lambda task, output: 1, agent=model, max_tokens=200_000)
        return sum(usage.tokens for usage in done.usage.values()) - 10 - (7 + 3)

    plain, turns = reserved(), server.requests[0].messages
    assert plain == sum(len(turn["content"]) for turn in turns) + 16 * (len(turns) + 1)
    assert 50_000 < reserved(images=[PNG]) == reserved(images=[PNG + bytes(500_000)]) < 51_000
    assert reserved(tools=[{"name": "a", "description": "long " * 1000}]) > 5000


@both
def test_what_would_be_lost_or_leaked_is_refused_before_any_request(provider, server, tmp_path):
    class Forgetful(Rendered):
        def messages(self, task):
            return [user(task.prompt)]

    model = connect(provider, server, extra_body={"tools": []})
    for context in ({"history": chats.OPENAI}, {"images": [PNG]}):
        with pytest.raises(ConfigError, match=r"Forgetful\.messages\(\) cannot take"):
            model.solve(Forgetful("Be brief."), Task("t", "Hello", **context))
    with pytest.raises(ConfigError, match="so has extra_body"):
        model.solve("", Task("t", "Hello", tools=[chats.OPENAI_TOOL]))
    (tmp_path / "own.png").write_bytes(PNG)
    with pytest.raises(ConfigError, match="must be a data URL or an http URL"):
        model.chat([user([{"type": "image_url", "image_url": str(tmp_path / "own.png")}])])
    assert not server.requests
