"""The time of one sandboxed call, against starting a bare interpreter."""

import subprocess
import sys
import time
from functools import partial
from statistics import median

from agentdescent_sandbox import Sandbox

PROGRAM = {"agent.py": "def solve(task, llm):\n    return llm(task)\n"}, "agent:solve", ["a"], str


def seconds(call):
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


if __name__ == "__main__":
    calls = {
        "python -I -S -c pass": partial(subprocess.run, [sys.executable, "-IS", "-c", "pass"]),
        "sandbox": partial(Sandbox().call, *PROGRAM),
        "sandbox, no isolation": partial(Sandbox(unsafe_no_isolation=True).call, *PROGRAM),
    }
    rounds = [[seconds(call) for call in calls.values()] for _ in range(100)]
    medians = list(map(median, zip(*rounds, strict=True)))
    print("| Call | Median, ms | Ratio |")
    for name, each in zip(calls, medians, strict=True):
        print(f"| {name} | {each * 1000:.1f} | {each / medians[0]:.1f} |")
