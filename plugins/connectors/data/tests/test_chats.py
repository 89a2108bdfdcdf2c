"""Files whose rows hold chat messages, images and tools."""

import json

import pytest

from agentdescent import ConfigError, Task
from agentdescent_data import read_tasks, split_tasks
from support import chats
from support.chats import PNG, assistant, user
from support.cli import write_csv


def jsonl(folder, *rows):
    path = folder / "d.jsonl"
    path.write_text("".join(f"{json.dumps(row)}\n" for row in rows), encoding="utf-8")
    return path


@pytest.mark.parametrize("history", [chats.OPENAI, chats.ANTHROPIC])
@pytest.mark.parametrize("write", [None, json.dumps, repr])
def test_a_chat_in_the_input_becomes_a_history_a_prompt_and_images(tmp_path, history, write):
    messages = [*history, user([chats.ANTHROPIC_IMAGE, chats.text("And here?")])]
    if write:
        path = write_csv(tmp_path / "d.csv", [("messages", "a"), (write(messages), "wet")])
    else:
        path = jsonl(tmp_path, {"messages": messages, "a": "wet"})
    meta = {"messages": "And here?"}
    task = Task("d-1", "And here?", meta, "wet", history=chats.OPENAI, images=[PNG])
    for option in ({"chat": True}, {"history": "Messages"}):
        assert read_tasks(path, input="messages", expected="a", **option) == [task]


def test_a_program_that_asks_for_no_chat_gets_the_text_and_a_warning(tmp_path):
    path = jsonl(tmp_path, {"messages": [user("Hi")]})
    with pytest.warns(UserWarning, match='history = "messages"'):
        (task,) = read_tasks(path, input="messages")
    assert json.loads(task.prompt) == [user("Hi")] and not task.history


def test_a_chat_with_roles_of_another_kind_is_refused_and_not_sent_as_text(tmp_path):
    path = jsonl(tmp_path, {"messages": [{"role": "Human", "content": "Hi"}]})
    with pytest.raises(ConfigError, match=r"row 1: .* not 'Human'"):
        read_tasks(path, input="messages", chat=True)


def test_other_lists_of_objects_stay_text(tmp_path):
    staff = [{"name": "Ann", "role": "user"}]
    (task,) = read_tasks(jsonl(tmp_path, {"staff": staff}), input="staff", chat=True)
    assert json.loads(task.prompt) == staff


def test_a_whole_request_brings_its_system_text_its_tools_and_its_answer(tmp_path):
    request = {"system": "She is Ann.", "tools": [chats.ANTHROPIC_TOOL]}
    rows = [{"messages": chats.ANTHROPIC[:end], **request} for end in (2, 4)]
    calling, answering = read_tasks(jsonl(tmp_path, *rows), input="messages", chat=True)
    assert calling.history == ({"role": "system", "content": "She is Ann."},)
    assert calling.tools == (chats.OPENAI_TOOL,)
    oslo = {"name": "weather", "arguments": {"city": "Oslo"}}
    assert json.loads(calling.expected) == {"tool_calls": [oslo]}
    assert (answering.prompt, answering.history[-1]["content"]) == ("", "rain")
    assert json.loads(answering.expected) == {"text": "It is.", "tool_calls": []}
    (alone,) = read_tasks(jsonl(tmp_path, rows[1]), input="messages", chat=True)
    assert alone.expected == "It is."


def test_columns_name_the_history_and_the_images_and_a_file_the_tools(tmp_path):
    (tmp_path / "data").mkdir()
    (tmp_path / "data/a b.png").write_bytes(PNG)
    (tmp_path / "tools.json").write_text(json.dumps({"tools": [chats.ANTHROPIC_TOOL]}), "utf-8-sig")
    rows = [
        ("q", "before", "photo"),
        ("One?", json.dumps(chats.OPENAI), "a b.png"),
        ("", "", f"a b.png\r\n{chats.DATA_URL}"),
        ("Three?", "[]", '["a b.png"]'),
        ("Four?", "", ""),
    ]
    path = write_csv(tmp_path / "data/d.csv", rows)
    options = {"history": "before", "images": "photo", "tools": tmp_path / "tools.json"}
    tasks = read_tasks(path, input="q", **options)
    assert [len(task.history) for task in tasks] == [4, 0, 0, 0]
    assert [[i.url for i in task.images] for task in tasks] == [
        [chats.DATA_URL] * count for count in (1, 2, 1, 0)
    ]
    assert all(task.tools == (chats.OPENAI_TOOL,) for task in tasks)


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"q": '[{"role": "user", "content": "Hi"'}, "in 'q', it must be a JSON list"),
        ({"q": [{"role": "usr", "content": "Hi"}]}, "in 'q', message 1: its role"),
        ({"q": [user("Hi"), assistant("Hello")]}, "in 'q', .* leave `expected` out"),
        ({"q": []}, "in 'q', the messages must end with the user's turn"),
        ({"q": ""}, "there is nothing in 'q'"),
        ({"h": "Hello"}, "in 'h', it must be a JSON list"),
        ({"i": "lost.png"}, "in 'i', cannot read the image .*lost.png"),
        ({"i": "d.jsonl"}, "in 'i', .* is not a PNG"),
        ({"t": ["weather"]}, "in 't', tool 1"),
    ],
)
def test_a_bad_cell_is_refused_with_its_row_and_column(tmp_path, change, said):
    good = {"q": [user("Hi")], "a": "Hello", "h": None, "i": None, "t": None}
    path = jsonl(tmp_path, good, good | change)
    with pytest.raises(ConfigError, match=f"d.jsonl: row 2: {said}"):
        read_tasks(path, input="q", expected="a", history="h", images="i", tools="t")


def test_a_split_parts_tasks_with_one_last_message_and_keeps_copies_together():
    tasks = [Task(str(n), "Yes", history=[user(f"Order {n // 2}?")]) for n in range(20)]
    rest, taken = ({task.history[0]["content"] for task in t} for t in split_tasks(tasks, 0.5))
    assert len(rest) == len(taken) == 5 and not rest & taken
