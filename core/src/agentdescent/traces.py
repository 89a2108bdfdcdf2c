"""A rollout's trace as text, and how a long one is shortened."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import Any

from agentdescent._contracts.encoding import cut

__all__ = ["is_error", "shorten", "text_of"]

_ERROR = re.compile(r"(error|exception)s?\b|\btraceback\b|\bfail(ed|ure)\b", re.I)
_OPENING = 200
"""A text says that it is an error at its start or its end, if at all."""
_SHORTEST_STEP, _LAST_STEPS, _MARK_SIZE = 120, 3, 30


def text_of(step: Any) -> str:
    """A step as a reader is shown it: text as it is, and data as JSON."""
    return step if isinstance(step, str) else json.dumps(step, ensure_ascii=False, default=str)


def is_error(step: Any) -> bool:
    """Whether a step has an error field that is set, or a text that begins or ends as one."""
    if isinstance(step, str):
        return bool(_ERROR.search(step[:_OPENING]) or _ERROR.search(step[-_OPENING:]))
    if isinstance(step, Mapping):
        return any(
            value and (_ERROR.search(str(name)) or is_error(value)) for name, value in step.items()
        )
    return isinstance(step, list | tuple) and any(map(is_error, step))


def shorten(steps: Sequence[Any], limit: int) -> list[Any]:
    """The steps in about `limit` characters, with each cut marked.

    Long steps lose their middles. If that is not enough, whole steps go: the last ones and the
    errors are the last to do so.
    """
    texts = [*map(text_of, steps)]
    if sum(map(len, texts)) <= limit:
        return list(steps)
    longest = _longest_step([*map(len, texts)], limit)
    short = [cut(text, longest) for text in texts]
    kept, room = set[int](), limit
    for index in _by_importance(steps):
        # A step amid those that are cut needs one more mark, and one that fills a gap, one less.
        neighbours = len({index - 1, index + 1} & (kept | {-1, len(steps)}))
        size = len(short[index]) + _MARK_SIZE * (1 - neighbours)
        if size > room and kept:
            break
        kept.add(index)
        room -= size
    shown: list[Any] = []
    for is_kept, run in groupby(range(len(steps)), kept.__contains__):
        if is_kept:
            shown += [steps[i] if short[i] == texts[i] else short[i] for i in run]
        else:
            shown.append(f"[... {len(list(run))} steps cut ...]")
    return shown


def _longest_step(sizes: Sequence[int], limit: int) -> int:
    """The length at which all steps would fit, unless that leaves too little of each to read."""
    room, fair = limit, 0
    for done, size in enumerate(sorted(sizes)):
        if size > (fair := room // (len(sizes) - done) - 2 * _MARK_SIZE):
            break
        room -= size
    return max(fair, limit // 10, _SHORTEST_STEP)


def _by_importance(steps: Sequence[Any]) -> list[int]:
    """The last steps, the errors from the first on, what led to each, and then the latest."""
    latest = [*reversed(range(len(steps)))]
    errors = [index for index, step in enumerate(steps) if is_error(step)]
    causes = [index - 1 for index in errors if index]
    return [*dict.fromkeys([*latest[:_LAST_STEPS], *errors, *causes, 0, *latest])]
