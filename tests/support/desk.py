"""A help desk whose report has a little of everything, and a browser to read it in."""

import shutil
from contextlib import contextmanager

import pytest

from agentdescent import Policies, Score, Task, report_trace
from agentdescent_document import Document
from support import chats

MARKUP = "</script><script>document.title = 'ran'</script><img src=x>"
SEED = f"# Desk\r\n\r\n\tRoute it \u202bשלום\u202c \u200fمرحبا 😀 {MARKUP} \x1b.\r\n"  # noqa: RUF001
# Drawing through an emulated GPU would cost CPU for nothing.
_FLAGS = ["--disable-gpu", "--disable-software-rasterizer", "--disable-smooth-scrolling"]
QUEUES = ["billing", "login", "shipping"]
LONG = "It is long. " * 90 + "The very end."


def tickets(count, split):
    """The seed solves topic 4. A rule solves each other topic, but none is written for topic 5."""
    return [
        Task(f"{split}-{n}", f"{split} ticket {n} on topic-{n % 6}", expected=QUEUES[n % 3])
        for n in range(count)
    ]


def fragile(split):
    """The seed solves it, and the rule for topic 0 breaks it."""
    return Task(
        f"{split}-fragile",
        f"A fragile {split} parcel {MARKUP} {LONG} topic-4",
        {"customer": "Zoë"},
        "login",
        history=chats.OPENAI,
        images=[chats.PNG, "https://example.com/parcel.png"],
        tools=[chats.OPENAI_TOOL],
    )


def solve(text, task):
    topic = task.prompt.split()[-1]
    if "fragile" in task.id:
        report_trace({"role": "tool", "text": MARKUP}, {"error": "no such city"}, f"Step. {LONG}")
    known = topic == "topic-4" or f"Mind {topic}." in text
    broken = "fragile" in task.id and "Mind topic-0." in text
    return task.expected if known and not broken else QUEUES[QUEUES.index(task.expected) - 1]


def reward(task, output):
    right = output == task.expected
    return Score(
        right, "" if right else f"It belongs in {task.expected}.", {"letters": len(output)}
    )


def propose(text, task, output, reward):
    topic = task.prompt.split()[-1]
    return None if topic in ("topic-4", "topic-5") else f"Mind {topic}."


def options(optimizer="credit", **changes):
    return {
        "tasks": tickets(30, "train") + [fragile("train")] * (optimizer == "credit"),
        "held_out": tickets(18, "held") + [fragile("held")] * (optimizer != "credit"),
        "test": [*tickets(36, "test"), fragile("test")],
        "reward": reward,
        "run": solve,
        "propose": propose,
        "strategy": Document(),
        "initial_state": Document().parse(SEED),
        "policies": Policies(aggregator=optimizer),
        "max_calls": 600,
        "asynchronous": False,
    } | changes


@contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    if not (program := shutil.which("chromium")):
        pytest.skip("chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=_FLAGS)
