"""The reflection prompt."""

from agentdescent import Artifact
from agentdescent_portkit import constraints


def reflection(artifact: Artifact, name: str, rollouts: str) -> str:
    part = f' It is the part of a larger system named "{name}".' if len(artifact.state) > 1 else ""
    return f"""\
An assistant works under the instruction below.{part}

<instruction>
{artifact.state.get(name, "")}
</instruction>

These are some tasks that it was given, with its answers and the feedback on them.

{rollouts}

Write an instruction to replace the present one. The assistant will see only that instruction and \
a new task, so it must stand alone:
- say what the tasks are, and what form an input and a good answer take;
- state the facts about the domain that the feedback reveals;
- describe any approach that worked here and would work on other tasks;
- keep whatever is still right in the present instruction.{constraints(artifact)}

Put the complete new instruction in one block fenced by ```."""
