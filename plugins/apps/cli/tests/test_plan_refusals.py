"""`plan` refuses whatever `run` would."""

import sqlite3
import sys
from contextlib import closing

import pytest

from agentdescent import hookimpl
from support.cli import cli, quiz_config

SILENT = "print('right')"
REPORTING = (
    "import os; print('right'); "
    "open(os.environ['AGENTDESCENT_' + 'REPORT'], 'w').write('{\"cost\": 0.01}')"
)


def command_config(folder, server, code, **run):
    (folder / "agent.py").write_text(code)
    solver = {"command": [sys.executable, "-S", "agent.py"]}
    return quiz_config(folder, server, model={}, solver=solver, run={"max_concurrency": 1, **run})


def test_a_budget_that_cannot_count_a_command(server, tmp_path):
    config = command_config(tmp_path, server, SILENT, max_cost=1)
    for command in (["plan"], ["plan", "--try", 1], ["run"]):
        assert "max_cost cannot count the solver's calls" in cli(*command, config, status=2).err
    config = command_config(tmp_path, server, SILENT, max_tokens=100_000)
    assert "max_tokens cannot count the solver's calls" in cli("plan", config, status=2).err


def test_a_command_that_reports_its_cost_is_not_refused(server, tmp_path):
    config = command_config(tmp_path, server, REPORTING, max_cost=5)
    assert "`plan --try 1` confirms" in cli("plan", config, status=2).err
    cost = cli("plan", config, "--try", 2, "--json").json["cost"]
    assert cost["low"] < 0.01 * 220 < cost["high"] <= cost["most"] == 5
    (tmp_path / "agent.py").write_text(REPORTING.replace("' + '", ""))
    (warning,) = cli("plan", config, "--json").json["warnings"]
    assert "unless the solver reports its usage" in warning


def test_nor_is_one_that_reports_from_a_module_that_it_imports(server, tmp_path):
    (tmp_path / "usage.py").write_text(REPORTING.replace("' + '", ""))
    assert (
        "cannot count"
        in cli("plan", command_config(tmp_path, server, SILENT, max_cost=5), status=2).err
    )
    (tmp_path / "agent.py").write_text("import usage")
    for command in ([sys.executable, "-m", "agent"], ["sh", "-c", "exec python agent.py"]):
        config = quiz_config(
            tmp_path, server, model={}, solver={"command": command}, run={"max_cost": 5}
        )
        assert "unless the solver reports" in cli("plan", config).out


def test_a_directory_that_holds_another_run(server, tmp_path):
    small = {"data": {"test": 2, "held_out": 2}, "run": {"rounds": 0}}
    config = quiz_config(tmp_path, server, **small)
    calls = cli("run", config, "--json").json["calls"]
    stored = cli("plan", config, "--json").json["stored"]
    assert (stored["status"], stored["calls"]) == ("finished", calls)

    reusing = cli("plan", config, "--from", tmp_path / "runs/quiz").out
    assert f"{calls} answers and 0 proposals from" in reusing and "--from" in reusing

    quiz_config(tmp_path, server, model={"name": "another"}, **small)
    before = (tmp_path / "runs/quiz/ledger.sqlite").read_bytes()
    assert "another" in (said := cli("plan", config, status=2).err)
    assert (tmp_path / "runs/quiz/ledger.sqlite").read_bytes() == before
    assert said == cli("run", config, status=2).err
    assert "--run-dir" in cli("plan", config, "--run-dir", tmp_path / "new").out
    assert not (tmp_path / "new").exists()


def test_a_directory_that_is_damaged_in_use_or_under_a_file(server, tmp_path):
    config, folder = quiz_config(tmp_path, server), tmp_path / "runs/quiz"

    def refusals(*flags):
        return [cli(command, config, *flags, status=2).err for command in ("plan", "run")]

    folder.mkdir(parents=True)
    (folder / "ledger.sqlite").write_text("This is no database, though it is long enough for one.")
    assert all("is damaged" in said for said in refusals())
    with closing(sqlite3.connect(folder / "lock", isolation_level=None)) as lock:
        lock.execute("BEGIN EXCLUSIVE")
        assert all("another run is using" in said for said in refusals())
    assert all("cannot use" in said for said in refusals("--run-dir", tmp_path / "quiz.csv/run"))
    assert not server.requests


@hookimpl
def agentdescent_model():
    return {"writes-only": lambda: lambda prompt: "An edit."}


@pytest.mark.parametrize("command", ["plan", "run"])
def test_a_model_that_cannot_solve(command, server, tmp_path, monkeypatch):
    (about := tmp_path / "site/writer-1.dist-info").mkdir(parents=True)
    (about / "METADATA").write_text("Metadata-Version: 2.1\nName: writer\nVersion: 1\n")
    (about / "entry_points.txt").write_text(f"[agentdescent.model]\nwrites-only = {__name__}\n")
    monkeypatch.syspath_prepend(about.parent)
    config = quiz_config(tmp_path, server, model={})
    config.write_text(config.read_text() + '[model]\nprovider = "writes-only"\n')
    said = cli(command, config, status=2).err
    assert "has no solve()" in said and said.count("\n") == 1
