"""What a Gödel Agent evolves: a solver, and the improver that writes the next version of both."""

from agentdescent_sandbox import Program

_SEED = '''\
"""An agent. `llm(prompt, temperature=None)` asks a model, and only the standard library is here."""


def solve(task, llm):
    """Return the answer to a task, which is text."""
    return llm(task).strip()


def improve(source, report, llm):
    """Return the next version of this module, given a report on how it did."""
    fence = "`" * 3
    reply = llm(
        f"This module is you.\\n{fence}python\\n{source}{fence}\\n\\n{report}\\n\\n"
        "Rewrite solve, so that it does better on tasks like these, or improve, so that it makes "
        "better changes. Keep both signatures. Reply with the whole module in a fenced block."
    )
    return reply[reply.find(fence) : reply.rfind(fence) + 3] if fence in reply else reply
'''


class GodelAgent(Program):
    """A module with `solve(task, llm)` and `improve(source, report, llm)`, run in a sandbox."""

    functions = {"solve": ("task", "llm"), "improve": ("source", "report", "llm")}  # noqa: RUF012
    source = _SEED
