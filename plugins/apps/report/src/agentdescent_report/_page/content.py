"""What is inside an example, ready to show: its texts, turns, images, tool calls and trace."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any, NamedTuple

from markupsafe import Markup, escape

from agentdescent import ConfigError, Rollout, Task
from agentdescent.chat import Image, parts_of, read_calls
from agentdescent.traces import is_error, text_of
from agentdescent_report._page.room import Room
from agentdescent_report._text import money, printable, quantity

_CONTROL = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ud800-\udfff]")
_LONGEST_ROLE = 20


class Step(NamedTuple):
    """A turn of a chat or a step of a trace. A field is a name, perhaps empty, and a text."""

    fields: list[tuple[str, str]]
    is_error: bool
    images: Sequence[Image] = ()


class Picture(NamedTuple):
    """An image as a data URL, or else a note on why the page lacks it."""

    url: str | None
    note: str


class Given:
    """The caller's tasks, which may hold what the run did not store. They are read only if so."""

    def __init__(self, tasks: Iterable[Task]) -> None:
        self._unread = tasks

    @cached_property
    def _tasks(self) -> list[Task]:
        return list(self._unread)

    @cached_property
    def by_id(self) -> dict[str, Task]:
        """Of two with one id, the first."""
        return {task.id: task for task in reversed(self._tasks)}

    @cached_property
    def images(self) -> dict[str, Image]:
        """By the digest of their bytes."""
        said = (i for task in self._tasks for turn in turns(task.history) for i in turn.images)
        return {i.digest: i for i in (*said, *(i for task in self._tasks for i in task.images))}


def verbatim(text: str) -> Markup:
    """Text as it reads, for an element of its own, which keeps its direction marks inside it."""
    shown = _CONTROL.sub(lambda match: printable(match[0]), text)
    return Markup(str(escape(shown)).replace("\r", "&#13;"))  # a parser would drop a bare one


def picture(room: Room, given: Given, image: Image) -> Picture:
    """An http address is never fetched. A file is shown only if it is the one that was run."""
    if re.match("https?://", image.source, re.IGNORECASE):
        return Picture(None, f"Image at {image.source}")
    try:
        url = _url(image, given)
    except ConfigError as error:
        return Picture(None, f"Image not shown: {error}")
    fits = room.take("images", len(url))
    room.note(fits, 1, "images")
    return Picture(url, "") if fits else Picture(None, f"Image left out {image.source}")


def turns(history: Sequence[Mapping[str, Any]]) -> Iterator[Step]:
    tools: dict[str | None, str] = {}
    for turn in history:
        parts, calls = parts_of(turn), turn.get("tool_calls", ())
        tools |= {call["id"]: call["function"]["name"] for call in calls}
        speaker = [turn["role"], turn.get("name") or tools.get(turn.get("tool_call_id"))]
        said = "\n".join(part["text"] for part in parts if "text" in part)
        fields = [(" ".join(filter(None, speaker)), said)]
        fields += [("calls", _call(**call["function"])) for call in calls]
        images = [part["image_url"]["url"] for part in parts if part["type"] == "image_url"]
        yield Step(fields, bool(turn.get("is_error")), images)


def steps(trace: Sequence[Any]) -> list[Step]:
    return [Step(_fields(step), is_error(step)) for step in trace]


def answer_text(output: Any) -> str:
    """An answer, with any tool calls in it written as calls."""
    text = text_of(output)
    if '"tool_calls"' in text:
        with suppress(ConfigError, ValueError, RecursionError):
            if isinstance(data := json.loads(text), dict) and data.get("tool_calls"):
                rest = [text_of(v) for key, v in data.items() if key != "tool_calls" and v]
                return "\n".join([*rest, *(_call(**call) for call in read_calls(data))])
    return text


def columns(task: Task) -> list[tuple[str, str]]:
    """The task's further inputs, and its group."""
    others = [(name, text_of(value)) for name, value in task.meta.items() if value != task.prompt]
    return [*others, ("group", task.group)] if task.group else others


def measures(rollout: Rollout) -> list[str]:
    used = rollout.usage
    return [
        *(f"{name} {quantity(value)}" for name, value in rollout.metrics.items()),
        *([f"{used.tokens:,} tokens"] if used.tokens else ()),
        *([money(used.cost)] if used.cost else ()),
        *([f"{rollout.seconds:.2f} s"] if (rollout.seconds or 0) >= 0.005 else ()),
    ]


def _url(image: Image, given: Given) -> str:
    try:
        return image.url
    except ConfigError:
        return given.images.get(image.digest, image).url


def _call(name: str, arguments: Any) -> str:
    return f"{name}({text_of(arguments)})"


def _fields(step: Any) -> list[tuple[str, str]]:
    """A step's fields read better one to a line than as JSON. Nothing in a step is left out."""
    if not isinstance(step, Mapping) or not step:
        return [("", text_of(step))]
    role = step.get("role")
    if isinstance(role, str) and len(role) <= _LONGEST_ROLE and "text" in step:
        others = {name: value for name, value in step.items() if name not in ("role", "text")}
        return [(role, text_of(step["text"])), *(_fields(others) if others else ())]
    return [(str(name), text_of(value)) for name, value in step.items()]
