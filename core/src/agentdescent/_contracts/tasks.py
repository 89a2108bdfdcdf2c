"""Tasks, and what comes of running an artifact on one."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import Any, Self

from attrs import field, frozen

from agentdescent._contracts.usage import Usage

State = Mapping[str, str]
Message = dict[str, str]

_PLACEHOLDER = re.compile(r"\{\{ *([^\W\d][\w-]*) *\}\}|\{([^\W\d][\w-]*)\}")


@frozen
class Task:
    """One example. `meta` fills the artifact's placeholders; `expected` is for the scorer."""

    id: str
    prompt: str
    meta: Mapping[str, Any] = field(factory=dict, hash=False)
    expected: Any = field(default=None, hash=False)


@frozen
class Score:
    """A reward in [0, 1], with feedback that a proposer can use.

    `metrics` are further named numbers, which are stored with the rollout.
    """

    value: float
    feedback: str = ""
    metrics: Mapping[str, float] = field(factory=dict, hash=False)


@frozen
class Rollout:
    """One task run under one artifact. `problem` is the cause when there was no answer.

    `artifact` is that artifact's fingerprint, and `trace` holds what `report_trace` was given.
    `usage` covers the solver and the scorer, retries included, and `seconds` is the time of the
    attempt that succeeded. Two rollouts are equal if their outcomes are, whatever they cost.
    """

    task: Task
    output: Any
    reward: float
    feedback: str = ""
    problem: str = ""
    artifact: str = field(default="", kw_only=True, eq=False, repr=False)
    sample: int = field(default=0, kw_only=True, eq=False, repr=False)
    metrics: Mapping[str, float] = field(factory=dict, kw_only=True, hash=False, repr=False)
    trace: Sequence[Any] = field(default=(), kw_only=True, eq=False, repr=False)
    usage: Usage = field(default=Usage(), kw_only=True, eq=False, repr=False)
    seconds: float | None = field(default=None, kw_only=True, eq=False, repr=False)


def placeholders(text: str) -> list[str]:
    """Each `{name}` and `{{name}}` in the text, once, as written."""
    return list(dict.fromkeys(match[0] for match in _PLACEHOLDER.finditer(text)))


class Rendered(str):
    """An artifact's canonical text, which also carries its read-only `state`.

    A strategy's `render` may return a subclass that overrides `messages`.
    """

    _state: dict[str, str]

    def __new__(cls, text: str, state: State | None = None) -> Self:
        rendered = super().__new__(cls, text)
        rendered._state = dict(state or {})
        return rendered

    @property
    def state(self) -> State:
        return MappingProxyType(self._state)

    def messages(self, task: Task) -> list[Message]:
        """The chat messages that put a task to a model under this artifact.

        Placeholders are filled once from `task.meta`, and `{input}` from the prompt. A text that
        takes in the prompt is the user's turn; any other is the system message before it.
        """
        values = {"input": task.prompt, **task.meta}
        used: list[str] = []

        def fill(match: re.Match[str]) -> str:
            name = match[1] or match[2]
            if name not in values:
                return match[0]
            used.append(str(values[name]))
            return used[-1]

        text = _PLACEHOLDER.sub(fill, self)
        if task.prompt in used:
            return [{"role": "user", "content": text}]
        system = [{"role": "system", "content": str(text)}] if text.strip() else []
        return [*system, {"role": "user", "content": task.prompt}]
