"""The runs that each release stored still open, and still go on."""

import json
import shutil
import tarfile
from itertools import product
from pathlib import Path
from unittest.mock import Mock

import pytest
from attrs import asdict

from agentdescent import ConfigError, evolve, open_run, read_evidence
from compatibility import workloads
from support.cli import cli
from support.server import ModelServer

RELEASES = sorted(Path(__file__).parent.glob("releases/*"))
KINDS = list(product(workloads.OPTIMIZERS, workloads.DRIVERS))


@pytest.fixture(params=RELEASES, ids=lambda path: path.name)
def stored(request, tmp_path):
    with tarfile.open(request.param / "runs.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    return tmp_path


def read(path):
    return json.loads(path.read_text(encoding="utf-8"))


def like(released, current):
    """`current` as JSON data, without the fields that later releases added."""
    if isinstance(released, dict) and isinstance(current, dict):
        return {key: like(released[key], current[key]) for key in released if key in current}
    if isinstance(released, list) and len(released) == len(current):
        return list(map(like, released, current))
    return current


def test_every_run_opens_whole_and_unchanged(stored):
    folders = sorted(stored.iterdir())
    assert len(folders) == 2 * len(KINDS) + 1
    for folder in folders:
        before = (folder / "run" / "ledger.sqlite").read_bytes()
        released = read(folder / "opened.json")
        assert like(released, asdict(open_run(folder / "run"))) == released
        assert (folder / "run" / "ledger.sqlite").read_bytes() == before


@pytest.mark.parametrize(("optimizer", "driver"), KINDS)
def test_a_finished_run_gives_its_result_with_no_call(stored, optimizer, driver):
    folder, calls = stored / f"{optimizer}-{driver}-finished", []
    given = workloads.keywords(optimizer, driver, lambda *call: calls.append(call))
    result, released = evolve(**given, run_dir=folder / "run"), read(folder / "opened.json")
    assert like(released["result"], asdict(result)) == released["result"]
    assert not calls


@pytest.mark.parametrize(("optimizer", "driver"), KINDS)
def test_a_killed_run_goes_on_and_pays_again_for_no_stored_rollout(stored, optimizer, driver):
    folder, calls = stored / f"{optimizer}-{driver}-killed", []
    given = workloads.keywords(optimizer, driver, lambda *call: calls.append(call))
    before = open_run(folder / "run").result
    result = evolve(**given, run_dir=folder / "run")
    paid = {tuple(call) for call in read(folder / "calls.json") if call[0] == "solver"}
    # `credit` asks for further samples of a training task on purpose.
    repeated = [
        call for call in paid & set(calls) if optimizer != "credit" or "train" not in call[2]
    ]
    assert len(paid) > 50 and not repeated
    assert result.calls == before.calls + len(calls) <= given["max_calls"]
    assert result.test.n == 12 and result.test.gain > 0.5
    assert open_run(folder / "run").result == result
    rollouts = len(read_evidence(folder / "run").rollouts)
    assert result.usage["solver"].calls - 2 <= rollouts  # two calls were lost with the process


@pytest.mark.parametrize("driver", workloads.DRIVERS)
def test_a_run_is_migrated_beside_a_backup_only_when_it_is_continued(stored, driver):
    run, calls = stored / f"credit-{driver}-finished" / "run", []
    given = workloads.keywords("credit", driver, lambda *call: calls.append(call))
    before, released = (run / "ledger.sqlite").read_bytes(), open_run(run)
    evolve(**given, run_dir=run)
    with pytest.raises(ConfigError, match="seed changed"):
        evolve(**given, seed=1, run_dir=run)
    assert (run / "ledger.sqlite").read_bytes() == before

    result = evolve(**given | {"max_calls": 300}, run_dir=run)
    assert result.calls == released.result.calls + len(calls)
    assert (open_run(run).format_version, open_run(run).results) == (2, [released.result, result])
    (backup := stored / "backup").mkdir()
    (run / "ledger.format-1.sqlite").rename(backup / "ledger.sqlite")
    assert open_run(backup) == released


def test_a_migration_that_fails_leaves_the_run_as_it_was(stored, monkeypatch):
    run = stored / "pipeline-rounds-killed" / "run"
    given, released = workloads.keywords("pipeline", "rounds", lambda *_: None), open_run(run)
    with monkeypatch.context() as patch, pytest.raises(OSError, match="disk"):
        patch.setattr(
            "agentdescent._store.database.Database.put", Mock(side_effect=OSError("disk"))
        )
        evolve(**given, run_dir=run)
    assert open_run(run) == released
    assert evolve(**given, run_dir=run).test.final == 1


def test_the_command_lines_run_can_be_repeated_shown_and_reported(stored):
    project = stored / "command-line"
    released = read(project / "opened.json")["result"]
    with ModelServer(workloads.serve) as server:
        config = workloads.write_project(project, server.url)
        again = cli("run", config, "--run-dir", project / "run", "--json").json
    assert again["rendered"] == released["rendered"] and not server.requests
    assert "0.000 -> 1.000" in cli("show", project / "run").out
    cli("report", project / "run", "--output", project / "report.html")
    assert "Mind topic-" in (project / "report.html").read_text(encoding="utf-8")


def test_the_command_lines_run_is_applied_where_its_project_is_now(stored):
    project = stored / "command-line"
    released = read(project / "opened.json")["result"]
    assert str(project / "prompt.md") in cli("show", project / "run").out
    assert cli("apply", project / "run", "--json").json["path"] == str(project / "prompt.md")
    assert (project / "prompt.md").read_text() == released["rendered"]
    assert (project / "prompt.md.bak").read_text() == released["seed_rendered"]


def test_the_command_lines_run_is_not_applied_away_from_its_project_unless_told(stored):
    project = stored / "command-line"
    run = shutil.move(project / "run", stored / "elsewhere")
    assert "cannot tell which project" in cli("apply", run, status=2).err
    assert cli("apply", run, "--config", project / "quiz.toml", "--json").json["applied"]
