"""Two calls: one decides on a change to the library, and one writes the skill."""

from collections.abc import Sequence
from functools import partial

from attrs import frozen

from agentdescent import Artifact, Rollout, Run, unfence
from agentdescent_evoskill._rotation import category_of
from agentdescent_evoskill._strategy import NAME, skill_names
from agentdescent_portkit import constraints, edited, read_json

FAILURES_SHOWN = (None, 3, 2, 1)


@frozen
class Change:
    action: str
    skill: str
    proposal: str
    justification: str


@frozen
class Attempt:
    """A change, and what the held-out tasks made of it."""

    change: Change
    score: float
    gain: float
    outcome: str

    def __str__(self) -> str:
        change = self.change
        return (
            f"- {self.outcome}, score {self.score:.3f} ({self.gain:+.3f} on its parent): "
            f"{change.action} {change.skill}. {change.proposal} Reason: {change.justification}"
        )


async def decide(
    run: Run, parent: Artifact, failures: Sequence[Rollout], history: Sequence[Attempt], key: str
) -> Change | None:
    """Ask for one change. Each unusable reply is asked again with fewer failures."""
    for most in FAILURES_SHOWN:
        shown = failures[:most]
        categories = [category_of(failure.task, key) for failure in shown]
        reply = await run.reflect(partial(_decision_prompt, parent, history, categories), shown)
        if change := _read_change(run, parent, reply):
            return change
    return None


async def write(run: Run, parent: Artifact, change: Change) -> Artifact | None:
    """The library with the skill written as the change asks."""
    reply = await run.ask(_writing_prompt(parent, change))
    return None if reply is None else edited(run, parent, f"{change.skill}\n{unfence(reply)}")


def _read_change(run: Run, parent: Artifact, reply: str | None) -> Change | None:
    found = read_json(run, reply, action=str, skill=str, proposal=str, justification=str)
    if found is None:
        return None
    action, skill = found["action"].strip().lower(), found["skill"].strip()
    if action not in ("create", "edit"):
        run.count("unknown-action", f"{action[:60]!r} is neither create nor edit")
    elif not NAME.fullmatch(skill) or (action == "edit" and skill not in parent.state):
        run.count("unknown-skill", f"cannot {action} a skill named {skill[:60]!r}")
    else:
        return Change(action, skill, found["proposal"], found["justification"])
    return None


def _decision_prompt(
    parent: Artifact, history: Sequence[Attempt], categories: Sequence[str], failures: str
) -> str:
    attempts = "\n".join(map(str, history))
    return f"""\
An agent has a library of skills: short documents that it reads before each task.

Its skills now: {", ".join(skill_names(parent.state)) or "none"}

Changes tried so far:
{attempts or "none"}

It has just failed these tasks. Their categories, in order: {", ".join(categories)}

{failures}

Find what the failures have in common, and propose one change that would help on other tasks of \
the kind: create a skill, or edit one that exists. If a discarded change was similar, say in your \
justification why yours will do better.

Reply with one JSON object:
{{"action": "create or edit", "skill": "short-name", "proposal": "what the skill must teach", \
"justification": "why it will help"}}"""


def _writing_prompt(parent: Artifact, change: Change) -> str:
    present = parent.state.get(change.skill)
    start = f"Revise this, its present text:\n<skill>\n{present}\n</skill>\n" if present else ""
    return f"""\
Write the skill "{change.skill}", a Markdown document that an agent will read before each task.

It must teach: {change.proposal}
The reason: {change.justification}
{start}
Say when the skill applies and what to do. Keep it general and brief.{constraints(parent)}

Reply with the whole document, and nothing else."""
