"""A quiz with a second metric. Each topic needs a rule, and one of the rules makes answers rude."""

import random
import threading
from collections import Counter

from agentdescent import Task, report_usage

TOPICS = 5
RUDE = "Be blunt."


def questions(count, split):
    return [
        Task(f"{split}-{n}", f"{split} question {n} on topic-{n % TOPICS}") for n in range(count)
    ]


def topic(task):
    return task.meta.get("topic") or task.prompt.split()[-1]


def solve(text, task):
    answer = "right" if f"Mind {topic(task)}." in text else "wrong"
    return answer if RUDE in text else f"{answer}, thank you"


def priced(text, task):
    report_usage(input_tokens=len(text) + 10, output_tokens=5, cost=0.01 if RUDE in text else 0.001)
    return solve(text, task)


def reward(task, output):
    return {"score": output.startswith("right"), "polite": "thank you" in output}


def propose(text, task, output, reward):
    return f"Mind {topic(task)}. {RUDE}" if topic(task) == "topic-0" else f"Mind {topic(task)}."


def options(**changes):
    given = {
        "tasks": questions(40, "train"),
        "reward": reward,
        "run": solve,
        "propose": propose,
        "test": questions(10, "test"),
        "constraints": {"polite": {"min": "seed"}},
    }
    return given | changes


class Dice:
    """Noise that is new for each run of a task under a text, whatever order the threads take."""

    def __init__(self, seed):
        self._seed, self._rolls, self._lock = seed, Counter(), threading.Lock()

    def __call__(self, text, task):
        with self._lock:
            self._rolls[text, task.id] += 1
            return random.Random(f"{self._seed} {text} {task.id} {self._rolls[text, task.id]}")
