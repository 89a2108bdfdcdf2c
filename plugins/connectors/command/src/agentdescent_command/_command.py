"""What a command does in the same way as a solver, a scorer or a model."""

from __future__ import annotations

import json
import os
import shutil
import tempfile
from collections.abc import Container, Mapping, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from attrs import field, frozen
from attrs.validators import gt

from agentdescent import BackendError, ConfigError, Rendered, Task, TransientError, UnusableReply
from agentdescent.workspaces import files_of
from agentdescent_command._child import Child
from agentdescent_command._reports import VARIABLE, read_reports

TRY_AGAIN = 75  # EX_TEMPFAIL
CANNOT_GO_ON = 78  # EX_CONFIG
_CONFIG_DIR = "{config_dir}"
SCRIPTS = (".py", ".sh", ".bash", ".js", ".mjs", ".cjs", ".ts", ".rb", ".pl", ".php", ".jar")


def _argument_list(command: Sequence[str]) -> tuple[str, ...]:
    words = command if isinstance(command, list | tuple) else ()
    if not words or not all(isinstance(word, str | os.PathLike) for word in words):
        raise ConfigError(
            f'command must be a list of arguments, such as ["node", "agent.js"], not {command!r}'
        )
    return tuple(map(os.fspath, words))


@frozen
class Command:
    command: Sequence[str] = field(converter=_argument_list)
    cwd: str | os.PathLike[str] | None = None
    timeout: float = field(default=300, validator=gt(0))
    max_output: int = field(default=10_000_000, validator=gt(0))

    def __attrs_post_init__(self) -> None:
        folder, program = self._folder, self._arguments()[0]
        if not folder.is_dir():
            raise ConfigError(f"cwd {folder} is not a directory")
        if self._runs_what_was_written:
            return
        if not shutil.which(folder / program if "/" in program else program):
            where = f"from {folder}" if "/" in program else "on PATH"
            raise ConfigError(f"the command {program!r} is missing or not executable {where}")

    @property
    def identity(self) -> dict[str, Any]:
        """What a resumed run must share with the first."""
        return {"command": self.command, "timeout": self.timeout, "max_output": self.max_output}

    @property
    def source_files(self) -> list[Path]:
        """The user's scripts that the command names."""
        scripts = map(self._script, range(len(self.command)), self._arguments())
        return [path for path in scripts if path and _is_own(path, self._folder)]

    @property
    def _folder(self) -> Path:
        return Path(self.cwd or ".").absolute()

    @property
    def _runs_what_was_written(self) -> bool:
        return "{artifact}" in self.command[0] or "{workspace}" in self.command[0]

    def _arguments(self, workspace: Path | None = None, own: Container[str] = ()) -> list[str]:
        """In a workspace, a script that lies in `cwd` is named in full, unless it is `own`."""
        # Elsewhere it counts only at the start, since inline code may have such a variable.
        words = [
            word.replace(_CONFIG_DIR, str(self._folder))
            if workspace or word.startswith(_CONFIG_DIR)
            else word
            for word in self.command
        ]
        for index, word in enumerate(words if workspace else ()):
            script = None if index and os.path.normpath(word) in own else self._script(index, word)
            words[index] = str(script or word.replace("{workspace}", str(workspace)))
        return words

    def _script(self, index: int, word: str) -> Path | None:
        may_be = word.endswith(SCRIPTS) if index else "/" in word
        # Unlike `Path.is_file`, this takes a long text for no file at all.
        return self._folder / word if may_be and os.path.isfile(self._folder / word) else None  # noqa: PTH113

    def _run(
        self,
        argv: Sequence[str],
        data: str,
        env: Mapping[str, str] | None = None,
        workspace: Path | None = None,
    ) -> tuple[int, str, str]:
        """The exit status, the output and the log."""
        if workspace:  # Some programs trust PWD over the real directory.
            env = {**(os.environ if env is None else env), "PWD": str(workspace)}
        try:
            child = Child(
                argv,
                timeout=self.timeout,
                max_output=self.max_output,
                cwd=workspace or self.cwd,
                env=env,
                thorough=bool(workspace),  # Elsewhere, calls may share a daemon, as builds do.
            )
        except OSError as error:
            if self._runs_what_was_written:  # an edit or the agent broke it
                raise UnusableReply("crash", f"{self.command[0]}: {error.strerror}") from error
            raise BackendError(f"cannot start {argv[0]!r}: {error.strerror}") from error
        with child:
            status, output = child.finish(data.encode(errors="replace"))
        if status in (TRY_AGAIN, CANNOT_GO_ON):
            failure = TransientError if status == TRY_AGAIN else BackendError
            raise failure(self._exit(status, child.log))
        return status, output.removesuffix("\n"), child.log

    def _run_with_reports(
        self,
        argv: Sequence[str],
        data: str,
        env: Mapping[str, str] | None = None,
        workspace: Path | None = None,
    ) -> tuple[int, str, str]:
        """The same, for a command that may report its steps and its spending."""
        # Beside a workspace, the file is removed with it.
        with nullcontext(str(workspace.parent)) if workspace else temporary_folder() as scratch:
            reports, status = Path(scratch, "report"), None
            env = {**(os.environ if env is None else env), VARIABLE: str(reports)}
            try:
                status, output, log = self._run(argv, data, env, workspace)
            finally:
                read_reports(reports, self.max_output, cut_short=status != 0)
        return status, output, log

    def _exit(self, status: int, log: str) -> str:
        return f"{self.command[0]} exited with status {status}\n{log}".strip()


def temporary_folder() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix="agentdescent-")


def _is_own(script: Path, folder: Path) -> bool:
    """An interpreter that is named in full is not the user's code."""
    return script.suffix in SCRIPTS or script.resolve().is_relative_to(folder.resolve())


def task_json(task: Task, meta: Mapping[str, Any], **more: Any) -> str:
    fields = {"id": task.id, "prompt": task.prompt, "meta": dict(meta), **more}
    if files := list(files_of(task)):
        fields["files"] = fields["meta"]["files"] = files
    if task.context_key:
        fields["messages"], fields["tools"] = Rendered("").messages(task), list(task.tools)
    return json.dumps(fields, default=str) + "\n"
