"""A command as a solver, and as a scorer."""

from __future__ import annotations

import json
import math
import os
import shutil
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

from attrs import asdict, field, frozen
from attrs.validators import gt, in_

from agentdescent import (
    BackendError,
    ConfigError,
    ContractError,
    Rendered,
    Score,
    Task,
    TransientError,
    UnusableReply,
)
from agentdescent.chat import require_plain
from agentdescent_command._child import Child
from agentdescent_command._reports import VARIABLE, read_reports
from agentdescent_document import RenderedParts
from agentdescent_files import RenderedFiles, write_directory

TRY_AGAIN = 75  # EX_TEMPFAIL
CANNOT_GO_ON = 78  # EX_CONFIG
_FEEDBACK_TAIL = 4000


def _argument_list(command: Sequence[str]) -> tuple[str, ...]:
    words = command if isinstance(command, list | tuple) else ()
    if not words or not all(isinstance(word, str | os.PathLike) for word in words):
        raise ConfigError(
            f'command must be a list of arguments, such as ["node", "agent.js"], not {command!r}'
        )
    return tuple(map(os.fspath, words))


@frozen
class _Command:
    command: Sequence[str] = field(converter=_argument_list)
    cwd: str | os.PathLike[str] | None = None
    timeout: float = field(default=300, validator=gt(0))
    max_output: int = field(default=10_000_000, validator=gt(0))

    def __attrs_post_init__(self) -> None:
        folder, program = Path(self.cwd or ".").absolute(), self.command[0]
        if not folder.is_dir():
            raise ConfigError(f"cwd {folder} is not a directory")
        if "{artifact}" in program:
            return
        if not shutil.which(folder / program if "/" in program else program):
            where = f"from {folder}" if "/" in program else "on PATH"
            raise ConfigError(f"the command {program!r} is missing or not executable {where}")

    @property
    def identity(self) -> dict[str, Any]:
        """What a resumed run must share with the first. A gateway has its own identity."""
        return asdict(self, filter=lambda option, _: option.name not in ("cwd", "gateway"))

    def _run(
        self, argv: Sequence[str], data: str, env: Mapping[str, str] | None = None
    ) -> tuple[int, str, str]:
        """The exit status, the output and the log."""
        try:
            child = Child(
                argv, timeout=self.timeout, max_output=self.max_output, cwd=self.cwd, env=env
            )
        except OSError as error:
            if "{artifact}" in self.command[0]:  # an edit broke it
                raise UnusableReply("crash", f"{self.command[0]}: {error.strerror}") from error
            raise BackendError(f"cannot start {argv[0]!r}: {error.strerror}") from error
        with child:
            status, output = child.finish(data.encode(errors="replace"))
        if status in (TRY_AGAIN, CANNOT_GO_ON):
            failure = TransientError if status == TRY_AGAIN else BackendError
            raise failure(self._exit(status, child.log))
        return status, output.removesuffix("\n"), child.log

    def _exit(self, status: int, log: str) -> str:
        return f"{self.command[0]} exited with status {status}\n{log}".strip()


@frozen
class CommandSolver(_Command):
    """Runs `command`, an argument list, in `cwd` for each task. What it prints is the answer.

    `{artifact}` in an argument becomes the path of a fresh copy of the artifact: a directory
    under `files` and `parts`, and otherwise a text file. With `stdin="json"` the command reads one
    object of `id`, `prompt`, `meta`, `artifact` (the text) and `path`; with `"prompt"`, the prompt
    alone; and with `"none"`, the argument `{prompt}` becomes the prompt. A command that fails,
    passes `timeout` seconds or prints over `max_output` bytes scores 0.

    `gateway` says that it runs inside a `Gateway`, and so need not be given the artifact.
    """

    stdin: Literal["json", "prompt", "none"] = field(
        default="json", validator=in_(("json", "prompt", "none"))
    )
    gateway: bool = field(default=False, kw_only=True)

    def __attrs_post_init__(self) -> None:
        super().__attrs_post_init__()
        if not (self.gateway or self.is_given_the_artifact):
            raise ConfigError(f'with stdin = "{self.stdin}", an argument must hold {{artifact}}')
        if self.stdin == "none" and "{prompt}" not in self.command[1:]:
            raise ConfigError('with stdin = "none", one whole argument must be {prompt}')

    @property
    def is_given_the_artifact(self) -> bool:
        return self.stdin == "json" or any("{artifact}" in word for word in self.command)

    def check_run(self, seed: str, tasks: Sequence[Task], budgets: object) -> None:
        """Refuse a task that would not reach the command whole, or as text."""
        for task in tasks if self.stdin != "json" else ():
            require_plain(task, f'a command with stdin = "{self.stdin}"')
            like_an_option = str(task.prompt).startswith("-") and "--" not in self.command
            if self.stdin == "none" and (like_an_option or "\0" in str(task.prompt)):
                raise ConfigError(
                    f"the prompt of task {task.id!r} would not be read as text in an argument; "
                    'put "--" before {prompt}, or send it by stdin'
                )

    def __call__(self, rendered: str, task: Task, *, env: Mapping[str, str] | None = None) -> str:
        """`env` is the command's whole environment, in place of this process's."""
        if self.gateway and env is None:
            raise ConfigError("a command with gateway=True must be the run of a Gateway")
        with tempfile.TemporaryDirectory(prefix="agentdescent-") as scratch:
            path, reports = str(_write_artifact(rendered, Path(scratch))), Path(scratch, "report")
            argv = [self._argument(word, path, task) for word in self.command]
            env, status = {**(os.environ if env is None else env), VARIABLE: str(reports)}, None
            try:
                status, output, log = self._run(argv, self._input(rendered, path, task), env)
            finally:
                read_reports(reports, self.max_output, cut_short=status != 0)
        if status:
            raise UnusableReply("crash", self._exit(status, log.replace(path, "{artifact}")))
        return output

    def _argument(self, word: str, path: str, task: Task) -> str:
        is_the_prompt = self.stdin == "none" and word == "{prompt}"
        return task.prompt if is_the_prompt else word.replace("{artifact}", path)

    def _input(self, rendered: str, path: str, task: Task) -> str:
        if self.stdin != "json":
            return task.prompt if self.stdin == "prompt" else ""
        parts = {"parts": dict(rendered.parts)} if isinstance(rendered, RenderedParts) else {}
        return _json(task, meta=dict(task.inputs), artifact=str(rendered), path=path, **parts)


@frozen
class CommandScorer(_Command):
    """Runs `command`, an argument list, in `cwd` to score each answer.

    It reads one JSON object of `id`, `prompt`, `meta`, `expected` and `output`. With
    `by="output"` it prints a number or `{"score": number, "feedback": text}`, in which any
    further number is a metric, and any failure ends the run. With `by="status"`, as for a test
    suite, exit status 0 scores 1; any other, or passing `timeout` seconds or `max_output` bytes,
    scores 0. What it printed is the feedback.
    """

    by: Literal["output", "status"] = field(default="output", validator=in_(("output", "status")))

    def __call__(self, task: Task, output: Any) -> Score:
        request = _json(task, expected=task.expected, output=output)
        try:
            status, printed, log = self._run(self.command, request)
        except UnusableReply as failure:
            if self.by == "status":
                return Score(0.0, str(failure))
            raise BackendError(f"the scorer failed on task {task.id!r}: {failure}") from failure
        if self.by == "status":
            return Score(float(status == 0), f"{printed[-_FEEDBACK_TAIL:]}\n{log}".strip())
        if status:
            raise BackendError(f"the scorer failed on task {task.id!r}: {self._exit(status, log)}")
        return _score(printed, task)


def _write_artifact(rendered: str, scratch: Path) -> Path:
    if isinstance(rendered, RenderedFiles):
        write_directory(rendered.state, path := scratch / "artifact")
    elif isinstance(rendered, RenderedParts):
        files = {f"{name}.txt": text for name, text in rendered.parts.items()}
        write_directory(files, path := scratch / "artifact")
    else:
        (path := scratch / "artifact.txt").write_bytes(rendered.encode(errors="replace"))
    return path


def _json(task: Task, **more: Any) -> str:
    fields = {"id": task.id, "prompt": task.prompt, "meta": dict(task.meta), **more}
    if task.context_key:
        fields["messages"], fields["tools"] = Rendered("").messages(task), list(task.tools)
    return json.dumps(fields, default=str) + "\n"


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
