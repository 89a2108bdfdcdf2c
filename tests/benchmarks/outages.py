"""Start an outage at points spread over a run, and then make the same call again.

python -m benchmarks.outages [--points 100] [--waiting] [--only OPTIMIZER ...]

The outage lasts until the first process ends, or with `--waiting`, for a second, which the run
waits out. It takes in every call, or only the row that was being solved when it began.
"""

import argparse
import logging
import tempfile
import threading
import time
from itertools import product
from statistics import fmean

from attrs import frozen

from agentdescent import BackendError, Policies, TransientError, evolve, open_run, read_evidence
from benchmarks.faults import stateless_world
from benchmarks.world import World

OPTIMIZERS = ("pipeline", "credit", "gepa")
BUDGET = 400
TRUTH = World(train=40, held_out=20, rules=8)


class Outage:
    """Wraps a run's callables. From call number `at` on, they fail until it is over."""

    def __init__(self, at, one_row, seconds):
        self.failures = 0
        self._at, self._one_row, self._seconds = at, one_row, seconds
        self._calls, self._row, self._ends = 0, None, None
        self._lock = threading.Lock()

    def end(self):
        self._ends = 0

    def around(self, function):
        def call(text, about):
            self._fail_if_down(getattr(about, "id", None))
            return function(text, about)

        return call

    def _fail_if_down(self, row):
        with self._lock:
            self._calls += 1
            if self._ends is None and self._calls >= self._at and (row or not self._one_row):
                self._row, self._ends = row, time.monotonic() + self._seconds
            down = self._ends and time.monotonic() < self._ends
            if down and (row == self._row or not self._one_row):
                self.failures += 1
                raise TransientError("503: the service is down", retry_after=0)


@frozen
class Trial:
    stopped: bool
    """Whether the first call ended in an error."""
    stuck: bool
    lost: bool
    """Whether it ended on the seed, though no gate had refused its result."""
    untested: bool
    """Whether failed calls left no budget for any test row."""
    false_scores: int
    over_budget: bool
    score: float


def keywords(optimizer, asynchronous, waiting=False):
    return stateless_world() | {
        "policies": Policies(aggregator=optimizer),
        "asynchronous": asynchronous,
        "max_calls": BUDGET,
        "retries": 2,
        "outage_wait": 60 if waiting else 0,
    }


def trial(optimizer, asynchronous, at, one_row, waiting=False):
    given = keywords(optimizer, asynchronous, waiting)
    outage = Outage(at, one_row, seconds=1 if waiting else 1e9)
    given |= {role: outage.around(given[role]) for role in ("run", "propose_batch")}
    with tempfile.TemporaryDirectory() as folder:
        stopped = _stops(given, folder)
        outage.end()
        stuck = _stops(given, folder)
        stored, evidence = open_run(folder), read_evidence(folder)
    result, seed = stored.result, stored.result.seed_rendered
    texts = {name: "\n".join(a.state.values()) for name, a in evidence.artifacts.items()}
    wrong = [
        r for r in evidence.rollouts if r.reward != TRUTH.solve(texts[r.artifact], int(r.task.id))
    ]
    refused = result.outcomes().get("below-threshold") or result.outcomes().get("minibatch-gate")
    return Trial(
        stopped,
        stuck or stored.status != "finished",
        result.rendered == seed and not refused,
        result.test is None,
        len(wrong) + sum(bool(rollout.problem) for rollout in evidence.rollouts),
        result.calls > BUDGET,
        TRUTH.true_score(result.rendered),
    )


def _stops(given, folder):
    try:
        evolve(**given, run_dir=folder)
    except BackendError:
        return True
    return False


def main(points, waiting, only):
    counted = "Stopped | Stuck | Lost | Untested | False scores | Over budget"
    print(f"| Optimizer | Outage | {counted} | Score | Lowest | With none |")
    for optimizer, asynchronous in product(only or OPTIMIZERS, (False, True)):
        clean = [evolve(**keywords(optimizer, asynchronous)) for _ in range(1 + 9 * asynchronous)]
        calls, usual = (
            min(r.calls for r in clean),
            fmean(TRUTH.true_score(r.rendered) for r in clean),
        )
        for one_row in (True, False):
            starts = [1 + (calls - 1) * point // (points - 1) for point in range(points)]
            trials = [trial(optimizer, asynchronous, at, one_row, waiting) for at in starts]
            counts = [
                sum(getattr(each, name) for each in trials)
                for name in ("stopped", "stuck", "lost", "untested", "false_scores", "over_budget")
            ]
            scores = [each.score for each in trials]
            print(
                f"| `{optimizer}`{', barrier-free' * asynchronous} "
                f"| {'one row' if one_row else 'all rows'} | {' | '.join(map(str, counts))} "
                f"| {fmean(scores):.3f} | {min(scores):.3f} | {usual:.3f} |",
                flush=True,
            )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--points", type=int, default=100)
    parser.add_argument("--waiting", action="store_true")
    parser.add_argument("--only", nargs="+", choices=OPTIMIZERS)
    logging.getLogger("agentdescent").setLevel(logging.ERROR)
    main(**vars(parser.parse_args()))
