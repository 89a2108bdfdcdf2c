"""Reads a model's replies. One that cannot be read is counted by cause, and gives `None`."""

import json
import re
from typing import Any

from agentdescent import Run

_OPENING = re.compile(r"(`{3,})(?:[\w+.-]*[ \t]*\r?\n)?")


def read_fenced(run: Run, reply: str | None) -> str | None:
    """The text from the first fence to the last, so inner fences stay; with no fence, all of it.

    The causes are `unclosed-fence` and `empty`.
    """
    if reply is None:
        return None
    if opening := _OPENING.search(reply):
        reply, closing, _ = reply[opening.end() :].rpartition(opening[1])
        if not closing:
            run.count("unclosed-fence", "the reply opens a fenced block and never closes it")
            return None
    if not reply.strip():
        run.count("empty", "the reply's fenced block is empty")
    return reply.strip() or None


def read_json(run: Run, reply: str | None, /, **fields: type) -> dict[str, Any] | None:
    """The first JSON object in the reply that has these fields, as in `code=str, edits=list`.

    Prose and fences may surround it. The causes are `not-json` and `missing-field`.
    """
    if reply is None:
        return None
    objects = _objects(reply)
    for found in objects:
        if all(isinstance(found.get(name), kind) for name, kind in fields.items()):
            return found
    if objects:
        wanted = ", ".join(f"{name} ({kind.__name__})" for name, kind in fields.items())
        run.count("missing-field", f"the reply's JSON needs {wanted}")
    else:
        run.count("not-json", f"no JSON object in {reply[:80]!r}")
    return None


def _objects(text: str) -> list[dict[str, Any]]:
    decoder = json.JSONDecoder(strict=False)  # models put raw newlines inside strings
    objects, end = [], 0
    while (start := text.find("{", end)) >= 0:
        try:
            found, end = decoder.raw_decode(text, start)
        except (ValueError, RecursionError):
            end = start + 1
        else:
            objects.append(found)
    return objects
