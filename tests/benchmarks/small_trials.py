"""One method on one cell of `benchmarks.small`, in a process of its own."""

import json
import random
import sqlite3
import sys
import tempfile
import threading
import time
import warnings
from contextlib import closing
from functools import partial
from pathlib import Path
from statistics import fmean
from unittest.mock import patch

from benchmarks.peers import PEERS
from benchmarks.small_cells import Cell, gain, keep_every_edit
from benchmarks.world import unit

PEER_SETTINGS = {
    f"{name}, {share:.0%} held out": (run, share)
    for name, run in PEERS.items()
    for share in (0.3, 0.5)
}
_LATENCY = 0.01  # the median, in seconds


def in_flight(given):
    """16 calls at once with no barrier, which come back out of order."""

    def slowed(function):
        def call(text, about):
            time.sleep(_LATENCY * random.Random(unit(text, repr(about))).lognormvariate(0, 1))
            return function(text, about)

        return call

    slow = {role: slowed(given[role]) for role in ("run", "propose_batch")}
    return given | slow | {"asynchronous": True, "max_concurrency": 16}


def graded(given):
    return given | {"reward": lambda task, output: 0.8 if output else 0.3}


CHANGES = {"credit, 16 in flight": in_flight, "credit, scores 0.3 and 0.8": graded}
KILLED = "credit, killed and resumed with no replay"
CONDITIONS = (*CHANGES, KILLED)


def killed_and_resumed(world, given):
    """Resumes from what was on disk at two thirds of the budget, with another prior and order."""
    from agentdescent import evolve
    from agentdescent_credit._model import priors
    from agentdescent_credit._modelled.search import Search

    begin, lock, paid = Search.__init__, threading.Lock(), []

    def begin_otherwise(self, run):
        run.rng.random()
        begin(self, run)

    def solve_until_killed(text, task):
        with lock:
            if not paid and world.calls >= given["max_calls"] * 2 // 3:
                paid.append(world.calls)
                with closing(sqlite3.connect(first / "ledger.sqlite")) as ledger:
                    ledger.execute("VACUUM INTO ?", [str(second / "ledger.sqlite")])
        return given["run"](text, task)

    with tempfile.TemporaryDirectory() as folder:
        first, second = Path(folder, "first"), Path(folder, "second")
        second.mkdir()
        options = given | {"run": solve_until_killed}
        result = evolve(**options, run_dir=first)
        if not paid:  # it converged before the kill
            return result
        world.calls = paid[0]
        with (
            patch.object(priors, "STRENGTHS", (0.5, 0.1, 0.1, 0.1, 0.2)),
            patch.object(Search, "__init__", begin_otherwise),
        ):
            return evolve(**options, run_dir=second)


def ours(method, proven, world, budget):
    """Adds to `proven` whether the run called any line so."""
    from agentdescent import Policies, evolve
    from benchmarks.ours import small_arguments

    given = CHANGES.get(method, dict)(small_arguments(world))
    given |= {"max_calls": budget, "policies": Policies(aggregator=method.partition(",")[0])}
    if method.startswith("pipeline"):  # as it comes: a failure at most from each of four workers
        given.pop("proposal_batch", None)
    result = killed_and_resumed(world, given) if method == KILLED else evolve(**given)
    if world.calls > budget:
        raise AssertionError(f"{method} made {world.calls} calls on a budget of {budget}")
    proven.append(any(e.kept and e.reason.startswith("proven") for e in result.explanation))
    return result.rendered


def peer(method, world, budget):
    """A peer looks at its budget only between steps, so it may pass it."""
    run, share = PEER_SETTINGS[method]
    world.held_out = round(share * world.rows)
    world.train = world.rows - world.held_out
    return run(world, budget)


def main():
    warnings.simplefilter("ignore")
    method, cell = json.loads(sys.argv[1])
    others = {name: partial(peer, name) for name in PEER_SETTINGS}
    others["keep every edit"] = keep_every_edit
    proven = []
    measured = gain(Cell(*cell), others.get(method, partial(ours, method, proven)))
    print(json.dumps([measured, fmean(proven) if proven else None]))
