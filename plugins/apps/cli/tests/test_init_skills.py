"""`init` on a skill's folder, and on cases of when a skill should be chosen."""

import json
import re
import shlex
import sys
import tomllib
from pathlib import Path

import pytest

from agentdescent_cli._starter import agents
from support.cli import cli

# One program does a case, judges it and writes the edit.
AGENT = """\
import pathlib, sys
prompt = sys.stdin.read()
if prompt.startswith("Repeat"):
    word = pathlib.Path("evals/files/word.txt").read_text()
    skill = pathlib.Path(".claude/skills/shout/SKILL.md").read_text()
    print(word.upper() if "capitals" in skill else word)
elif prompt.startswith("Grade"):
    print('{"score": %d}' % (10 * ('"answer": "HELLO' in prompt)))
else:
    print('<insert after="2">Use capitals.</insert>')
"""


@pytest.fixture(autouse=True)
def in_a_folder_with_no_agent(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("OPENAI_API_KEY", "sk-test")
    monkeypatch.setattr(agents, "KNOWN", {"an-agent-that-is-absent": agents.USUAL})


def skill(name="shout", cases=3, **more):
    (folder := Path(name) / "evals/files").mkdir(parents=True)
    (folder / "word.txt").write_text("hello")
    front = f"---\nname: {Path(name).name}\ndescription: Repeats words.\n---\n"
    Path(name, "SKILL.md").write_text(f"{front}Repeat the word.\n")
    evals = [
        {"id": n, "prompt": f"Repeat it, {n} times over.", "expected_output": "HELLO", **more}
        for n in range(cases)
    ]
    Path(name, "evals/evals.json").write_text(json.dumps({"skill_name": name, "evals": evals}))
    return Path(name)


def triggers(path):
    cases = [{"query": f"Request {n}", "should_trigger": n % 2 == 0} for n in range(20)]
    Path(path).write_text(json.dumps(cases))
    return path


def tables(path="agentdescent.toml"):
    return tomllib.loads(Path(path).read_text())


def test_it_says_what_three_cases_can_show_and_how_many_would_do():
    said = cli("init", skill()).out
    assert "3 cases can show which of them fail" in said
    assert "cannot show that the skill got better" in said
    enough, gain = map(json.loads, re.search(r"About (\d+) cases .* of (0\.\d+)", said).groups())
    assert cli("plan", "agentdescent.toml", "--json").json["smallest_gain"] is None

    def planned(cases):
        found = cli("init", skill(f"s{cases}", cases), "--output", f"{cases}.toml", "--json").json
        warned = any("would do" in note for note in found["notes"])
        return cli("plan", f"{cases}.toml", "--json").json["smallest_gain"] <= gain, warned

    assert planned(enough) == (True, False)
    assert planned(enough - 10) == (False, True)


def test_the_config_for_three_cases_runs_as_written():
    Path("agent.py").write_text(AGENT)
    folder, agent = skill(files=["evals/files/word.txt"]), shlex.join([sys.executable, "-IS"])
    cli("init", folder, "--agent", f"{agent} agent.py", "--output", "work/my.toml")
    result = cli("run", "work/my.toml", "--json").json
    assert (result["seed_reward"], result["final_reward"], result["test"]) == (0, 1, None)


def test_the_config_is_written_outside_the_skill(monkeypatch):
    monkeypatch.chdir(folder := skill().absolute())
    before = sorted(folder.rglob("*"))
    assert "inside the skill" in cli("init", ".", "--output", "my.toml", status=2).err
    cli("init", ".")
    assert tables(folder.parent / "agentdescent.toml")["artifact"] == {"directory": "shout"}
    assert sorted(folder.rglob("*")) == before


def test_an_installed_agent_is_used(monkeypatch):
    monkeypatch.setattr(agents, "KNOWN", {sys.executable: agents.Agent(["do"], ["think"], "here")})
    cli("init", skill() / "evals/evals.json")
    solver, reflector = tables()["solver"], tables()["reflector"]
    assert (solver["command"], solver["skill_path"]) == (["do"], "here")
    assert reflector == {"command": ["think"]} and "model" not in tables()


@pytest.mark.parametrize(
    ("made", "flags", "said"),
    [
        ({"files": ["../secret.txt"]}, [], "must be a path inside"),
        ({"expected_output": ""}, [], "no expected_output or assertions"),
        ({"name": "Shout"}, [], "not a valid skill"),
        ({"cases": 1}, [], "would do"),
        ({}, ["--expected", "x"], "--expected has no use"),
        ({}, ["--agent", "'open"], "not a command line"),
    ],
)
def test_a_fault_is_named_and_nothing_is_written(made, flags, said):
    Path("secret.txt").write_text("mine")
    assert said in cli("init", skill(**made), *flags, status=2).err
    assert not Path("agentdescent.toml").exists()


def test_cases_of_triggering_get_a_config_with_the_other_skills_as_rivals():
    mine, _ = skill("skills/shout"), skill("skills/whisper")
    assert "--skill" in cli("init", triggers("queries.json"), status=2).err
    assert cli("init", "queries.json", "--skill", mine, "--json").json["scorer"] == "trigger"
    assert tables()["solver"] == {"name": "trigger", "rivals": ["skills/whisper"]}
    assert cli("plan", "agentdescent.toml", "--json").json["splits"]["test"] == 7

    inside = triggers(mine / "evals/triggers.json")
    assert f"agentdescent init {inside}" in cli("init", mine, "--output", "work.toml").out
    cli("init", inside, "--output", "own.toml", "--agent", shlex.quote(sys.executable))
    assert tables("own.toml")["artifact"] == tables()["artifact"]
    cli("plan", "own.toml")
