"""The challenger's first instruction, and the three prompts."""

from collections.abc import Sequence

from agentdescent import Artifact, Task
from agentdescent_portkit import constraints
from agentdescent_rzero._votes import Vote, challenger_rewards

CHALLENGER = (
    "Write questions that are hard but fair. Each must stand alone and have one short, checkable "
    "answer. Vary the subject and the wording."
)
EXAMPLE_CHARS = 2000
_FENCED = "Put the complete new instruction in one block fenced by ```."


def questions(challenger: str, examples: Sequence[Task], count: int) -> str:
    shown = "\n".join(f"<example>\n{t.prompt[:EXAMPLE_CHARS]}\n</example>" for t in examples)
    return f"""\
You set questions for a solver. {challenger}

The solver's usual inputs look like these. Keep to their kind and form, and copy none.
{shown}

Reply with one JSON object that holds {count} new ones, without answers: {{"questions": ["..."]}}"""


def new_challenger(challenger: str, votes: Sequence[Vote]) -> str:
    scored = "\n".join(
        f"- agreement {vote.agreement:.2f}, reward {reward:.2f}: {vote.task.prompt}"
        for vote, reward in zip(votes, challenger_rewards(votes), strict=True)
    )
    return f"""\
A challenger sets questions for a solver, under this instruction:

<challenger>
{challenger}
</challenger>

The solver answered each question several times. A question earns most when half of the answers \
agree, and nothing when all do. Questions that resemble each other earn less.

{scored}

Rewrite the challenger's instruction, so that its next questions earn more. {_FENCED}"""


def new_solver(artifact: Artifact, shown: str) -> str:
    return f"""\
A solver works under this instruction:

<instruction>
{artifact.render()}
</instruction>

On each task below its answers varied. You see one that differed from its usual answer, which is \
given as the expected one and may itself be wrong.

{shown}

Rewrite the instruction, so that the solver reasons its way to the right answer every time on \
tasks of this kind. Quote none of them.{constraints(artifact)}

{_FENCED}"""
