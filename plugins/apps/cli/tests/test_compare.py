"""Which runs `compare` takes to have the same test rows and scorer."""

import tarfile
from functools import partial
from pathlib import Path

import pytest

import compatibility
from agentdescent import evolve
from compatibility import workloads
from support.cli import cli

RELEASED = Path(compatibility.__file__).parent / "releases/0.1.0/runs.tar.xz"


@pytest.fixture
def released(tmp_path):
    with tarfile.open(RELEASED) as archive:
        archive.extractall(tmp_path / "released", filter="data")
    return tmp_path / "released/credit-rounds-finished/run"


def stored(folder, **changes):
    given = workloads.keywords("credit", "rounds", lambda *call: None)
    evolve(**given | changes, rounds=0, run_dir=folder)
    return folder


def scorer(task, output, strict):
    return workloads.reward(task, output)


def test_a_scorers_arguments_count_except_against_a_run_that_stored_none(released, tmp_path):
    runs = []
    for strict in (True, False):
        reward = partial(scorer, strict=strict)
        reward.identity = "compatibility.workloads.reward"
        runs.append(stored(tmp_path / str(strict), reward=reward))
        cli("compare", released, runs[-1])
    assert "different ways" in cli("compare", *runs, status=2).err
    assert "different ways" in cli("compare", released, *runs, status=2).err


def test_a_released_run_is_still_refused_beside_other_rows_or_another_scorer(released, tmp_path):
    rows = stored(tmp_path / "rows", test=workloads.questions(12, "other"))
    assert "different rows" in cli("compare", released, rows, status=2).err
    scored = stored(tmp_path / "scored", reward=partial(scorer, strict=True))
    assert "different ways" in cli("compare", released, scored, status=2).err
