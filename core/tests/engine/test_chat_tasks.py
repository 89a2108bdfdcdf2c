"""Tasks with a history, images and tools: what they hold, and how a run knows and stores them."""

import base64
import json
import pickle
import sqlite3
from contextlib import closing

import attrs
import pytest

from agentdescent import (
    ConfigError,
    Rendered,
    Task,
    call_model,
    evolve,
    open_run,
    plan,
    read_evidence,
    resolve,
)
from agentdescent.similarity import TaskSimilarity
from support import chats
from support.chats import PNG, assistant, user

CALL = assistant([chats.ANTHROPIC_CALL])


def run(tasks, **options):
    options = {
        "run": lambda rendered, task: "no",
        "reflector": lambda prompt: "Be good.",
        **options,
    }
    return evolve(tasks, lambda task, output: output == "yes", rounds=1, shuffle=False, **options)


def test_every_shape_of_one_conversation_makes_the_same_task():
    responses = [
        user(
            [
                {"type": "input_text", "text": "Is it wet here?"},
                {"type": "input_image", "image_url": chats.DATA_URL},
            ]
        ),
        {"type": "reasoning", "summary": []},
        {"type": "function_call", "call_id": "c1", **chats.OPENAI_CALL["function"]},
        {"type": "function_call_output", "call_id": "c1", "output": "rain"},
        assistant([{"type": "output_text", "text": "It is."}]),
    ]
    flat = {"type": "function", **chats.OPENAI_TOOL["function"]}
    first = Task("t", "And now?", history=chats.OPENAI, tools=[chats.OPENAI_TOOL], images=[PNG])
    for history, tool in [(chats.ANTHROPIC, chats.ANTHROPIC_TOOL), (responses, flat)]:
        assert Task("t", "And now?", history=history, tools=[tool], images=[PNG]) == first
    sent = Rendered("").messages(first)
    for copy in (attrs.evolve(first), pickle.loads(pickle.dumps(first))):
        assert copy == first and Rendered("").messages(copy) == sent
    assert chats.BASE64 not in repr(first)


def test_calls_without_usable_ids_get_some_that_pair_with_their_results():
    calls = [{"name": "a", "arguments": {}}, {"name": "b", "arguments": {}}]
    history = [
        user("Go."),
        {"role": "assistant", "tool_calls": calls},
        {"role": "tool", "name": "b", "content": {"ok": True}},
        {"role": "tool", "content": "from a"},
        *[CALL, chats.ANTHROPIC[2]] * 2,
    ]
    turns = Task("t", "", history=history).history
    names = {c["id"]: c["function"]["name"] for t in turns for c in t.get("tool_calls", ())}
    results = [(names[t["tool_call_id"]], t["content"]) for t in turns if t["role"] == "tool"]
    assert len(names) == 4
    assert results == [("b", '{"ok": true}'), ("a", "from a"), *[("weather", "rain")] * 2]


@pytest.mark.parametrize(
    ("given", "said"),
    [
        ({"history": "Hello"}, "must be a list"),
        ({"history": [user("a"), {"role": "bot", "content": "b"}]}, "message 2: .* not 'bot'"),
        ({"history": [{"role": "user", "text": "a"}]}, 'nothing in its "content"'),
        ({"history": [user([{"type": "input_audio"}])]}, "its type is 'input_audio'"),
        ({"history": [CALL]}, "'weather' is not followed by its result"),
        ({"history": [CALL, user("a"), chats.OPENAI[2]]}, "message 2: .* not followed"),
        ({"history": [chats.OPENAI[2]]}, "no call just before it has the id 'c1'"),
        ({"history": [assistant([chats.ANTHROPIC_CALL | {"input": "{"}])]}, "no JSON object"),
        ({"images": ["nowhere.png"]}, "cannot read the image .*nowhere.png"),
        ({"images": [__file__]}, "not a PNG, JPEG, GIF or WebP"),
        ({"images": [PNG + bytes(20_000_000)]}, "over the limit of 20 MB"),
        ({"images": ["data:image/png;base64,???"]}, "not base64"),
        ({"images": ["s3://bucket/a.png"]}, "must be a file's path"),
        ({"tools": [{"description": "d"}]}, 'tool 1: .* "name"'),
        ({"tools": [{"name": "a", "params": {}}]}, "has 'params' and no 'parameters'"),
        ({"tools": [{"name": "a", "parameters": []}]}, "JSON Schema"),
        ({"tools": [{"name": "web_search", "type": "web_search_20250305"}]}, "only functions"),
        ({"tools": [chats.OPENAI_TOOL, chats.ANTHROPIC_TOOL]}, "tool 2: .* 'weather' too"),
    ],
)
def test_what_is_malformed_is_refused_with_the_tasks_id(given, said):
    with pytest.raises(ConfigError, match=f"task 'row-7': .*{said}"):
        Task("row-7", "Hello", **given)


def test_the_artifact_leads_the_tasks_own_system_message_or_takes_in_its_prompt():
    history = [{"role": "system", "content": "She is Ann."}, user("Hi"), assistant("Hello")]
    task = Task("t", "Bye", history=history)
    system = {"role": "system", "content": "Be kind.\n\nShe is Ann."}
    assert Rendered("Be kind.\n").messages(task) == [system, *history[1:], user("Bye")]
    assert Rendered("Say: {input}").messages(task) == [*history, user("Say: Bye")]
    goes_on = Rendered("Be kind.").messages(Task("t", "", history=chats.OPENAI[:3]))
    assert [turn["role"] for turn in goes_on] == ["system", "user", "assistant", "tool"]


def test_a_plain_task_is_printed_known_and_stored_as_before(tmp_path):
    tasks = [Task(str(n), f"q{n}", {"a": 1}, "yes") for n in range(4)]
    assert repr(tasks[0]) == "Task(id='0', prompt='q0', meta={'a': 1}, expected='yes')"
    run(tasks, run_dir=tmp_path)
    with closing(sqlite3.connect(tmp_path / "ledger.sqlite")) as database:
        (body,) = database.execute("SELECT body FROM journal").fetchone()
    assert json.loads(body)[0] == [
        "task",
        ["830785b888256f0a3c1d", "0", "q0", {"a": 1}, "yes", "train", ""],
    ]


@pytest.mark.parametrize(
    "context",
    [
        lambda n: {"history": [user(f"I am number {n}."), assistant("Noted.")]},
        lambda n: {"images": [PNG + bytes(n)]},
        lambda n: {"history": [user([{"type": "image", "image": PNG + bytes(n)}])]},
        lambda n: {"tools": [{"name": f"tool_{n}"}]},
    ],
)
def test_one_last_message_in_other_settings_is_another_task(context):
    train, held_out = ([Task("same", "Yes", **context(n))] for n in (0, 1))
    train += [Task(f"t{n}", "Yes", **context(n)) for n in (2, 3)]
    options = {"run": lambda rendered, task: "", "reflector": str, "shuffle": False}
    twin = Task("twin", " yes", **context(1))
    planned = plan([*train, twin], lambda task, output: 0, held_out=held_out, **options)
    assert planned.train == train
    seen = []
    run(train, held_out=held_out, run=lambda rendered, task: seen.append(task) or "no", n_workers=3)
    assert train[0] in seen and held_out[0] in seen


def test_an_image_goes_by_its_bytes_and_not_by_its_place(tmp_path):
    def tasks(name, data):
        (tmp_path / name).write_bytes(data)
        return [Task(str(n), f"q{n}", images=[tmp_path / name]) for n in range(4)]

    first = tasks("a.png", PNG)
    calls = []
    options = {"run_dir": tmp_path / "run", "run": lambda *given: calls.append(given) or "no"}
    run(first, **options)
    paid = len(calls)
    run(tasks("b.png", PNG), **options)
    assert len(calls) == paid > 0
    with pytest.raises(ConfigError, match=r"data\.train changed"):
        run(tasks("a.png", PNG + b"more"), **options)
    with pytest.raises(ConfigError, match=r"a\.png has changed"):
        Rendered("").messages(first[0])


def test_a_stored_run_gives_the_tasks_back_and_holds_no_image(tmp_path):
    large = PNG + bytes(range(256)) * 4000
    url = f"data:image/png;base64,{base64.b64encode(large).decode()}"
    history = [*chats.OPENAI, user([{"type": "image_url", "image_url": url}])]
    context = {"history": history, "images": [url], "tools": [chats.ANTHROPIC_TOOL]}
    tasks = [Task(str(n), f"q{n}", **context) for n in range(8)]
    run(tasks[:6], test=tasks[6:], run_dir=tmp_path)
    assert sum(file.stat().st_size for file in tmp_path.iterdir()) < len(large) / 4
    assert read_evidence(tmp_path).splits["test"] == tasks[6:]
    assert [case.final.task for case in open_run(tmp_path).result.test_cases] == tasks[6:]


def test_the_reflector_sees_the_end_of_the_history_the_tools_and_no_image():
    long = [turn for n in range(200) for turn in (user(f"turn {n} " * 20), assistant("Go on."))]
    context = {"history": long + chats.OPENAI, "images": [PNG], "tools": [chats.OPENAI_TOOL]}
    prompts = []
    tasks = [Task(str(n), f"q{n}", **context) for n in range(4)]
    run(tasks, reflector=lambda prompt: prompts.append(prompt) or "Be good.")
    failure = prompts[0].partition("<task 1>")[2].partition("</task 1>")[0]
    assert "Tools: weather\n" in failure and "Images: 1," in failure
    assert '- assistant: [calls weather with {"city": "Oslo"}]\n- tool weather: rain' in failure
    assert "here? [image]" in failure and "cut ...]" in failure and len(failure) < 4000
    assert chats.BASE64 not in prompts[0]


def test_tasks_with_one_last_message_are_alike_by_their_histories():
    topics = ["refund my order", "reset my password", "refund the order"]
    near = TaskSimilarity([Task(t, "Yes", history=[user(t)]) for t in topics]).to(0)
    assert near[2] > near[1]


def test_a_model_of_text_alone_gets_a_transcript_and_refuses_the_rest():
    assert "tool weather: rain" in call_model(lambda prompt: prompt, chats.OPENAI[1:])
    with pytest.raises(ConfigError, match="to be shown an image"):
        call_model(lambda prompt: prompt, chats.OPENAI)
    with pytest.raises(ConfigError, match="to be offered tools"):
        call_model(lambda prompt: prompt, "Hello", tools=[chats.OPENAI_TOOL])


def test_examples_come_before_a_history_and_cannot_be_made_from_one():
    strategy, history = resolve("strategy", "examples"), [user("Hi"), assistant("Hello")]
    artifact = strategy.render(strategy.parse('Add.\n\n## Examples\n{"input": "1", "output": "2"}'))
    turns = artifact.messages(Task("t", "3", history=history))
    assert [turn["content"] for turn in turns] == ["Add.", "1", "2", "Hi", "Hello", "3"]
    tasks = [Task(str(n), f"q{n}", expected="yes", history=history) for n in range(4)]
    with pytest.raises(ConfigError, match="cannot take the history of task '0'"):
        run(tasks, strategy="examples", reflector=None)


def test_the_router_refuses_what_it_cannot_read():
    with pytest.raises(ConfigError, match="the router cannot take the images of task 't'"):
        resolve("model", "router").solve("a\nb", Task("t", "Hello", images=[PNG]))
