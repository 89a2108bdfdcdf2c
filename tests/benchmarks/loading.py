"""Time and memory to load a file and reach the first call, and the report of a long run."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

from openpyxl import Workbook

from agentdescent_report import write_report
from benchmarks.ours import run_ours
from benchmarks.world import World

# Its own process, and only what loading adds: start-up would flatter the ratio.
MEASURE = """
import json, os, sys, time
import agentdescent_credit, agentdescent_data._workbook, agentdescent_examples
from agentdescent import Policies, evolve
from agentdescent_data import read_tasks, split_tasks

def peak():  # ru_maxrss would begin at the parent's
    return int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0]) / 1024

def first_call(text, task):
    print(json.dumps([time.monotonic() - start, peak(), peak() - before]), flush=True)
    os._exit(0)

start, before = time.monotonic(), peak()
train, held_out = split_tasks(read_tasks(sys.argv[1], input="text", expected="label"), 0.2)
evolve(train, print, run=first_call, held_out=held_out[:200], strategy="examples",
       policies=Policies(aggregator="credit"), max_concurrency=1, run_dir=sys.argv[1] + ".run")
"""


def write(path, count):
    rows = [(f"Question {n} about a card that was lost", f"label {n % 77}") for n in range(count)]
    if path.suffix == ".xlsx":
        book = Workbook(write_only=True)
        sheet = book.create_sheet()
        for row in [("text", "label"), *rows]:
            sheet.append(row)
        book.save(path)
    elif path.suffix == ".csv":
        path.write_text("\n".join(map(",".join, [("text", "label"), *rows])))
    else:
        path.write_text("\n".join(json.dumps({"text": a, "label": b}) for a, b in rows))
    return path


def loading(folder):
    print("| Format | Seconds | Ratio | Peak MB | Ratio | MB added | Ratio |")
    for suffix in (".csv", ".jsonl", ".xlsx"):
        files = [write(folder / f"{count}{suffix}", count) for count in (10_000, 100_000)]
        small, large = (
            json.loads(subprocess.check_output([sys.executable, "-c", MEASURE, file]))
            for file in files
        )
        cells = (f"{a:.1f} to {b:.1f} | {b / a:.1f}" for a, b in zip(small, large, strict=True))
        print(f"| {suffix} | {' | '.join(cells)} |", flush=True)


def report(folder):
    world = World(train=1500, held_out=1000, rules=240)
    result = run_ours(world, 102_000, "pipeline", run_dir=folder / "long")
    size = write_report(folder / "long", folder / "report.html").stat().st_size
    print(f"The report of {result.calls:,} calls has {size / 1e6:.2f} MB.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        loading(Path(scratch))
        report(Path(scratch))
