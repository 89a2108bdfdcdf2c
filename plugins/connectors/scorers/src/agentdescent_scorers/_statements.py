"""What a judge needs for a skill's case: its statements, and the files in its workspace."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from agentdescent import Score, Task, UnusableReply
from agentdescent.workspaces import WorkspaceOutput, files_of

ALL_HOLD = (
    "Each of the case's statements holds. Check each one on its own, against the answer and the "
    "files. The answer's claim to have done something is no proof that it did."
)
ASK_FOR_EACH = (
    'Also give it "holds", a list with true or false for each statement, in their order. '
    'Put it between "reason" and "score".'
)
_WRITTEN_CHARS, _GIVEN_CHARS = 30_000, 10_000


def statements_of(task: Task) -> list[str]:
    """The statements of a task that expects `{"assertions": [...]}`."""
    listed = task.expected.get("assertions") if isinstance(task.expected, Mapping) else None
    return list(map(str, listed)) if isinstance(listed, list | tuple) else []


def standard_of(task: Task) -> dict[str, Any]:
    described = task.expected.get("expected_output")
    return ({"reference": described} if described else {}) | {"statements": statements_of(task)}


def files_in(task: Task, output: Any) -> dict[str, Any]:
    """What the solver left in its workspace, if it had one."""
    if not isinstance(output, WorkspaceOutput):
        return {}
    untouched = sorted(files_of(task).keys() - {*output.written, *output.deleted})
    others = {"files_given": output.read(untouched, _GIVEN_CHARS), "files_deleted": output.deleted}
    written = {"files_written": output.read(output.written, _WRITTEN_CHARS)}
    return {name: files for name, files in others.items() if files} | written


def share_that_hold(statements: Sequence[str], holds: Any, reason: str) -> Score:
    is_complete = isinstance(holds, list) and len(holds) == len(statements)
    if not is_complete or not all(isinstance(verdict, bool) for verdict in holds):
        raise UnusableReply("unreadable", f"{holds!r:.200} is not {len(statements)} verdicts")
    unmet = [f"Not met: {text}" for text, met in zip(statements, holds, strict=True) if not met]
    return Score(sum(holds) / len(holds), "\n".join(filter(None, [*unmet, reason])))
