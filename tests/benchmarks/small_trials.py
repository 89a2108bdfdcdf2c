"""One method on one cell of `benchmarks.small`, in a process of its own."""

import json
import random
import sys
import time
import warnings
from functools import partial
from statistics import fmean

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


CONDITIONS = {"credit, 16 in flight": in_flight, "credit, scores 0.3 and 0.8": graded}


def ours(method, proven, world, budget):
    """Adds to `proven` whether the run called any line so."""
    from agentdescent import Policies, evolve
    from benchmarks.ours import small_arguments

    given = CONDITIONS.get(method, dict)(small_arguments(world))
    policies = Policies(aggregator=method.partition(",")[0])
    result = evolve(**given, max_calls=budget, policies=policies)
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
