"""Seconds and megabytes from a fresh clone to the end of the demo, by the README's commands.

python -m benchmarks.first_run [COMMIT]

It compares HEAD with COMMIT. Each command starts with empty package caches and downloads the model.
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from support.data import ROOT

RELEASE = "6ff330c"
CACHES = ("PIP_CACHE_DIR", "UV_CACHE_DIR", "HF_HOME", "HF_HUB_CACHE")


def git(*arguments):
    return subprocess.check_output(["git", *arguments], cwd=ROOT, text=True).strip()


def demo_commands(commit):
    return re.findall(r"(?m)^\$ (.*agentdescent demo)", git("show", f"{commit}:README.md"))


def megabytes(*folders):
    files = [file for folder in folders for file in folder.rglob("*") if not file.is_symlink()]
    return sum(file.stat().st_size for file in files if file.is_file()) / 1e6


def measure(commit, command, scratch):
    """The seconds to get uv if it is used, the command's seconds, and the megabytes it installs."""
    clone, venv = scratch / "clone", scratch / "venv"
    git("clone", "--quiet", "--no-checkout", ROOT, clone)
    git("-C", clone, "checkout", "--quiet", commit)
    subprocess.run([sys.executable, "-m", "venv", venv], check=True)
    variables = {
        **{name: value for name, value in os.environ.items() if name != "PYTHONPATH"},
        **{name: str(scratch / name) for name in CACHES},
        "PATH": f"{venv / 'bin'}{os.pathsep}{os.environ['PATH']}",
    }

    def timed(line):
        start = time.monotonic()
        done = subprocess.run(
            line, shell=True, cwd=clone, env=variables, capture_output=True, text=True
        )
        if done.returncode:
            sys.exit(f"`{line}` failed:\n{done.stdout}{done.stderr}")
        return time.monotonic() - start

    getting_uv = timed("python -m pip install uv") if command.startswith("uv ") else 0
    before = megabytes(venv)
    return getting_uv, timed(command), megabytes(venv, clone / ".venv") - before


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("commit", nargs="?", default=RELEASE, help="the commit to compare with")
    old, new = (git("rev-parse", "--short", name) for name in (parser.parse_args().commit, "HEAD"))
    routes = [(old, demo_commands(old)[0]), *((new, command) for command in demo_commands(new))]
    print("| Commit | Command | Seconds | Ratio | Ratio with installing uv | MB installed |")
    baseline = None
    for commit, command in routes:
        with tempfile.TemporaryDirectory() as scratch:
            getting_uv, seconds, size = measure(commit, command, Path(scratch))
        baseline = baseline or seconds
        ratios = f"{seconds / baseline:.2f} | {(getting_uv + seconds) / baseline:.2f}"
        print(f"| {commit} | `{command}` | {seconds:.0f} | {ratios} | {size:.0f} |", flush=True)


if __name__ == "__main__":
    main()
