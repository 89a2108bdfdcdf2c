"""Runs on files of chats, images and expected tool calls."""

import json
import sys

import pytest
import tomli_w

from support import chats, quiz
from support.chats import PNG, assistant, user
from support.cli import cli, quiz_config, write_csv
from support.server import Reply

RULE = "Always look up the weather."


def forecaster(request):
    if request.body["model"] == "writer":
        return f'<insert after="1">{RULE}</insert>'
    if RULE not in request.text or "Thanks" in request.prompt:
        return "Have a good day."
    city = request.text.partition("I am in ")[2].partition(".")[0]
    return Reply(None, calls=[("weather", {"city": city})])


def config(folder, server, provider, **data):
    model = {"provider": provider, "base_url": server.url}
    tables = {
        "data": data,
        "artifact": {"text": "Help the user.\n"},
        "model": {"name": "solver", **model},
        "reflector": {"name": "writer", **model},
        "score": {"name": "tool-calls"},
        "run": {"max_calls": 300},
    }
    (folder / "c.toml").write_text(tomli_w.dumps(tables), encoding="utf-8")
    return folder / "c.toml"


def earlier(n):
    return [user(f"I am in town {n}."), assistant("Noted.")]


@pytest.mark.parametrize("provider", ["openai", "anthropic"])
def test_a_file_of_whole_chats_needs_only_its_input_named(server, tmp_path, provider):
    server.reply = forecaster
    with (tmp_path / "chats.jsonl").open("w", encoding="utf-8") as file:
        for n in range(40):
            call = chats.ANTHROPIC_CALL | {"input": {"city": f"town {n}"}}
            end = [user("Is it wet?"), assistant([call])]
            end = end if n % 4 else [user("Thanks"), assistant("Bye.")]
            print(
                json.dumps({"messages": earlier(n) + end, "tools": [chats.OPENAI_TOOL]}), file=file
            )
    path = config(tmp_path, server, provider, path="chats.jsonl", input="messages")
    result = cli("run", path, "--json").json
    assert RULE in result["rendered"] and result["verdict"].startswith("Better")
    assert all("tools" in r.body for r in server.requests if r.body["model"] == "solver")
    assert cli("run", path, "--json").json["calls"] == len(server.requests)
    cli("report", tmp_path / "runs/c")


def test_columns_and_a_file_of_tools_are_found_from_their_folders(server, tmp_path):
    server.reply = forecaster
    (tmp_path / "data").mkdir()
    (tmp_path / "data/sky.png").write_bytes(PNG)
    (tmp_path / "tools.json").write_text(json.dumps([chats.OPENAI_TOOL]), encoding="utf-8")
    calls = [json.dumps({"name": "weather", "args": {"city": f"town {n}"}}) for n in range(30)]
    rows = [("Wet?", json.dumps(earlier(n)), "sky.png", call) for n, call in enumerate(calls)]
    write_csv(tmp_path / "data/d.csv", [("q", "before", "photo", "call"), *rows])
    columns = {"input": "q", "history": "before", "images": "photo", "expected": "call"}
    path = config(tmp_path, server, "anthropic", path="data/d.csv", tools="tools.json", **columns)
    assert RULE in cli("run", path, "--json").json["rendered"]
    assert server.requests[0].body["tools"] == [chats.ANTHROPIC_TOOL]
    for request in server.requests:
        assert (chats.BASE64 in str(request.body)) == (request.body["model"] == "solver")
    server.requests.clear()
    (tmp_path / "data/sky.png").unlink()
    assert "row 2: in 'photo', cannot read the image" in cli("run", path, status=2).err
    assert not server.requests


def as_messages(folder):
    rows = [(json.dumps([user(task.prompt)]), task.expected) for task in quiz.questions(60, "a")]
    write_csv(folder / "quiz.csv", [("question", "answer"), *rows])


def test_a_run_that_began_with_messages_as_text_goes_on_so(server, tmp_path, monkeypatch):
    path = quiz_config(tmp_path, server, run={"max_calls": 120})
    as_messages(tmp_path)
    with monkeypatch.context() as earlier_release:
        earlier_release.setattr("agentdescent_cli._config.data.holds_messages", lambda cell: False)
        cli("run", path)
    paid = len(server.requests)
    path.write_text(path.read_text().replace("max_calls = 120", "max_calls = 400"))
    with pytest.warns(UserWarning, match="passed on as JSON text"):
        cli("run", path)
    solved = [request for request in server.requests[paid:] if request.body["model"] == "solver"]
    assert solved and all(request.prompt.startswith('[{"role"') for request in solved)


def test_a_command_that_parses_the_messages_itself_still_gets_them(server, tmp_path):
    program = "import json; print(json.loads(json.loads(input())['prompt'])[0]['role'])"
    solver = {"command": [sys.executable, "-IS", "-c", program]}
    score = {"name": "regex", "pattern": "user"}
    path = quiz_config(tmp_path, server, solver=solver, model={}, score=score)
    path.write_text(path.read_text().replace('expected = "answer"\n', ""))
    as_messages(tmp_path)
    with pytest.warns(UserWarning, match="passed on as JSON text"):
        assert cli("eval", path, "--json").json["score"] == 1
