"""The base of strategies whose artifact is a Python module that the run executes."""

from __future__ import annotations

import ast
import inspect
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar, cast

from agentdescent import (
    Artifact,
    BaseStrategy,
    ProposalRefused,
    Rendered,
    Rollout,
    Run,
    Task,
    UnusableReply,
    unfence,
)
from agentdescent.abilities import HasIdentity, SupportsChat, supports
from agentdescent_sandbox._sandbox import Sandbox
from agentdescent_sandbox._solver import SandboxSolver, sandbox_of

_FILE = "agent.py"
_FAULTS = ("crash", "timeout", "memory", "output-limit", "call-limit")


class Program(BaseStrategy):
    """One module, which must define `functions` with their parameters.

    A subclass sets `functions` and `source`. The first function answers a task, and its `llm` is
    the run's model, or else the run's solver under an empty artifact.

    Args:
        sandbox: A `Sandbox`, or a table of its options.
        max_chars: A cap on the source.
    """

    kind = "code"
    instructions = "Reply with the whole new module, in one fenced block."
    functions: ClassVar[Mapping[str, Sequence[str]]]
    source: ClassVar[str]

    def __init__(
        self, sandbox: Sandbox | Mapping[str, Any] | None = None, max_chars: int | None = None
    ) -> None:
        self.sandbox, self.max_chars = sandbox_of(sandbox), max_chars

    def initial(self) -> dict[str, str]:
        return self.parse(self.source)

    def parse(self, text: str) -> dict[str, str]:
        return {_FILE: text}

    def render(self, state: Mapping[str, str]) -> str:
        return state.get(_FILE, "")

    def edits(self, state: Mapping[str, str], proposal: str) -> dict[str, str | None]:
        source = unfence(proposal).strip()
        return {} if source == self.render(state).strip() else {_FILE: f"{source}\n"}

    def validate(self, state: Mapping[str, str]) -> None:
        """Refuse source that does not compile or loses a signature. Nothing is executed."""
        try:
            with warnings.catch_warnings(action="ignore"):
                tree = ast.parse(self.render(state), _FILE)
                compile(tree, _FILE, "exec", dont_inherit=True)
        except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
            raise ProposalRefused("syntax-error", f"it does not compile: {error}") from error
        defined = {
            node.name: [argument.arg for argument in node.args.args]
            for node in tree.body
            if isinstance(node, ast.FunctionDef)
        }
        for name, parameters in self.functions.items():
            if defined.get(name) != list(parameters):
                signature = f"{name}({', '.join(parameters)})"
                raise ProposalRefused("lost-signature", f"it must define {signature}")

    def solver(self, run: Callable[..., Any]) -> SandboxSolver:
        owner: Any = run.__self__ if inspect.ismethod(run) else None
        is_model = callable(owner) and supports(owner, SupportsChat)
        model = owner if is_model else _SolverAsModel(run)
        return SandboxSolver(f"agent:{next(iter(self.functions))}", model, self.sandbox)


class _SolverAsModel:
    def __init__(self, run: Callable[..., Any]) -> None:
        self._run = run
        name = getattr(run, "__qualname__", None)
        self.identity = run.identity if supports(run, HasIdentity) else name

    def __call__(self, prompt: str) -> Any:
        return self._run(Rendered(""), Task("llm", prompt))


def crashed(outcome: Rollout | str) -> bool:
    """Whether a rollout, or a cause, shows a fault of the program and not of its model."""
    return (outcome if isinstance(outcome, str) else outcome.problem) in _FAULTS


async def rewritten(
    run: Run, artifact: Artifact, function: str, arguments: Sequence[Any]
) -> str | UnusableReply:
    """Have one of a program's functions write new source, and return that or the failure.

    The function's `llm` is the reflector. The artifact's strategy must be a `Program`. A failure
    is counted in the run's `problems`.
    """
    sandbox = cast(Program, artifact.strategy).sandbox

    def write(reflector: Callable[[str], Any]) -> str:
        source = sandbox.call(artifact.state, f"agent:{function}", arguments, reflector)
        if not isinstance(source, str):
            raise UnusableReply("crash", f"{function}() must return source code, as text")
        return source

    try:
        return str(await run.call(write, repr((artifact.fingerprint, function, arguments))))
    except UnusableReply as failure:
        return failure
