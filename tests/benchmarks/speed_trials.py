"""One timed run, in a process of its own: ours in this environment, a peer's in the peers'."""

import json
import random
import resource
import sys
import tempfile
import threading
import time
import warnings
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from benchmarks import peers
from benchmarks.world import World, _read, lessons, unit


class Server(World):
    """A world that serves `slots` calls at once, and keeps count of its own CPU time.

    A `forgetful` one empties its caches often: with long texts they outweigh the optimizer.
    """

    def open(self, slots, forgetful):
        self.free, self.own_cpu, self.forgetful = threading.Semaphore(slots), [], forgetful
        return self

    def solve(self, text, task):
        return self._timed(super().solve, text, task)

    def advise(self, text, failed):
        return self._timed(super().advise, text, failed)

    def _timed(self, call, *arguments):
        start = time.thread_time()
        with self.free:
            value = call(*arguments)
        if self.forgetful and self.calls % 200 == 0:
            for cached in (unit, lessons, _read):
                cached.cache_clear()
        self.own_cpu.append(time.thread_time() - start)
        return value


def contestant(name, slots):
    """`run(world, budget) -> text`, with everything imported already."""
    if name.startswith(("pipeline", "credit")):
        return ours(name, slots)
    __import__(name.split()[0])
    wide = partial(peers.run_agentdescent, max_concurrency=slots, eval_concurrency=slots)
    threaded = partial(peers.greedy_gepa, mapper=ThreadPoolExecutor(slots).map)
    return {
        "agentdescent rounds": partial(wide, n_workers=slots),
        "agentdescent rounds, 8 workers": partial(wide, n_workers=8),
        "agentdescent asynchronous": partial(
            wide, n_workers=slots, asynchronous=True, max_seconds=600
        ),
        "gepa threads": partial(threaded, reflection_minibatch_size=slots),
        "gepa threads, batch 8": partial(threaded, reflection_minibatch_size=8),
        "gepa default": peers.run_gepa,
    }[name]


def ours(name, slots):
    from agentdescent import Policies, evolve
    from benchmarks.ours import arguments

    policies = Policies(aggregator=name.split()[0])

    def run(world, budget, **options):
        with tempfile.TemporaryDirectory() as folder:
            return evolve(
                **arguments(world) | options,
                policies=policies,
                asynchronous="barrier-free" in name,
                max_calls=budget,
                max_concurrency=slots,
                run_dir=folder,
            ).rendered

    return run


def async_adapter(world, latency):
    """The world's callables as coroutines that wait on the event loop."""
    import asyncio

    from benchmarks.ours import arguments

    def waiting(function):
        async def call(text, about):
            delay = latency * random.Random(unit(hash(text), repr(about))).lognormvariate(0, 1)
            world.busy_seconds += delay
            await asyncio.sleep(delay)
            return function(text, about)

        return call

    return {role: waiting(arguments(world)[role]) for role in ("run", "propose_batch")}


def trial(name, budget, slots=16, async_latency=0, warm=False, forgetful=False, **shape):
    world, run = Server(**shape).open(slots, forgetful), contestant(name, slots)
    if warm:  # each imports some of its parts on first use
        run(World(train=20, held_out=10), 100)
    adapter = async_adapter(world, async_latency) if async_latency else {}
    start, cpu = time.monotonic(), time.process_time()
    text = run(world, budget, **adapter)
    seconds, cpu = time.monotonic() - start, time.process_time() - cpu
    return {
        "seconds": seconds,
        "calls": world.calls,
        "busy": world.busy_seconds / seconds / slots,
        "cpu": (cpu - sum(world.own_cpu)) / world.calls,
        "megabytes": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024,
        "score": world.true_score(text),
    }


def pooled(seed, budget):
    from agentdescent import Policies, evolve
    from benchmarks.margins import Margins
    from benchmarks.ours import small_arguments

    world, own_cpu = Margins(seed, rows=2500, topics=100), []
    given = small_arguments(world)

    def solve(text, task):
        start = time.thread_time()
        score = given["run"](text, task)
        own_cpu.append(time.thread_time() - start)
        return score

    start, policies = time.process_time(), Policies(aggregator="credit")
    result = evolve(**given | {"run": solve}, policies=policies, max_calls=budget)
    each = (time.process_time() - start - sum(own_cpu)) / world.calls
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    gain, edits = world.true_score(result.rendered) - world.true_score(""), len(result.explanation)
    print(f"| {world.calls:,} | {edits:,} | {each * 1e3:.1f} | {peak:.0f} | {gain:+.3f} |")


def main():
    warnings.simplefilter("ignore")
    print(json.dumps(trial(**json.loads(sys.argv[1]))))
