"""One call of one function, in a process of its own."""

from __future__ import annotations

import json
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from importlib.resources import files as package_files
from pathlib import PurePosixPath
from typing import Any

from attrs import field, frozen
from attrs.validators import ge, gt, instance_of

from agentdescent import UnusableReply, call_model
from agentdescent_command import Child
from agentdescent_sandbox import _bubblewrap

_MEGABYTE = 1 << 20
_LONGEST_ERROR = 4000
_ROLES = ("system", "user", "assistant")


@frozen(kw_only=True)
class Sandbox:
    """Runs Python with no network, none of the user's files or environment, and these limits.

    Args:
        timeout: Seconds for one call, not counting the wait for the model.
        memory_mb: The address space of each of its processes, except on macOS.
        scratch_mb: The size of its working directory, the one place where it can write.
        max_processes: Its processes and threads together.
        max_output: The bytes that it may print, send to the model and return.
        max_model_calls: Its requests to the model.
        unsafe_no_isolation: Run without bubblewrap. The code can then read, change and send
            whatever you can, and only the limits on time, memory, output and calls hold.
    """

    timeout: float = field(default=30, validator=gt(0))
    memory_mb: int = field(default=1024, validator=[instance_of(int), ge(64)])
    scratch_mb: int = field(default=64, validator=[instance_of(int), ge(1)])
    max_processes: int = field(default=16, validator=[instance_of(int), ge(1)])
    max_output: int = field(default=2_000_000, validator=gt(0))
    max_model_calls: int = field(default=32, validator=ge(0))
    unsafe_no_isolation: bool = field(default=False, validator=instance_of(bool))

    def __attrs_post_init__(self) -> None:
        if not self.unsafe_no_isolation:
            _bubblewrap.require()

    @property
    def warnings(self) -> list[str]:
        """The limits that this system cannot hold."""
        return [] if _limits_memory() else ["the sandbox's memory_mb has no effect on macOS"]

    def call(
        self,
        files: Mapping[str, str],
        function: str,
        arguments: Sequence[Any],
        model: Callable[[str], Any] | None = None,
    ) -> Any:
        """Write `files`, and return what `module:function` gives for `(*arguments, llm)`.

        Arguments and the result are JSON data. `llm(prompt, temperature=None)` takes text or chat
        turns to `model`, as one counted call. A program that fails raises `UnusableReply`, whose
        cause is `crash`, `timeout`, `memory`, `output-limit` or `call-limit`.
        """
        for path in map(PurePosixPath, files):
            if path.is_absolute() or ".." in path.parts:
                raise UnusableReply("crash", f"{path} is outside the working directory")
        message = {"files": dict(files), "function": function, "arguments": list(arguments)}
        message |= self._confinement()
        with self._started() as child:
            for asked in range(self.max_model_calls + 1):
                match _exchange(child, message):
                    case {"result": result}:
                        return result
                    case {"error": [str(cause), str(detail)]}:
                        raise UnusableReply(cause[:40], detail[-_LONGEST_ERROR:])
                    case {"ask": prompt, "temperature": temperature}:
                        if asked < self.max_model_calls:
                            message = _answer(model, prompt, temperature)
                    case _:
                        raise UnusableReply("crash", "it wrote over the channel to the run")
        raise UnusableReply("call-limit", f"it asked the model over {self.max_model_calls} times")

    def _confinement(self) -> dict[str, Any]:
        limits = {"RLIMIT_CORE": 0}
        if _limits_memory():
            limits["RLIMIT_AS"] = self.memory_mb * _MEGABYTE
        if self.unsafe_no_isolation:
            return {"user": None, "limits": limits}
        user = _bubblewrap.guest_user()
        limits["RLIMIT_NPROC"] = self.max_processes + (user is None)  # bubblewrap's own is one
        return {"user": user, "limits": limits}

    @contextmanager
    def _started(self) -> Iterator[Child]:
        python = [str(_bubblewrap.PYTHON)]
        if not self.unsafe_no_isolation:
            python = _bubblewrap.command(self.scratch_mb * _MEGABYTE)
        argv = [*python, "-SsPBu", "-X", "utf8", "-c", _guest()]
        limits: dict[str, Any] = {"timeout": self.timeout, "max_output": self.max_output}
        with (
            tempfile.TemporaryDirectory(prefix="agentdescent-") as scratch,
            Child(argv, cwd=scratch, env={"PYTHONHASHSEED": "0"}, **limits) as child,
        ):
            yield child


def _limits_memory() -> bool:
    """macOS refuses a limit below the address space that a new process has already."""
    return sys.platform != "darwin"


@cache
def _guest() -> str:
    return (package_files(__package__) / "_guest.py").read_text(encoding="utf-8")


def _exchange(child: Child, message: Mapping[str, Any]) -> Any:
    line = child.exchange(json.dumps(message).encode())
    if line is None:
        raise UnusableReply("crash", f"it exited without an answer\n{child.log}".strip())
    try:
        return json.loads(line)
    except (ValueError, RecursionError):
        return None


def _answer(model: Callable[[str], Any] | None, prompt: Any, temperature: Any) -> dict[str, Any]:
    """The reply to a program's request. One that a service would refuse is not sent."""
    if model is None:
        return {"error": ["crash", "it called llm(), and this run has no model for it"]}
    if not _is_prompt(prompt):
        return {"error": ["crash", "llm() takes text, or a list of {'role', 'content'} turns"]}
    if temperature is not None and not (
        type(temperature) in (int, float) and 0 <= temperature <= 1
    ):
        return {"error": ["crash", "llm() takes a temperature from 0 to 1"]}
    try:
        return {"text": call_model(model, prompt, temperature)}
    except UnusableReply as failure:
        return {"error": [failure.cause, failure.detail]}


def _is_prompt(prompt: Any) -> bool:
    match prompt:
        case str():
            return bool(prompt.strip())
        case [*turns] if turns:
            return all(map(_is_turn, turns))
    return False


def _is_turn(turn: Any) -> bool:
    match turn:
        case {"role": role, "content": str(content), **others}:
            return role in _ROLES and bool(content.strip()) and not others
    return False
