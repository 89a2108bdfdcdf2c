"""The optimizer's prompts."""

import json
from collections.abc import Sequence

from agentdescent import Artifact
from agentdescent_portkit import constraints
from agentdescent_skillopt._document import EDIT_FORMAT, GUIDANCE, SKILL, Edit
from agentdescent_skillopt._memory import Memory

_FAILED = "The agent failed these tasks. Find the mistakes that recur, and edit them away."
_SOLVED = "The agent solved these tasks. Write down any good habit that the document lacks."


def opening(artifact: Artifact, memory: Memory) -> str:
    guidance = artifact.state.get(GUIDANCE)
    fixed = f"\nThis guidance follows it, and edits cannot reach it:\n{guidance}\n"
    return f"""\
You maintain the skill document that an agent reads before each task.

<document>
{artifact.state.get(SKILL, "")}
</document>
{fixed if guidance else ""}{memory}"""


def reflection(artifact: Artifact, memory: Memory, budget: int, failed: bool, shown: str) -> str:
    return f"""\
{opening(artifact, memory)}
{_FAILED if failed else _SOLVED}

{shown}

Propose at most {budget} edits. Each must help on other tasks of the kind, so quote no single \
task. {EDIT_FORMAT}{constraints(artifact)}

Reply with one JSON object: {{"patterns": ["what recurs"], "edits": [...]}}"""


def merging(
    artifact: Artifact, memory: Memory, failed: Sequence[Edit], solved: Sequence[Edit]
) -> str:
    return f"""\
{opening(artifact, memory)}
Edits proposed from failures:
{_listed(failed)}

Edits proposed from successes:
{_listed(solved)}

Merge them into one list, the most useful first, with no repeats. Where two disagree, the edit \
from failures wins. {EDIT_FORMAT}{constraints(artifact)}

Reply with one JSON object: {{"edits": [...]}}"""


def ranking(artifact: Artifact, memory: Memory, edits: Sequence[Edit], budget: int) -> str:
    return f"""\
{opening(artifact, memory)}
Only {budget} of these edits may be applied:
{_listed(edits)}

Rank them by how many tasks each would help. Reply with one JSON object that gives their \
numbers, the best first: {{"ranking": [...]}}"""


def comparison(before: Artifact, after: Artifact, memory: Memory, request: str, shown: str) -> str:
    return f"""\
{opening(after, memory)}
An epoch ago the agent read this instead:
<earlier>
{before.render()}
</earlier>

Below is how it does now on some tasks. Each one's feedback ends with its reward an epoch ago.

{shown}

{request}"""


def guidance_request(artifact: Artifact) -> str:
    return (
        "Write a few lines of guidance for the agent, to replace any that it has: keep what "
        "improved, undo what got worse, and address what still fails."
        f"{constraints(artifact)}\nReply with the guidance alone."
    )


NOTES_REQUEST = (
    "Rewrite your own notes, which the agent never sees: which kinds of edit have helped it, and "
    "which have not?\nReply with the notes alone."
)


def _listed(edits: Sequence[Edit]) -> str:
    lines = [f"{n}. {json.dumps(edit, ensure_ascii=False)}" for n, edit in enumerate(edits, 1)]
    return "\n".join(lines) or "none"
