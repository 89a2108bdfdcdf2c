"""Stores the surface and the runs of the installed release. Run it once, when it is released.

python -m compatibility.record compatibility/releases/VERSION
"""

import json
import multiprocessing
import os
import signal
import subprocess
import sys
import tarfile
import tempfile
from itertools import product
from pathlib import Path

from attrs import asdict

from agentdescent import evolve, open_run
from compatibility import surface, workloads
from support.server import ModelServer

KILL_AT = 70


def run(folder, optimizer, driver, kill_at):
    """Run in `folder`, and list there each call that was answered."""
    calls = []

    def on_call(*call):
        if len(calls) + 1 == kill_at:
            # The call before this one may not have been stored yet.
            (folder / "calls.json").write_text(json.dumps(calls[:-1]))
            os.kill(os.getpid(), signal.SIGKILL)
        calls.append(call)

    evolve(**workloads.keywords(optimizer, driver, on_call), run_dir=folder / "run")


def describe(folder):
    """What this release reads from a run. It reads a copy, so that the original stays as it is."""
    with tempfile.TemporaryDirectory() as scratch:
        subprocess.run(["cp", "-r", folder / "run", scratch], check=True)
        stored = asdict(open_run(Path(scratch, "run")))
    (folder / "opened.json").write_text(json.dumps(stored))


def record_runs(root):
    for optimizer, driver, killed in product(workloads.OPTIMIZERS, workloads.DRIVERS, (0, 1)):
        folder = root / f"{optimizer}-{driver}-{'killed' if killed else 'finished'}"
        folder.mkdir()
        arguments = (folder, optimizer, driver, KILL_AT * killed)
        process = multiprocessing.get_context("fork").Process(target=run, args=arguments)
        process.start()
        process.join()
        assert process.exitcode == -signal.SIGKILL * killed
        describe(folder)
    (project := root / "command-line").mkdir()
    with ModelServer(workloads.serve) as server:
        config = workloads.write_project(project, server.url)
        command = ["-m", "agentdescent_cli", "run", config, "--run-dir", project / "run"]
        subprocess.run([sys.executable, *command], check=True)
    describe(project)


def anonymous(member):
    return member.replace(uid=0, gid=0, uname="", gname="", mtime=0, deep=False)


if __name__ == "__main__":
    release = Path(sys.argv[1])
    (release / "surface.json").write_text(json.dumps(surface.describe(), sort_keys=True) + "\n")
    with tempfile.TemporaryDirectory() as name:
        record_runs(Path(name))
        with tarfile.open(release / "runs.tar.xz", "w:xz") as archive:
            archive.add(name, ".", filter=anonymous)
