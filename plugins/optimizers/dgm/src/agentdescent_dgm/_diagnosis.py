"""Chooses what to work on, and has a model write it up as an issue."""

import random
from collections.abc import Sequence

from agentdescent import Rollout, Run
from agentdescent_portkit import read_json

_FOCUS_CHANCE, _OFTEN_EMPTY = 0.25, 0.1
_EMPTY = "The agent too often gives no answer at all. Find a way for it always to give one."
_VARIANCE = (
    "The agent's answers vary from one attempt to the next. Find a way for it to make use of "
    "several attempts and settle on the best."
)
_OVERFLOW = "The agent's requests outgrow the model's context. Find a way to keep them within it."
_UNSOLVED = "The agent failed the task above. Find the missing ability that the failure points to."

_PROMPT = """\
You are reviewing an agent that is written in Python.

<source>
{source}
</source>

{shown}

{focus}
Choose one improvement that would help on many tasks, and not on these alone. Write it up as an \
issue that a programmer who has only the source could carry out. Reply with one JSON object: \
{{"analysis": "what went wrong", "issue": "what to change, and how"}}"""


def is_empty(rollout: Rollout) -> bool:
    return not str(rollout.output).strip()


def choose_focus(
    rollouts: Sequence[Rollout], unsolved: Sequence[Rollout], rng: random.Random
) -> tuple[str, list[Rollout]] | None:
    """A topic and the training rollouts that show it."""
    empty = list(filter(is_empty, rollouts))
    overflowed = [rollout for rollout in rollouts if rollout.problem == "context-overflow"]
    if len(empty) >= _OFTEN_EMPTY * len(rollouts) and rng.random() < _FOCUS_CHANCE:
        return _EMPTY, empty[:1]
    if rng.random() < _FOCUS_CHANCE:
        return _VARIANCE, []
    if overflowed and rng.random() < _FOCUS_CHANCE:
        return _OVERFLOW, overflowed[:1]
    return (_UNSOLVED, [rng.choice(unsolved)]) if unsolved else None


async def write_issue(run: Run, source: str, focus: str, shown: list[Rollout]) -> str | None:
    reply = await run.reflect(
        lambda text: _PROMPT.format(source=source, shown=text, focus=focus), shown
    )
    found = read_json(run, reply, issue=str)
    return found["issue"] if found else None
