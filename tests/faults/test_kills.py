"""A short version of `benchmarks.faults`: SIGKILL at seeded moments, then the same call again."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from benchmarks.faults import SLOTS, optimizers
from support.ports import needs_sandbox

# The victim is forked, which is safe only from a process that has no threads, unlike pytest's.
SCRIPT = """
import json, random, sys
from attrs import asdict
from benchmarks.faults import Victim
victim, rng = Victim(sys.argv[1], sys.argv[2] == "True"), random.Random(sys.argv[1])
print(json.dumps([asdict(victim.kill_and_resume(rng)) for _ in range(2)]))
"""


def kills(optimizer, asynchronous):
    command = [sys.executable, "-c", SCRIPT, optimizer, str(asynchronous)]
    output = subprocess.check_output(command, cwd=Path(__file__).parents[1], text=True)
    return json.loads(output.splitlines()[-1])


@pytest.mark.parametrize(
    "optimizer", [pytest.param(n, marks=[needs_sandbox] * (n == "godel")) for n in optimizers()]
)
def test_a_killed_run_ends_as_an_unbroken_one(optimizer):
    for kill in kills(optimizer, asynchronous=False):
        assert kill["resumed"] and kill["same"]
        assert 0 <= kill["repaid"] <= SLOTS


@pytest.mark.parametrize("optimizer", ["pipeline", "population", "credit"])
def test_a_killed_barrier_free_run_repays_only_what_was_in_flight(optimizer):
    for kill in kills(optimizer, asynchronous=True):
        assert kill["resumed"]
        assert kill["repaid"] <= SLOTS
