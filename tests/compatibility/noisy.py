"""Long runs of `credit` on a noisy workload, killed under release 0.1.0.

Nothing here may be renamed or changed. With that release installed, they were stored by
python -c "from compatibility.noisy import record; record('noisy_runs.tar.xz')"
"""

import json
import multiprocessing
import os
import random
import re
import signal
import tarfile
import tempfile
import threading
from collections import Counter
from itertools import product
from pathlib import Path

from agentdescent import Policies, Task, evolve
from compatibility.record import anonymous
from compatibility.workloads import DRIVERS

KINDS = list(product(("batch", "document"), DRIVERS))
TOPICS, KILL_AT = 20, 500


def chance(*key):
    return random.Random(repr(key)).random()


class Models:
    """A task needs its topic's lesson, and a trap breaks a tenth of all tasks."""

    def __init__(self, on_call):
        self._on_call, self._advised = on_call, Counter()

    def solve(self, text, task):
        self._on_call("solver", str(text), task.id)
        trapped = any(chance(trap, task.id) < 0.1 for trap in re.findall(r"Trap \S+", text))
        knows = f"Mind topic-{int(task.id) % TOPICS}," in text
        return (knows and not trapped) != (chance(str(text), task.id) < 0.04)

    def advise(self, text, failures):
        return self._lessons([rollout.task.id for rollout in failures])

    def reflect(self, prompt):
        lessons = self._lessons(re.findall(r"^Input: question (\d+)", prompt, re.MULTILINE))
        return "\n".join(f'<insert after="2">{lesson}</insert>' for lesson in lessons)

    def _lessons(self, ids):
        self._advised.update(ids)
        lessons = []
        for task in ids:
            name = f"{task}-{self._advised[task]}"
            trap = f" Trap {name}" * (chance("trap", name) < 0.2)
            sound = f"Mind topic-{int(task) % TOPICS}, says {name}.{trap}"
            lessons.append(sound if chance("sound", name) < 0.7 else f"Note {name}.")
        self._on_call("proposer", ids, lessons)
        return lessons


def reward(task, output):
    return output


def keywords(kind, driver, on_call):
    models, tasks = Models(on_call), [Task(str(n), f"question {n}") for n in range(100)]
    document = {"strategy": "document", "initial_state": "# Quiz\n\nAnswer.\n\nBe brief.\n"}
    return {
        "tasks": tasks[:80],
        "held_out": tasks[80:],
        "reward": reward,
        "run": models.solve,
        "policies": Policies(aggregator="credit"),
        "asynchronous": driver == "barrier-free",
        "max_calls": 800,
    } | (
        {"propose_batch": models.advise}
        if kind == "batch"
        else document | {"reflector": models.reflect}
    )


def run_until_killed(folder, kind, driver):
    """The proposer's calls are listed in `advice.json`."""
    calls, lock = [], threading.Lock()

    def on_call(*call):
        with lock:
            calls.append(call)
            if len(calls) == KILL_AT:
                advice = [call[1:] for call in calls if call[0] == "proposer"]
                (folder / "advice.json").write_text(json.dumps(advice))
                os.kill(os.getpid(), signal.SIGKILL)

    evolve(**keywords(kind, driver, on_call), run_dir=folder / "run")


def record(path):
    with tempfile.TemporaryDirectory() as root:
        for kind in KINDS:
            (folder := Path(root, "-".join(kind))).mkdir()
            context = multiprocessing.get_context("fork")
            process = context.Process(target=run_until_killed, args=(folder, *kind))
            process.start()
            process.join()
            assert process.exitcode == -signal.SIGKILL
        with tarfile.open(path, "w:xz") as archive:
            archive.add(root, ".", filter=anonymous)
