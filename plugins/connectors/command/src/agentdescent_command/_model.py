"""A command as a model, to reflect or to judge."""

from __future__ import annotations

from threading import Event
from typing import Any

from attrs import field, frozen

from agentdescent import BackendError, TransientError, UnusableReply
from agentdescent_command._command import Command
from agentdescent_command._workspace import Workspace

_QUOTED_TAIL = 1000


@frozen
class CommandModel(Command):
    """Runs `command`, an argument list, with a prompt on its standard input. It prints the reply.

    It runs in a fresh, empty directory, since a coding agent would read the test answers, and
    edit the files, that it found around it. With `workspace=False` it runs in `cwd`. A command
    that fails before it has ever replied stops the run; a later failure is tried again.
    """

    workspace: bool = field(default=True, kw_only=True)
    _has_replied: Event = field(factory=Event, init=False, eq=False, repr=False)

    @property
    def identity(self) -> dict[str, Any]:
        """What a resumed run must share with the first. It may be given more time."""
        return {"command": self.command}

    def __call__(self, prompt: str) -> str:
        workspace = Workspace() if self.workspace else None
        folder = workspace.path if workspace else None
        try:
            status, reply, log = self._run_with_reports(
                self._arguments(folder), prompt, workspace=folder
            )
        except UnusableReply as failure:
            if self._has_replied.is_set() or failure.cause != "timeout":
                raise
            # It may be waiting for a login or a key press, and would then do so every time.
            raise BackendError(f"{self.command[0]} has never replied ({failure})") from failure
        finally:
            if workspace:
                workspace.release()
        if status:  # Coding agents print some of their errors as a reply.
            kind = TransientError if self._has_replied.is_set() else BackendError
            raise kind(self._exit(status, log or reply[-_QUOTED_TAIL:]))
        self._has_replied.set()
        return reply
