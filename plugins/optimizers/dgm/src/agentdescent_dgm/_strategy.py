"""What DGM evolves: an agent that answers tasks and carries out issues on its own source."""

from agentdescent_sandbox import Program

_SEED = '''\
"""An agent. `llm(prompt, temperature=None)` asks a model, and only the standard library is here."""

FENCE = "`" * 3


def solve(task, llm):
    """Return the answer to a task, which is text."""
    return llm(task).strip()


def implement(issue, source, llm):
    """Return this module's source, changed as the issue asks."""
    reply = llm(
        f"Here is a Python module.\\n{FENCE}python\\n{source}{FENCE}\\n\\n"
        f"Make the change that this issue asks for.\\n{issue}\\n\\n"
        "Keep the signatures of solve and implement. Reply with the whole module in a fenced block."
    )
    return reply[reply.find(FENCE) : reply.rfind(FENCE) + 3] if FENCE in reply else reply
'''


class SelfEditingAgent(Program):
    """A module with `solve(task, llm)` and `implement(issue, source, llm)`, run in a sandbox."""

    functions = {"solve": ("task", "llm"), "implement": ("issue", "source", "llm")}  # noqa: RUF012
    source = _SEED
