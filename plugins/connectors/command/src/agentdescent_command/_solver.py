"""A command as a solver."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from pathlib import Path, PurePosixPath
from typing import Any, Literal

from attrs import Factory, field, frozen
from attrs.validators import in_

from agentdescent import ConfigError, Task, UnusableReply, report_trace
from agentdescent.chat import require_plain
from agentdescent.workspaces import WorkspaceOutput, files_of
from agentdescent_command._command import Command, task_json, temporary_folder
from agentdescent_command._workspace import Awaiting, Workspace
from agentdescent_document import RenderedParts
from agentdescent_files import RenderedFiles, parse_skill, write_directory

_LONGEST_TRACED = 2000


@frozen
class CommandSolver(Command):
    """Runs `command`, an argument list, in `cwd` for each task. What it prints is the answer.

    `{artifact}` in an argument becomes the path of a fresh copy of the artifact: a directory
    under `files` and `parts`, and otherwise a text file. With `stdin="json"` the command reads one
    object of `id`, `prompt`, `meta`, `artifact` (the text) and `path`; with `"prompt"`, the prompt
    alone; and with `"none"`, the argument `{prompt}` becomes the prompt. A command that fails,
    passes `timeout` seconds or prints over `max_output` bytes scores 0.

    `gateway` says that it runs inside a `Gateway`, and so need not be given the artifact.

    With `workspace` it runs in a fresh directory that holds the task's files, and the artifact
    under `skill_path`, and it returns a `WorkspaceOutput`. `keep_failed` is a folder for the
    workspaces that score under 1; `True` stands for `workspaces` in `cwd`. `artifact_name` names
    the artifact's copy. By default a skill's has the name in its `SKILL.md`.
    """

    stdin: Literal["json", "prompt", "none"] = field(
        default="json", validator=in_(("json", "prompt", "none"))
    )
    gateway: bool = field(default=False, kw_only=True)
    workspace: bool = field(default=False, kw_only=True)
    skill_path: str | None = field(default=None, kw_only=True)
    keep_failed: bool | str | os.PathLike[str] = field(default=False, kw_only=True)
    artifact_name: str | None = field(default=None, kw_only=True)
    _awaiting: Awaiting | None = field(
        init=False,
        eq=False,
        repr=False,
        default=Factory(lambda self: Awaiting() if self.workspace else None, takes_self=True),
    )

    def __attrs_post_init__(self) -> None:
        super().__attrs_post_init__()
        self._check_workspace()
        if not (self.gateway or self.is_given_the_artifact):
            advice = ", or skill_path must say where the agent looks" if self.workspace else ""
            raise ConfigError(
                f'with stdin = "{self.stdin}", an argument must hold {{artifact}}{advice}'
            )
        if self.stdin == "none" and "{prompt}" not in self.command[1:]:
            raise ConfigError('with stdin = "none", one whole argument must be {prompt}')

    @property
    def identity(self) -> dict[str, Any]:
        """What a resumed run must share with the first. A gateway has its own identity."""
        where = {"workspace": True, "skill_path": self.skill_path} if self.workspace else {}
        return super().identity | {"stdin": self.stdin} | where

    @property
    def is_given_the_artifact(self) -> bool:
        named = any("{artifact}" in word for word in self.command)
        return self.stdin == "json" or named or self.skill_path is not None

    def check_run(self, seed: str, tasks: Sequence[Task], budgets: object) -> None:
        """Refuse a task that would not reach the command whole, or as text."""
        place = self._place(seed)
        for task in tasks:
            self._check_files(task, place)
        for task in tasks if self.stdin != "json" else ():
            require_plain(task, f'a command with stdin = "{self.stdin}"')
            like_an_option = str(task.prompt).startswith("-") and "--" not in self.command
            if self.stdin == "none" and (like_an_option or "\0" in str(task.prompt)):
                raise ConfigError(
                    f"the prompt of task {task.id!r} would not be read as text in an argument; "
                    'put "--" before {prompt}, or send it by stdin'
                )

    def around_run(self, seed: str, tasks: Sequence[Task]) -> AbstractContextManager[None]:
        """When a run ends, remove the workspaces that it never came to score."""
        return self._awaiting.during_run() if self._awaiting else nullcontext()

    def __call__(self, rendered: str, task: Task, *, env: Mapping[str, str] | None = None) -> str:
        """`env` is the command's whole environment, in place of this process's."""
        if self.gateway and env is None:
            raise ConfigError("a command with gateway=True must be the run of a Gateway")
        if self._awaiting is None:
            with temporary_folder() as scratch:
                path = _write_artifact(rendered, Path(scratch, self._place(rendered)))
                return self._answer(rendered, task, path, env)
        workspace = Workspace(str(task.id), self._failed_folder())
        try:
            output = self._answer_in(workspace, rendered, task, env)
        except BaseException as error:
            workspace.release(failed=isinstance(error, UnusableReply))
            raise
        self._awaiting.add(workspace)
        return output

    def _answer_in(
        self, workspace: Workspace, rendered: str, task: Task, env: Mapping[str, str] | None
    ) -> WorkspaceOutput:
        files_of(task).copy_to(workspace.path)
        path = _write_artifact(rendered, workspace.path / self._place(rendered))
        workspace.note_contents()
        output = workspace.output(self._answer(rendered, task, path, env, workspace.path))
        if not workspace.path.is_dir() or workspace.path.is_symlink():
            raise UnusableReply("crash", "the command removed its own workspace")
        _trace_files(task, output)
        return output

    def _answer(
        self,
        rendered: str,
        task: Task,
        path: str,
        env: Mapping[str, str] | None,
        workspace: Path | None = None,
    ) -> str:
        argv = [self._fill(word, path, task) for word in self._arguments(workspace, files_of(task))]
        data = self._input(rendered, path, task)
        status, output, log = self._run_with_reports(argv, data, env, workspace)
        if status:
            log = log.replace(path, "{artifact}")
            log = log.replace(str(workspace), ".") if workspace else log
            raise UnusableReply("crash", self._exit(status, log))
        return output

    def _fill(self, word: str, path: str, task: Task) -> str:
        is_the_prompt = self.stdin == "none" and word == "{prompt}"
        return task.prompt if is_the_prompt else word.replace("{artifact}", path)

    def _input(self, rendered: str, path: str, task: Task) -> str:
        if self.stdin != "json":
            return task.prompt if self.stdin == "prompt" else ""
        parts = {"parts": dict(rendered.parts)} if isinstance(rendered, RenderedParts) else {}
        return task_json(task, task.inputs, artifact=str(rendered), path=path, **parts)

    def _place(self, rendered: str) -> PurePosixPath:
        return PurePosixPath(self.skill_path or "", self.artifact_name or _name_of(rendered))

    def _failed_folder(self) -> Path | None:
        if self.keep_failed is False:
            return None
        return self._folder / ("workspaces" if self.keep_failed is True else self.keep_failed)

    def _check_workspace(self) -> None:
        asked = {"skill_path": self.skill_path is not None, "keep_failed": self.keep_failed}
        for option, is_set in asked.items():
            if is_set and not self.workspace:
                raise ConfigError(f"{option} has no use without workspace = true")
        folder = PurePosixPath(self.skill_path or "")
        if folder.is_absolute() or ".." in folder.parts or str(folder).startswith("~"):
            raise ConfigError(
                'skill_path must be a folder inside the workspace, such as ".claude/skills", '
                f"not {self.skill_path!r}"
            )
        if (name := self.artifact_name) is not None and ("/" in name or name in ("", ".", "..")):
            raise ConfigError(f"artifact_name must be the name of a file or folder, not {name!r}")

    def _check_files(self, task: Task, place: PurePosixPath) -> None:
        if (files := files_of(task)) and not self.workspace:
            raise ConfigError(f"task {task.id!r} has files, so the solver needs workspace = true")
        for name in map(PurePosixPath, files):
            if name.is_relative_to(place) or place.is_relative_to(name):
                raise ConfigError(
                    f"the file {name} of task {task.id!r} is in the way of the artifact's copy, "
                    f"{place}; move it, or set another skill_path"
                )


def _trace_files(task: Task, output: WorkspaceOutput) -> None:
    """The reflector cannot open a workspace, so the trace tells it what was there."""
    untouched = sorted(files_of(task).keys() - {*output.written, *output.deleted})
    steps = {
        "given": output.read(untouched, _LONGEST_TRACED),
        "wrote": output.read(output.written, _LONGEST_TRACED),
        "deleted": output.deleted,
    }
    report_trace(*({name: files} for name, files in steps.items() if files))


def _name_of(rendered: str) -> str:
    if isinstance(rendered, RenderedFiles):
        with suppress(ConfigError):
            return parse_skill(rendered.state.get("SKILL.md", "")).name
    return "artifact" if isinstance(rendered, RenderedFiles | RenderedParts) else "artifact.txt"


def _write_artifact(rendered: str, path: Path) -> str:
    if isinstance(rendered, RenderedFiles):
        write_directory(rendered.state, path)
    elif isinstance(rendered, RenderedParts):
        write_directory({f"{name}.txt": text for name, text in rendered.parts.items()}, path)
    else:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(rendered.encode(errors="replace"))
    return str(path)
