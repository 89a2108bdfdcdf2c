"""A skill's own cases, run in workspaces, with commands as agent, reflector and judge."""

import json
import os
import shutil
import tempfile

import psutil
import pytest
import tomli_w

from support import skills
from support.cli import cli, write_csv


@pytest.fixture(autouse=True)
def scratch(tmp_path_factory, monkeypatch):
    """The folder for temporary files, which each test must leave empty."""
    folder = tmp_path_factory.mktemp("scratch")
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    yield
    assert not list(folder.iterdir())


@pytest.fixture
def skill(tmp_path):
    return skills.write_skill(tmp_path, cases=6)


def configure(skill, agent=skills.AGENT, **changes):
    """A table's changes are merged, and a key that is `None` is removed."""
    folder = skill.parent
    skills.write_script(folder / "agent.sh", agent)
    skills.write_script(folder / "writer.sh", skills.WRITER)
    solver = {"stdin": "prompt", "workspace": True, "skill_path": ".claude/skills"}
    tables = {
        "data": {"path": f"{skill.name}/evals/evals.json"},
        "artifact": {"directory": skill.name},
        "solver": {"command": ["./agent.sh"], **solver},
        "reflector": {"command": ["./writer.sh"]},
        "score": {"name": "judge"},
        "run": {"max_calls": 60},
    }
    for name, table in changes.items():
        merged = tables.get(name, {}) | table
        tables[name] = {key: value for key, value in merged.items() if value is not None}
    (folder / "skill.toml").write_text(tomli_w.dumps(tables))
    return folder / "skill.toml"


def change_case(skill, **fields):
    first, *others = skills.cases_in(skill)
    skills.write_cases(skill, [first | fields, *others])


def refusal(config):
    """The error of a run that changes nothing, and starts no agent."""
    before = skills.snapshot(config.parent)
    error = cli("run", config, status=2).err
    assert skills.snapshot(config.parent) == before and "Traceback" not in error
    return " ".join(error.split())


def test_the_agent_sees_its_own_files_and_the_skill_and_nothing_of_the_answers(skill, tmp_path):
    (skill / "extra.txt").write_text("a case's own")
    change_case(skill, files=["extra.txt", "references/units.md"], notes="it is 1000")
    agent = f"{{ cat; find . -type f; }} >> {tmp_path}/seen"
    cli("eval", configure(skill, agent, solver={"stdin": "json"}), "--split", "all")
    seen = (tmp_path / "seen").read_text().splitlines()
    requests = [json.loads(line) for line in seen if line.startswith("{")]
    assert [set(request["meta"]) for request in requests] == [{"files"}] * 6
    assert not any(text in str(seen) for text in ("holds", "1000 metres", "it is", "evals.json"))
    own = {line.partition("lengths/")[2] for line in seen if line.startswith("./.claude")}
    assert own == {"SKILL.md", "scripts/convert.sh", "references/units.md"}
    assert seen.count("./extra.txt") == seen.count("./evals/files/2.txt") == 1


def test_a_column_of_files_with_a_test_command_and_kept_failures(skill, tmp_path):
    shutil.move(skill / "evals/files", tmp_path / "given")
    shutil.rmtree(skill / "evals")
    for number in range(1, 7):
        (tmp_path / f"given/{number}").mkdir()
        (tmp_path / f"given/{number}.txt").rename(tmp_path / f"given/{number}/in.txt")
    answers = [1000, 402, 14484, 80, 5, 6000]
    rows = [("Convert in.txt now.", f"given/{n}/.", a) for n, a in enumerate(answers, 1)]
    write_csv(tmp_path / "rows.csv", [("task", "Inputs", "answer"), *rows])
    skills.write_script(tmp_path / "check.sh", 'grep -q "expected.: .$(cat result.txt)\\""')
    config = configure(
        skill,
        data={"path": "rows.csv", "input": "task", "expected": "answer", "files": "inputs"},
        solver={"keep_failed": True},
        score={"name": None, "command": ["./check.sh"], "by": "status"},
    )
    assert cli("eval", config, "--split", "all", "--json").json["score"] == 0.5
    kept = sorted(file.read_text() for file in tmp_path.glob("runs/skill/workspaces/*/in.txt"))
    assert kept == ["2 furlong\n", "3 league\n", "4 chain\n"]

    cli("run", config)
    (tmp_path / "given/1/in.txt").write_text("2 km\n")
    assert "changed" in refusal(config)


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"files": ["../secret.txt"]}, "case 1: the file '../secret.txt' must be a path inside"),
        ({"files": ["{folder}/secret.txt"]}, "secret.txt' must be a path inside"),
        ({"files": ["evals/link.txt"]}, "by a link"),
        ({"files": ["evals/files/none.txt"]}, "none.txt does not exist"),
        ({"files": ["evals/evals.json"]}, "evals/evals.json, which holds the data"),
        ({"prompt": ""}, "case 1: it has no prompt"),
        ({"id": 2}, "case 2: an earlier case has the same id"),
        ({"assertions": [{"text": "x"}]}, "each of its assertions must be text"),
    ],
)
def test_a_faulty_case_is_named_and_nothing_changes(fields, cause, skill, tmp_path):
    (tmp_path / "secret.txt").write_text("private")
    (skill / "evals/link.txt").symlink_to(tmp_path / "secret.txt")
    change_case(skill, **json.loads(json.dumps(fields).replace("{folder}", str(tmp_path))))
    assert cause in refusal(configure(skill))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("# Lengths\n", "must begin with front matter"),
        (skills.INSTRUCTIONS.replace("name: lengths", "name: sizes"), "that of its folder"),
    ],
)
def test_an_invalid_skill_is_refused_and_nothing_changes(text, cause, skill):
    (skill / "SKILL.md").write_text(text)
    assert cause in refusal(configure(skill))


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"solver": {"workspace": None, "skill_path": None, "stdin": None}}, "workspace = true"),
        ({"run": {"executor": "dask"}}, "remove [run] executor"),
        ({"data": {"images": "pictures"}}, "images has no use"),
        ({"reflector": {"command": ["no-such-agent"]}}, "[reflector]: the command 'no-such-agent'"),
        ({"reflector": {"temperature": 0}}, "has no option 'temperature'"),
        ({"score": {"command": ["no-such-judge"]}}, "[score]: the command 'no-such-judge'"),
    ],
)
def test_a_config_that_cannot_work_is_refused(changes, cause, skill):
    assert cause in refusal(configure(skill, **changes))


def test_an_agent_that_leaves_children_running_ends_cleanly(skill, tmp_path):
    agent = f"{skills.AGENT}sleep 99 & echo $! >> {tmp_path}/pids; rm -r .claude evals"
    before = skills.snapshot(skill)
    assert cli("eval", configure(skill, agent), "--split", "all", "--json").json["score"] == 0.5
    pids = set(map(int, (tmp_path / "pids").read_text().split()))
    left = [process for process in psutil.process_iter() if process.pid in pids]
    assert len(pids) == 6 and skills.snapshot(skill) == before
    assert all(p.status() == psutil.STATUS_ZOMBIE for p in psutil.wait_procs(left, 0.2)[1])


def test_from_init_to_apply_a_skill_with_forty_cases_improves(tmp_path, monkeypatch):
    skill = skills.write_skill(tmp_path)
    (programs := tmp_path / "bin").mkdir()
    roles = f'case "$*" in *acceptEdits*) {skills.AGENT};; *) {skills.WRITER};; esac'
    skills.write_script(programs / "claude", roles)
    monkeypatch.setenv("PATH", str(programs), prepend=os.pathsep)
    monkeypatch.chdir(tmp_path)
    before = skills.snapshot(skill)

    cli("init", "lengths/", "--agent", "claude")
    result = cli("run", "agentdescent.toml", "--json").json
    assert result["test"]["seed"] < result["test"]["final"] == 1
    assert skills.snapshot(skill) == before

    cli("apply", "runs/agentdescent", "--yes")
    after = skills.snapshot(skill)
    assert after.keys() == before.keys()
    assert [name for name in after if after[name] != before[name]] == ["references/units.md"]
    units = (skill / "references/units.md").read_text()
    assert all(units.count(f"- {unit} {metres}\n") == 1 for unit, metres in skills.METRES.items())
