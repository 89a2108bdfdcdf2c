"""A run is killed, the source of a copy of this project is changed, and the run goes on."""

import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from attrs import evolve

import agentdescent
import agentdescent_gepa
from agentdescent import open_run

SCRIPT = """
import json, os, signal, sys
from agentdescent import evolve
from compatibility import workloads

optimizer, driver, kill_at = sys.argv[1:]
calls = []

def on_call(*call):
    if len(calls) == int(kill_at):
        os.kill(os.getpid(), signal.SIGKILL)
    calls.append(call)
    print(json.dumps(call), flush=True)

evolve(**workloads.keywords(optimizer, driver, on_call), run_dir="run")
"""
REWORDED = [
    ("agentdescent/_engine/reflection/prompt.py", "Work out what", "Find out what"),
    ("agentdescent_gepa/_prompts.py", " the ", " that "),
    (
        "agentdescent/_contracts/decisions.py",
        "    fusion_tournament: bool = False\n",
        "    fusion_tournament: bool = False\n    patience: int = 3\n",
    ),
]
RETUNED = [
    ("agentdescent/_engine/api.py", "n_workers: int = 4", "n_workers: int = 3"),
    (
        "agentdescent/_engine/settings.py",
        "n_workers: int = _count(4)",
        "n_workers: int = _count(3)",
    ),
    ("agentdescent_gepa/_aggregator.py", "option(3, least=1)", "option(2, least=1)"),
]


def run(folder, *arguments, status=0):
    """The calls that a run made, under the packages in `folder` where there are any."""
    environment = os.environ | {"PYTHONPATH": os.pathsep.join([str(folder), *sys.path])}
    command = [sys.executable, "-c", SCRIPT, *map(str, arguments)]
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == status, done.stderr
    return [tuple(json.loads(line)) for line in done.stdout.splitlines()]


def verdicts(decisions):
    """A decision from just before the kill is made again, and by then more calls are paid for."""
    return {evolve(decision, calls=0) for decision in decisions}


def upgrade(folder, changes):
    for package in (agentdescent, agentdescent_gepa):
        shutil.copytree(Path(package.__file__).parent, folder / package.__name__)
    for name, old, new in changes:
        source = (folder / name).read_text(encoding="utf-8")
        assert old in source
        (folder / name).write_text(source.replace(old, new), encoding="utf-8")


@pytest.mark.parametrize("changes", [REWORDED, REWORDED + RETUNED], ids=["reworded", "retuned"])
@pytest.mark.parametrize(
    ("optimizer", "driver"),
    [("pipeline", "rounds"), ("pipeline", "barrier-free"), ("gepa", "rounds")],
)
def test_it_goes_on_and_pays_again_for_no_stored_rollout(tmp_path, optimizer, driver, changes):
    # The last call before the kill may not have been stored.
    paid = run(tmp_path, optimizer, driver, 70, status=-signal.SIGKILL)[:-1]
    best = open_run(tmp_path / "run").result
    upgrade(tmp_path, changes)
    calls = run(tmp_path, optimizer, driver, -1)
    result = open_run(tmp_path / "run").result
    assert {call[0] for call in set(paid) & set(calls)} == {"reflector"}
    assert result.test.final == 1 and verdicts(best.decisions[:2]) < verdicts(result.decisions)
    assert any("no longer replays" in w for w in result.warnings) == (changes is not REWORDED)
