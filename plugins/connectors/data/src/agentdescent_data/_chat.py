"""Cells that hold chat messages, images or tools."""

from __future__ import annotations

import ast
import json
import os
import re
import warnings
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from attrs import frozen

from agentdescent import ConfigError
from agentdescent.chat import Image, parts_of, read_calls, read_messages, read_tools

Json = dict[str, Any]

_OBJECTS = re.compile(r"\s*\[\s*[{\]]")
_ROLE = re.compile(r"""["'](role|from)["']\s*:\s*["'](user|human|assistant|system)["']""", re.I)
_CONTENT = re.compile(r"""["'](content|value)["']\s*:""")
_IMAGE_PART = re.compile(r"""["']type["']\s*:\s*["'](image|image_url|input_image)["']""")
_SHAREGPT_ROLES = {"human": "user", "gpt": "assistant"}


@frozen
class Chat:
    """A row's messages, divided at what the model is asked."""

    history: list[Json]
    prompt: str
    images: list[Image]


def holds_messages(cell: str) -> bool:
    """Whether a cell is meant as a chat. It goes by the look, so that a broken one is reported."""
    if "[" not in cell or not holds_objects(cell):
        return False
    return bool((_ROLE.search(cell) and _CONTENT.search(cell)) or _IMAGE_PART.search(cell))


def holds_objects(cell: str) -> bool:
    return bool(_OBJECTS.match(cell))


def list_in(cell: str, what: str) -> list[Any]:
    if not cell.strip():
        return []
    try:
        value = json.loads(cell, strict=False)
    except (RecursionError, ValueError) as error:
        value = None
        # pandas writes a list into a cell as Python prints it.
        faults = (MemoryError, RecursionError, SyntaxError, TypeError, ValueError)
        with suppress(*faults), warnings.catch_warnings(action="ignore"):
            value = ast.literal_eval(cell.strip())
        if value is None:
            raise ConfigError(f"it must be a JSON list of {what} ({error})") from error
    if not isinstance(value, list):
        raise ConfigError(f"it must be a JSON list of {what}, not {cell[:60]!r}")
    return value


def messages_in(cell: str) -> list[Any]:
    """A list of text and image parts, with no roles, is one turn of the user's."""
    items = list_in(cell, "messages")
    if _IMAGE_PART.search(cell) and not any(isinstance(i, dict) and "role" in i for i in items):
        return [{"role": "user", "content": items}]
    return [*map(_from_sharegpt, items)]


def _from_sharegpt(turn: Any) -> Any:
    if not isinstance(turn, dict) or "role" in turn or not turn.keys() >= {"from", "value"}:
        return turn
    return {"role": _SHAREGPT_ROLES.get(str(turn["from"]), turn["from"]), "content": turn["value"]}


def take_answer(messages: list[Any]) -> tuple[str, list[Json]] | None:
    """Remove the assistant's message from the end, and give its text and its calls."""
    last: list[Json] = []
    while messages and _is_the_assistants(messages[-1]):
        last.insert(0, messages.pop())
    if not last:
        return None
    try:
        if calls := read_calls(last):
            return "", calls
        turns = read_messages(last, folder=None)
    except ConfigError as error:
        raise ConfigError(f"the answer at the end: {error}") from error
    return "\n\n".join(turn["content"] for turn in turns), []


def _is_the_assistants(message: Any) -> bool:
    return isinstance(message, dict) and (
        message.get("role") == "assistant" or message.get("type") in ("function_call", "reasoning")
    )


def chat_of(messages: list[Any], folder: Path) -> Chat:
    """The last message is the prompt, if it is a user's and a prompt can say all that it does."""
    turns = read_messages(messages, folder)
    if not turns or turns[-1]["role"] == "system":
        raise ConfigError("the messages must end with the user's turn, or with a tool's result")
    parts = parts_of(last := turns[-1])
    texts = [part["text"] for part in parts if "text" in part]
    images = [part["image_url"] for part in parts if "image_url" in part]
    detailed = any(image.get("detail", "auto") != "auto" for image in images)
    if last["role"] == "tool" or "name" in last or len(texts) > 1 or detailed:
        return Chat(turns, "", [])
    return Chat(turns[:-1], "".join(texts), [image["url"] for image in images])


def images_in(cell: str, folder: Path) -> list[Image]:
    """A cell has a JSON list, or one path or URL on each line."""
    if re.match(r"""\s*\[\s*["'\]]""", cell):
        sources = list_in(cell, "images")
    else:
        sources = [cell.strip()] if cell.lstrip().startswith("data:") else cell.splitlines()
    return [Image.of(s.strip() if isinstance(s, str) else s, folder) for s in sources if s]


def names_a_file(tools: object) -> bool:
    return isinstance(tools, os.PathLike) or str(tools).lower().endswith(".json")


def shared_tools(tools: str | os.PathLike[str] | Sequence[Any]) -> list[Json]:
    """The tools of every row: a list, or a JSON file with a list or with `{"tools": [...]}`."""
    if not isinstance(tools, str | os.PathLike):
        return read_tools(tools)
    try:
        data = json.loads(Path(tools).read_bytes())
        return read_tools(data.get("tools", data) if isinstance(data, dict) else data)
    except OSError as error:
        raise ConfigError(f"{tools}: {error.strerror}") from error
    except ConfigError as error:
        raise ConfigError(f"{tools}: {error}") from error
    except (RecursionError, ValueError) as error:
        raise ConfigError(f"{tools}: this is not JSON ({error})") from error
