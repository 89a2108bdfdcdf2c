"""The programs behind the stored runs of each release.

A stored run knows its callables by their qualified names, and its tasks by their content. So
nothing here may be renamed or changed; add a new workload instead.
"""

import re

from agentdescent import Policies, Task

OPTIMIZERS = ("pipeline", "credit", "gepa")
DRIVERS = ("rounds", "barrier-free")
TOPICS = 12

CONFIG = """\
[data]
path = "quiz.csv"
input = "question"
expected = "answer"

[artifact]
file = "prompt.md"

[model]
name = "solver"
base_url = "{url}"
max_tokens = 50
input_price = 1
output_price = 2

[reflector]
name = "writer"
base_url = "{url}"
max_tokens = 500
input_price = 1
output_price = 2

[run]
max_calls = 400
"""


def questions(count, split):
    return [
        Task(f"{split}-{i}", f"{split} question {i} on topic-{i % TOPICS}", expected="right")
        for i in range(count)
    ]


def answer(text, question):
    return "right" if f"Mind {question.split()[-1]}." in text else "wrong"


def lesson(prompt):
    topics = re.findall(r"question \d+ on (topic-\d+)", prompt)
    return " ".join(f"Mind {topic}." for topic in dict.fromkeys(topics))


def reward(task, output):
    return output == task.expected


class Models:
    """A solver and a reflector. `on_call(role, *what)` hears of each call as it begins."""

    def __init__(self, on_call, rewrites):
        self._on_call, self._rewrites = on_call, rewrites

    def solve(self, rendered, task):
        self._on_call("solver", str(rendered), task.id)
        return answer(rendered, task.prompt)

    def reflect(self, prompt):
        self._on_call("reflector")
        if not self._rewrites:
            return lesson(prompt)
        known = dict.fromkeys(re.findall(r"Mind topic-\d+\.", f"{prompt} {lesson(prompt)}"))
        return f"```\n{' '.join(known)}\n```"


def keywords(optimizer, driver, on_call):
    """The arguments of `evolve()`. One slot lets a kill fall between two calls."""
    models = Models(on_call, rewrites=optimizer == "gepa")
    return {
        "tasks": questions(36, "train"),
        "held_out": questions(12, "held-out"),
        "test": questions(12, "test"),
        "reward": reward,
        "run": models.solve,
        "reflector": models.reflect,
        "initial_state": "Answer the question.",
        "policies": Policies(aggregator=optimizer),
        "asynchronous": driver == "barrier-free",
        "max_calls": 240,
        "max_concurrency": 1,
        "metadata": {"owner": "tests"},
    }


def write_project(folder, url):
    """A project for the command line, and the path of its config."""
    rows = [f"{task.prompt},{task.expected}\n" for task in questions(60, "a")]
    (folder / "quiz.csv").write_text("".join(["question,answer\n", *rows]), encoding="utf-8")
    (folder / "prompt.md").write_text("# Quiz\n\nAnswer the question.\n", encoding="utf-8")
    (folder / "quiz.toml").write_text(CONFIG.format(url=url), encoding="utf-8")
    return folder / "quiz.toml"


def serve(request):
    """The replies of the project's model server."""
    if request.body["model"] == "writer":
        return lesson(request.prompt)
    return answer(request.text, request.prompt)
