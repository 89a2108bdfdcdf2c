"""A CPU-bound agent on one and on two Dask workers, and with one of two killed in mid-run."""

import os
import signal
import sys
import tempfile
import time
from pathlib import Path

import cloudpickle

from agentdescent import evolve
from benchmarks.ours import arguments
from benchmarks.world import World

BUDGET, SECONDS_OF_CPU = 600, 0.05


def agent(log, die_at=None):
    def solve(text, task):
        with log.open("a") as file:
            file.write(".")
        if log.stat().st_size == die_at:
            os.kill(os.getpid(), signal.SIGKILL)
        start = time.thread_time()
        while time.thread_time() - start < SECONDS_OF_CPU:
            sum(range(1000))
        return World().solve(text, int(task.id))

    return solve


def timed(workers, die_at=None):
    """Seconds from the first call to the end, the result, and the calls that workers began."""
    with tempfile.TemporaryDirectory() as folder:
        log, starts = Path(folder, "log"), []
        result = evolve(
            **arguments(World()) | {"run": agent(log, die_at)},
            executor={"name": "dask", "workers": workers},
            asynchronous=True,
            max_calls=BUDGET,
            on_progress=lambda progress: progress.calls and starts.append(time.monotonic()),
        )
        return time.monotonic() - starts[0], result, log.stat().st_size


if __name__ == "__main__":
    cloudpickle.register_pickle_by_value(sys.modules[__name__])
    print("| Workers | Calls counted | Solver calls begun | Seconds | Calls a second |")
    for label, given in {"1": (1,), "2": (2,), "2, one killed": (2, BUDGET // 2)}.items():
        seconds, result, begun = timed(*given)
        counted = f"{result.calls} ({result.usage['solver'].calls} solver)"
        print(f"| {label} | {counted} | {begun} | {seconds:.1f} | {begun / seconds:.1f} |")
