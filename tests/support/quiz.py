"""A quiz for testing the engine: a question is answered once the artifact names its topic."""

import threading

from agentdescent import Task

TOPICS = 6


def questions(count, split="train"):
    return [
        Task(f"{split}-{i}", f"{split} question {i} on topic-{i % TOPICS}", expected="right")
        for i in range(count)
    ]


def topic(task):
    return task.prompt.split()[-1]


def solve(rendered, task):
    return "right" if topic(task) in rendered else "wrong"


def solve_from_state(rendered, task):
    return solve(" ".join(rendered.state.values()), task)


def reward(task, output):
    return output == task.expected


def propose(rendered, task, output, reward):
    return f"Mind {topic(task)}."


def options(**changes):
    """The keywords of a small run that learns every topic. `None` removes one."""
    given = {
        "tasks": questions(24),
        "held_out": questions(12, "held-out"),
        "reward": reward,
        "run": solve,
        "propose": propose,
    }
    return {name: value for name, value in (given | changes).items() if value is not None}


class Counted:
    """Wraps a callable, and keeps its calls and the most that were ever in flight."""

    def __init__(self, function, before=lambda count: None):
        self.calls = []
        self.most_at_once = 0
        self._function, self._before = function, before
        self._in_flight = 0
        self._lock = threading.Lock()

    def __call__(self, *arguments):
        with self._lock:
            self.calls.append(arguments)
            count = len(self.calls)
            self._in_flight += 1
            self.most_at_once = max(self.most_at_once, self._in_flight)
        try:
            self._before(count)
            return self._function(*arguments)
        finally:
            with self._lock:
                self._in_flight -= 1
