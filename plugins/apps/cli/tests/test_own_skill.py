"""The skill that ships with the command line says only what the command line does."""

import json
import re
import shlex
from pathlib import Path

import pytest

from agentdescent_cli import main
from agentdescent_cli._config.schema import KEYS, TABLES
from agentdescent_files import read_skill
from support import quiz
from support.cli import PROMPT, cli, teacher, write_csv
from support.server import ModelServer


@pytest.fixture(scope="module")
def text():
    return cli("skill").out


def commands_in(text):
    lines = re.findall(r"(?m)(?:^|`)agentdescent ([^`>\n]+)", text)
    return [shlex.split(line) for line in lines]


def test_it_is_a_valid_skill_and_overwrites_nothing(text, tmp_path):
    folder = tmp_path / "skills/agentdescent"
    for _ in range(2):
        cli("skill", folder.parent)
    assert read_skill(folder).name == "agentdescent"
    assert (folder / "SKILL.md").read_text(encoding="utf-8") == text
    (folder / "SKILL.md").write_text("mine")
    assert "differs" in cli("skill", folder.parent, status=2).err
    assert (folder / "SKILL.md").read_text() == "mine"


def test_every_command_and_flag_is_real(text):
    commands = commands_in(text)
    assert {"init", "plan", "run", "show", "apply"} <= {name for name, *_ in commands}
    for name, *arguments in commands:
        assert main.commands[name].make_context(name, arguments).params["as_json"]
    flags = {name: {f for p in c.params for f in p.opts} for name, c in main.commands.items()}
    for name, flag in re.findall(r"`(\w+ )?(--[\w-]+)`", text):
        assert flag in flags[name.strip() or "init"]
    assert set(re.findall(r"`\[(\w+)\]`", text)) <= {*TABLES}


def test_its_steps_lead_to_an_applied_result_and_print_the_keys_it_names(
    text, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    for name, rows in (
        ("tickets.csv", quiz.questions(12, "a")),
        ("new.csv", quiz.questions(3, "b")),
    ):
        write_csv(Path(name), [("question", "answer"), *((t.prompt, t.expected) for t in rows)])
    Path("prompt.md").write_text(PROMPT)
    config, known = Path("agentdescent.toml"), {*main.commands, *KEYS["run"], "error"}
    with ModelServer(teacher) as server:
        for name, *arguments in commands_in(text):
            if "my-skill" in arguments:
                continue
            printed = cli(name, *arguments).json
            known |= {*printed, *(printed["test"] if name == "run" else ())}
            if name == "init":
                local = config.read_text().replace("https://api.openai.com/v1", server.url)
                local = re.sub(r"max_calls = \d+", "max_calls = 40", local)
                config.write_text(f'{local}[reflector]\nname = "writer"\nbase_url = "{server.url}"')
            assert (Path("prompt.md").read_text() != PROMPT) == (name == "apply")
    known |= set(re.findall(r"(\w+) = ", config.read_text()))
    assert set(re.findall(r"`([a-z_]+)`", text)) <= known
    progress = json.loads(Path(re.search(r"`(\S+progress.json)`", text)[1]).read_text())
    assert {"calls", "cost", "seconds_left", "best_reward"} <= progress.keys()
