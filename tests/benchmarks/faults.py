"""Kill runs at random moments and resume them, and time the resume of a long run.

python -m benchmarks.faults [kills|resume] [--kills 200]
"""

import argparse
import multiprocessing
import os
import random
import tempfile
import time
from collections import Counter
from pathlib import Path
from statistics import median

from attrs import frozen

from agentdescent import Policies, evolve, list_plugins
from agentdescent._store.database import reading
from agentdescent._store.journal import Journal
from benchmarks.ours import arguments
from benchmarks.world import World, unit
from support import ports, quiz

SLOTS = 8
_FORK = multiprocessing.get_context("fork")


def stateless_world():
    """A small world whose advice depends on the request alone, so that runs can be compared."""
    world = World(train=40, held_out=20, rules=8, latency=0.001)

    def advise(text, failed):
        tasks = [int(rollout.task.id) for rollout in failed]
        attempts = {task: int(1000 * unit(str(text), task)) for task in tasks}
        return World(train=40, held_out=20, rules=8, _advised=attempts).advise(text, tasks)

    given = arguments(world)
    return given | {
        "tasks": given["tasks"][10:],
        "test": given["tasks"][:10],
        "propose_batch": advise,
    }


def scripted_quiz():
    """For the ports that write with a model."""

    def solve(rendered, task):
        time.sleep(0.001)
        return ports.answer(f"{rendered} {task.prompt}")

    given = quiz.options(run=solve, propose=None, reflector=ports.reflect)
    return given | {"held_out": quiz.questions(6, "held-out"), "test": quiz.questions(3, "test")}


WORKLOADS = {"godel": scripted_quiz, "rzero": scripted_quiz}


def keywords(optimizer, asynchronous=False):
    policies = {"selection": "beam"} if optimizer == "population" else {"aggregator": optimizer}
    return WORKLOADS.get(optimizer, stateless_world)() | {
        "policies": Policies(**policies),
        "rounds": 4,
        "max_concurrency": SLOTS,
        "asynchronous": asynchronous,
    }


def optimizers():
    return [plugin.name for plugin in list_plugins("aggregator")]


@frozen
class Kill:
    resumed: bool
    repaid: int
    same: bool | None


class Victim:
    """One optimizer's run, which logs each call to a file as it begins."""

    def __init__(self, optimizer, asynchronous=False):
        self._optimizer, self._asynchronous = optimizer, asynchronous
        with tempfile.TemporaryDirectory() as folder:
            self._unbroken = self._run(Path(folder), "log")
            self._calls = len(_logged(Path(folder), "log"))

    def kill_and_resume(self, rng):
        """SIGKILL at a random time after a random call, which may be the zeroth or the last."""
        with tempfile.TemporaryDirectory() as name:
            while not self._kill(folder := Path(tempfile.mkdtemp(dir=name)), rng):
                pass
            try:
                result = self._run(folder, "second")
            except Exception as error:
                print(f"{self._optimizer} could not resume: {error!r}")
                return Kill(False, 0, False)
            first, second = _logged(folder, "first"), _logged(folder, "second")
            with reading(folder / "run") as database:
                stored = len(Journal(database).answers)
        replayed = result.warnings == self._unbroken.warnings
        if self._asynchronous:  # it depends on timing, so there is no unbroken run to compare with
            return Kill(replayed, len(first) + len(second) - stored, None)
        repaid = len(first) + len(second) - self._calls
        return Kill(replayed, repaid, result.rendered == self._unbroken.rendered)

    def _kill(self, folder, rng):
        after = rng.randint(0, self._calls)
        process = _FORK.Process(target=self._run, args=(folder, "first"))
        process.start()
        while process.is_alive() and len(_logged(folder, "first")) < after:
            time.sleep(0.0005)
        time.sleep(rng.uniform(0, 0.005))
        process.kill()
        process.join()
        return process.exitcode < 0

    def _run(self, folder, log):
        given = keywords(self._optimizer, self._asynchronous)
        with (folder / log).open("ab", buffering=0) as file:
            for role in given.keys() & {"run", "propose", "propose_batch", "reflector"}:
                given[role] = _logging(given[role], role, file)
            return evolve(**given, run_dir=folder / "run")


def _logging(function, role, file):
    def call(*given):
        os.write(file.fileno(), f"{role} {hash(repr(given))}\n".encode())
        return function(*given)

    return call


def _logged(folder, log):
    return (folder / log).read_text().splitlines() if (folder / log).exists() else []


def kills(count):
    names, rng = optimizers(), random.Random(0)
    shares = Counter(names[number % len(names)] for number in range(count))
    plan = [(name, False, shares[name]) for name in names]
    plan += [(name, True, count // 8) for name in ("pipeline", "credit")]
    print("| Optimizer | Kills | Resumed | Same artifact | Calls repaid, median | Most |")
    for name, asynchronous, times in plan:
        victim = Victim(name, asynchronous)
        results = [victim.kill_and_resume(rng) for _ in range(times)]
        repaid = [kill.repaid for kill in results]
        same = "" if asynchronous else sum(kill.same for kill in results)
        print(
            f"| `{name}`{', barrier-free' * asynchronous} | {times} "
            f"| {sum(kill.resumed for kill in results)} | {same} "
            f"| {median(repaid):g} | {max(repaid)} |",
            flush=True,
        )


def resume(calls=100_000):
    """The replay of a finished run, which a slightly larger budget sets off."""
    world = World(train=1500, held_out=1000, rules=240)
    given, inside = arguments(world), []

    def timed(function):
        def call(*given):
            start = time.thread_time()
            value = function(*given)
            inside.append(time.thread_time() - start)
            return value

        return call

    given |= {role: timed(given[role]) for role in ("run", "propose_batch")}
    with tempfile.TemporaryDirectory() as folder:
        start = time.process_time()
        first = evolve(**given, max_calls=calls + 1100, run_dir=folder)
        engine = time.process_time() - start - sum(inside)
        start = time.monotonic()
        second = evolve(**given, max_calls=calls + 1101, run_dir=folder)
        seconds = time.monotonic() - start
    print(
        f"{first.calls} calls took {engine:.1f} s of the engine's CPU. Resuming took "
        f"{seconds:.1f} s, {seconds / engine:.2f} times that, and {second.calls - first.calls} "
        f"new calls. Warnings: {second.warnings}"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["kills", "resume"], nargs="?")
    parser.add_argument("--kills", type=int, default=200)
    chosen = parser.parse_args()
    if chosen.part != "resume":
        kills(chosen.kills)
    if chosen.part != "kills":
        resume()
