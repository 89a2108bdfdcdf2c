"""CPU time and memory of `agentdescent plan` as the rows grow.

Each argument is the Python of another installation, such as an earlier release's. Those are
measured on the largest CSV, and start together with this one so that they meet a like load.
"""

import json
import random
import subprocess
import sys
import tempfile
from pathlib import Path

SIZES = (10_000, 100_000, 1_000_000)
WORDS = [f"{a}{b}{c}" for a in "bcdfglmprst" for b in "aeiou" for c in ("n", "rk", "st", "ll")]
CONFIG = """
[data]
path = "{name}"
input = "text"
expected = "label"
[artifact]
text = "Label the message."
[model]
name = "never-called"
base_url = "http://127.0.0.1:9/v1"
input_price = 1
output_price = 2
max_tokens = 32
[run]
max_calls = 5000
"""
MEASURE = """
import json, sys, time
from agentdescent_cli import main

main(["plan", sys.argv[1], "--json"], standalone_mode=False)
peak = int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0]) / 1024
print("\\n" + json.dumps([time.process_time(), peak]))
"""


def write(path, count):
    rng = random.Random(0)
    with path.open("w", encoding="utf-8") as file:
        file.write("text,label\n" * (path.suffix == ".csv"))
        for n in range(count):
            row = {"text": " ".join(rng.choices(WORDS, k=12)), "label": f"label {n % 77}"}
            print(",".join(row.values()) if path.suffix == ".csv" else json.dumps(row), file=file)
    (config := path.with_suffix(".toml")).write_text(CONFIG.format(name=path.name))
    return config


def measure(config, pythons):
    running = [
        subprocess.Popen([python, "-c", MEASURE, config], stdout=subprocess.PIPE, text=True)
        for python in pythons
    ]
    return [json.loads(process.communicate()[0].splitlines()[-1]) for process in running]


if __name__ == "__main__":
    print("| Python | Format | Rows | CPU seconds | Peak MB |")
    with tempfile.TemporaryDirectory() as scratch:
        for suffix, count in [*((".csv", size) for size in SIZES), (".jsonl", SIZES[-1])]:
            others = sys.argv[1:] if (suffix, count) == (".csv", SIZES[-1]) else []
            config = write(Path(scratch) / f"rows{suffix}", count)
            results = measure(config, [sys.executable, *others])
            for name, (seconds, peak) in zip(["this", *others], results, strict=True):
                print(
                    f"| {name} | {suffix} | {count:,} | {seconds:.1f} | {peak:,.0f} |", flush=True
                )
