"""A run directory that is old, new, foreign, damaged or full."""

import contextlib
import os
import random
import shutil
import sqlite3
import subprocess
import sys
from pathlib import Path

import pytest

from agentdescent import LedgerError, evolve, open_run
from support.quiz import options, questions

FORMAT_1 = Path(__file__).parent / "stored" / "format-1"


@pytest.fixture
def ledger(tmp_path):
    evolve(**options(run_dir=tmp_path, rounds=2))
    return tmp_path / "ledger.sqlite"


def assert_refused_and_untouched(ledger, message):
    before = ledger.read_bytes()
    with pytest.raises(LedgerError, match=message):
        open_run(ledger.parent)
    with pytest.raises(LedgerError, match=message):
        evolve(**options(run_dir=ledger.parent, rounds=3))
    assert ledger.read_bytes()[100:] == before[100:]  # the header counts each opening


def execute(path, statement):
    with contextlib.closing(sqlite3.connect(path)) as connection:
        connection.executescript(statement)


def test_a_finished_run_of_format_1_opens_whole():
    stored = open_run(FORMAT_1 / "finished")
    result = stored.result
    assert (stored.status, stored.format_version) == ("finished", 1)
    assert stored.sizes == {"train": 24, "held_out": 12, "test": 6}
    assert (stored.limits["rounds"], stored.metadata) == (2, {"owner": "tests"})
    assert sorted(result.state.values()) == ["Mind topic-0.", "Mind topic-2."]
    assert all(rule in result.rendered for rule in result.state.values())
    assert (result.seed_reward, result.final_reward) == (0, pytest.approx(1 / 3))
    assert (result.test.final, result.test.n) == (pytest.approx(1 / 3), 6)
    assert [case.final.task.id for case in result.test_cases] == [f"test-{i}" for i in range(6)]
    assert (result.calls, result.stop_reason) == (54, "rounds")
    assert [decision.version for decision in result.decisions] == [2, 3]
    assert [version.version for version in result.ledger_log] == [3, 2, 1]
    assert len(result.history) == len(result.fusion_trials) == 2


def test_a_killed_run_of_format_1_opens_and_goes_on(tmp_path):
    folder = shutil.copytree(FORMAT_1 / "killed", tmp_path / "run")
    stored = open_run(folder)
    assert (stored.status, len(stored.result.state), stored.result.calls) == ("stopped", 1, 34)
    given = options(test=questions(6, "test"), n_workers=1, rounds=2, max_concurrency=1)
    resumed = evolve(**given, run_dir=folder)
    assert resumed.rendered == open_run(FORMAT_1 / "finished").result.rendered
    assert resumed.calls == 55


def test_a_newer_format_is_refused(ledger):
    execute(ledger, "PRAGMA user_version = 3")
    assert_refused_and_untouched(ledger, "format 3.*upgrade")


def test_another_programs_database_is_refused(tmp_path):
    execute(tmp_path / "ledger.sqlite", "CREATE TABLE accounts (name)")
    assert_refused_and_untouched(tmp_path / "ledger.sqlite", "another program")


def test_a_truncated_ledger_is_refused(ledger):
    ledger.write_bytes(ledger.read_bytes()[:9000])
    assert_refused_and_untouched(ledger, "damaged")


def test_a_changed_score_is_noticed(ledger):
    ledger.write_bytes(ledger.read_bytes().replace(b'"seed_reward":0.0', b'"seed_reward":0.9'))
    assert_refused_and_untouched(ledger, "damaged")


def test_a_flipped_byte_is_refused_or_harmless(ledger):
    whole, result, rng = ledger.read_bytes(), open_run(ledger.parent).result, random.Random(0)
    refused = 0
    for place in rng.sample(range(len(whole)), 300):
        ledger.write_bytes(whole[:place] + bytes([whole[place] ^ 0x41]) + whole[place + 1 :])
        try:
            assert open_run(ledger.parent).result == result
        except LedgerError:
            refused += 1
    assert refused


def test_a_missing_or_foreign_directory_says_which(tmp_path):
    with pytest.raises(LedgerError, match="does not exist"):
        open_run(tmp_path / "absent")
    with pytest.raises(LedgerError, match="not a run directory"):
        open_run(tmp_path)


def test_a_full_disk_stops_the_run_and_harms_nothing_stored(tmp_path):
    pytest.importorskip("resource")
    script = """
import resource, sys
from agentdescent import LedgerError, evolve
from support.quiz import options
resource.setrlimit(resource.RLIMIT_FSIZE, (300_000, 300_000))
try:
    evolve(**options(run_dir=sys.argv[1], n_workers=1, max_concurrency=1))
except LedgerError as error:
    print(error)
"""
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    printed = subprocess.check_output([sys.executable, "-c", script, tmp_path], env=environment)
    assert b"is the disk full?" in printed
    assert open_run(tmp_path).result.calls > 12
    resumed, clean = (
        evolve(**options(run_dir=tmp_path, n_workers=1)),
        evolve(**options(n_workers=1)),
    )
    assert resumed.rendered == clean.rendered
    assert resumed.calls <= clean.calls + 1
