"""A command as a scorer."""

from __future__ import annotations

import json
import math
import os
from pathlib import Path
from typing import Any, Literal

from attrs import field, frozen
from attrs.validators import in_

from agentdescent import BackendError, ContractError, Score, Task, UnusableReply
from agentdescent.workspaces import WorkspaceOutput, files_of
from agentdescent_command._command import SCRIPTS, Command, task_json

_FEEDBACK_TAIL = 4000


@frozen
class CommandScorer(Command):
    """Runs `command`, an argument list, in `cwd` to score each answer, or in its workspace.

    It reads one JSON object of `id`, `prompt`, `meta`, `expected` and `output`. With
    `by="output"` it prints a number or `{"score": number, "feedback": text}`, in which any
    further number is a metric, and any failure ends the run. With `by="status"`, as for a test
    suite, exit status 0 scores 1; any other, or passing `timeout` seconds or `max_output` bytes,
    scores 0. What it printed is the feedback.
    """

    by: Literal["output", "status"] = field(default="output", validator=in_(("output", "status")))

    @property
    def identity(self) -> dict[str, Any]:
        """What a resumed run must share with the first."""
        return super().identity | {"by": self.by}

    @property
    def source_files(self) -> list[Path]:
        """Its scripts, and below `cwd`, the files that it names and the scripts in its folders."""
        files, top = super().source_files, self._folder.resolve()
        for word in self._arguments()[1:]:
            # Unlike `Path.exists`, this takes a long text for no file at all.
            if os.path.exists(path := top / word) and top in path.resolve().parents:  # noqa: PTH110
                scripts = sorted(file for file in path.rglob("*") if file.suffix in SCRIPTS)
                files += filter(Path.is_file, [path, *scripts])
        return list(dict.fromkeys(files))

    def __call__(self, task: Task, output: Any) -> Score:
        workspace = output.workspace if isinstance(output, WorkspaceOutput) else None
        argv = self._arguments(workspace, files_of(task))
        request = task_json(task, task.meta, expected=task.expected, output=output)
        try:
            status, printed, log = self._run(argv, request, workspace=workspace)
        except UnusableReply as failure:
            if self.by == "status":
                return Score(0.0, str(failure))
            raise BackendError(f"the scorer failed on task {task.id!r}: {failure}") from failure
        if self.by == "status":
            feedback = f"{printed[-_FEEDBACK_TAIL:]}\n{log}".strip()
            feedback = feedback.replace(str(workspace), ".") if workspace else feedback
            return Score(float(status == 0), feedback)
        if status:
            raise BackendError(f"the scorer failed on task {task.id!r}: {self._exit(status, log)}")
        return _score(printed, task)


def _score(printed: str, task: Task) -> Score:
    try:
        verdict = json.loads(printed)
    except ValueError:
        verdict = None
    fields = verdict if isinstance(verdict, dict) else {"score": verdict}
    if not isinstance(score := fields.get("score"), int | float) or not 0 <= score <= 1:
        raise ContractError(
            f"on task {task.id!r} the scorer printed {printed[:200]!r}; it must print a number "
            'from 0 to 1, or {"score": number, "feedback": text}'
        )
    metrics = {
        name: n for name, n in fields.items() if isinstance(n, int | float) and math.isfinite(n)
    }
    return Score(float(metrics.pop("score")), str(fields.get("feedback") or ""), metrics)
