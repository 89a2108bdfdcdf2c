"""Tasks, and what comes of running an artifact on one."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import Any, Self

from attrs import field, frozen

from agentdescent._contracts.chat.images import Image
from agentdescent._contracts.chat.messages import read_messages
from agentdescent._contracts.chat.shapes import at, listed
from agentdescent._contracts.chat.tools import read_tools
from agentdescent._contracts.chat.turns import images_in, transcript, with_urls
from agentdescent._contracts.encoding import content_digest
from agentdescent._contracts.errors import ConfigError
from agentdescent._contracts.usage import Usage

State = Mapping[str, str]
Message = dict[str, Any]

_PLACEHOLDER = re.compile(r"\{\{ *([^\W\d][\w-]*) *\}\}|\{([^\W\d][\w-]*)\}")


class Annotation(str):
    """A value of `Task.meta` that says something about a task, and is no part of what it asks.

    Scorers and optimizers can read it. It is not stored, sent to a command that solves or shown
    to a proposer, and it does not tell two tasks apart. In a run whose seed has a placeholder of
    its name, it is an input like any other value.
    """

    __slots__ = ()


def _or_none(given: Any) -> Any:
    return () if given is None else given


@frozen(repr=False)
class Task:
    """One example. `meta` fills the artifact's placeholders; `expected` is for the scorer.

    `history` is the chat before the prompt, and `tools` are those on offer. Both may be given in
    OpenAI's or Anthropic's shape, and are kept in that of Chat Completions. `images` go with the
    prompt: each is a path, bytes, a data URL or an http URL, and is kept as an `Image`. With an
    empty prompt and no images, the model goes on from the history, as after a tool's result.

    Tasks that share a `group`, such as one customer's, stay on one side of every split.
    """

    id: str
    prompt: str
    meta: Mapping[str, Any] = field(factory=dict, hash=False)
    expected: Any = field(default=None, hash=False)
    history: Sequence[Message] = field(default=(), kw_only=True, hash=False, converter=_or_none)
    images: Sequence[Image] = field(default=(), kw_only=True, hash=False, converter=_or_none)
    tools: Sequence[Message] = field(default=(), kw_only=True, hash=False, converter=_or_none)
    group: str | None = field(default=None, kw_only=True, hash=False)

    def __attrs_post_init__(self) -> None:
        if (self.history, self.images, self.tools) == ((), (), ()):
            return
        with at(f"task {self.id!r}"):
            context = {
                "history": read_messages(self.history),
                "images": map(Image.of, listed(self.images, "images")),
                "tools": read_tools(self.tools),
            }
            for name, items in context.items():
                object.__setattr__(self, name, tuple(items))
            if (self.history or self.images) and not isinstance(self.prompt, str):
                raise ConfigError("beside a history or images, the prompt must be text")

    def __repr__(self) -> str:
        # A digest may go by how a task prints, so a plain one prints as it always has.
        shown = {name: getattr(self, name) for name in ("id", "prompt", "meta", "expected")}
        shown["meta"] = self.inputs
        fields = ", ".join(f"{k}={v!r}" for k, v in (shown | context_of(self)).items())
        return f"{type(self).__name__}({fields})"

    @property
    def inputs(self) -> Mapping[str, Any]:
        """`meta` without its annotations."""
        meta = self.meta
        if not meta or Annotation not in map(type, meta.values()):
            return meta
        return {name: value for name, value in meta.items() if type(value) is not Annotation}

    @property
    def context_key(self) -> str:
        """Equal for tasks whose history, images and tools are alike, and empty without those.

        Letter case, spacing and the ids of calls make no difference.
        """
        if not (self.history or self.images or self.tools):
            return ""
        said = [" ".join(line.casefold().split()) for line in transcript(self.history)]
        images = [image.digest for image in (*images_in(self.history), *self.images)]
        return content_digest([said, images, self.tools])


def context_of(task: Task) -> dict[str, Any]:
    """Those of its history, images and tools that a task has."""
    context = {"history": task.history, "images": task.images, "tools": task.tools}
    return {name: value for name, value in context.items() if value}


def require_plain(task: Task, user: str) -> None:
    """Raise `ConfigError` if a task has a history, images or tools, which `user` cannot take."""
    if context := context_of(task):
        raise ConfigError(f"{user} cannot take the {' and '.join(context)} of task {task.id!r}")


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
        takes in the prompt is the user's turn; any other is the system message before it. The
        task's history comes between the two, and a system message of its own follows the text.
        They are JSON data in the shape of Chat Completions. Send `task.tools` with them.
        """
        values = {**task.meta, "input": task.prompt, **task.inputs}
        used: list[str] = []

        def fill(match: re.Match[str]) -> str:
            name = match[1] or match[2]
            if name not in values:
                return match[0]
            used.append(str(values[name]))
            return used[-1]

        text = _PLACEHOLDER.sub(fill, self)
        goes_on = bool(task.history) and not (task.prompt or task.images)
        if task.prompt in used and not goes_on:
            return _conversation("", task, text)
        return _conversation(str(text), task, None if goes_on else task.prompt)


def _conversation(system: str, task: Task, question: str | None) -> list[Message]:
    turns: list[Message] = with_urls(task.history)
    if system.strip():
        if turns and turns[0]["role"] == "system":  # many servers take only one
            system = f"{system.rstrip()}\n\n{turns.pop(0)['content']}"
        turns.insert(0, {"role": "system", "content": system})
    if task.images:
        parts = [{"type": "image_url", "image_url": {"url": image.url}} for image in task.images]
        words = [{"type": "text", "text": question}] if question and question.strip() else []
        turns.append({"role": "user", "content": [*parts, *words]})
    elif question is not None or not task.history:
        turns.append({"role": "user", "content": question})
    return turns
