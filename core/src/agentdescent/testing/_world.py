"""A job small enough to run in every check.

Each task is on one topic. An artifact solves it if its text says `know` that topic, and does not
say `forget` it.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from statistics import fmean
from typing import Any

from agentdescent._contracts.artifact import Artifact
from agentdescent._contracts.encoding import digest
from agentdescent._contracts.results import EvolutionResult, Plan
from agentdescent._contracts.tasks import Task
from agentdescent._engine.api import evolve, plan
from agentdescent._strategies.plain import AppendRules

TOPICS = ("billing", "login", "shipping", "refunds")
SEED_STATE = {"billing": "know billing"}
HELD_OUT = "unseen"
USELESS_TEXTS = ("", "{[```", "Désolé, 我不知道.\n\n")

_QUESTION = re.compile(rf"question on ({'|'.join(TOPICS)})")


def make_tasks(n: int = 16, prefix: str = "task") -> list[Task]:
    """Tasks on `billing`, `login`, `shipping` and `refunds` in turn.

    An artifact from `make_artifact` solves one if a value of its state says `know TOPIC`, and none
    says `forget TOPIC`.
    """
    topics = [TOPICS[i % len(TOPICS)] for i in range(n)]
    return [
        Task(f"{prefix}-{i}", f"{prefix}-{i} is a question on {topic}", expected=topic)
        for i, topic in enumerate(topics)
    ]


def solve(rendered: str, task: Task) -> str:
    topic = _topic(task.prompt)
    return topic if f"know {topic}" in rendered and f"forget {topic}" not in rendered else "unsure"


def reward(task: Task, output: Any) -> float:
    return float(output == task.expected)


def mean_reward(artifact: Artifact, tasks: Sequence[Task]) -> float:
    return fmean([reward(task, solve(artifact.render(), task)) for task in tasks] or [0])


def helpful(prompt: str) -> str:
    """Advice on the first question in a prompt."""
    return f"know {_topic(prompt)}"


def endless(prompt: str) -> str:
    """Good advice that never covers `refunds` and never repeats, so a search does not end."""
    return f"{helpful(prompt).replace('refunds', 'nothing')} (note {digest(prompt)[:6]})"


def harmful(prompt: str) -> str:
    """Advice that loses what the seed knows, and gains nothing."""
    return f"forget billing when asked about {_topic(prompt)}"


def merger(prompt: str) -> str:
    """A model that merges every piece of advice that it is shown."""
    return ", and ".join(dict.fromkeys(re.findall(r"(?:know|forget) \w+", prompt))) + "."


def small_run(**options: Any) -> EvolutionResult:
    """A real run of a few rounds. `options` say who proposes, and under which policies."""
    return evolve(make_tasks(16, "train"), reward, **(_usual_options() | options))


def small_plan(**options: Any) -> Plan:
    """The plan of the same run, which builds its parts and makes no call."""
    return plan(make_tasks(16, "train"), reward, **(_usual_options() | options))


def _usual_options() -> dict[str, Any]:
    return {
        "held_out": make_tasks(16, HELD_OUT),
        "run": solve,
        "strategy": AppendRules(),
        "initial_state": SEED_STATE,
        "rounds": 6,
        "max_calls": 600,
    }


def _topic(text: str) -> str:
    match = _QUESTION.search(text)
    return match[1] if match else "nothing"
