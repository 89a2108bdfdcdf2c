"""Puts a candidate's texts into a request, where the agent wrote the seed's."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from agentdescent import Task
from agentdescent_gateway._matching import Found, fill, pattern_of

WHOLE = "artifact"
"""The name of the one text of an artifact that has no parts."""

_IDENTIFIERS = frozenset(
    {"model", "role", "type", "name", "id", "call_id", "tool_call_id", "tool_use_id", "url", "data"}
)
_RESULTS = ("tool", "tool_result", "function_call_output")
_WORDS_BEYOND_CHANCE = 8
"""In a tool's result, a shorter text is taken for data, and a longer for a prompt that it read."""


class _Match(NamedTuple):
    found: Found
    part: str
    text: str | None
    """What is sent in its place, unless it stays as it is."""


class _Swapped(NamedTuple):
    sent: str
    marked: str
    parts: list[str]


class Texts:
    """One rollout's texts. Each request repeats most of the last, so a string is searched once."""

    def __init__(self, seed: Mapping[str, str], candidate: Mapping[str, str], task: Task) -> None:
        self._pairs = {part: (text.strip(), candidate[part].strip()) for part, text in seed.items()}
        said = [turn.get("content") for turn in task.history if turn["role"] == "user"]
        self._quoted = [text for text in (task.prompt, *said) if text and isinstance(text, str)]
        self._swapped: dict[tuple[str, bool], _Swapped] = {}
        for pair in self._pairs.values():
            for text in pair:
                pattern_of(text)  # here, compiling holds up no request

    @property
    def unmatched(self) -> list[str]:
        """The strings of its requests that held no part."""
        return [text for (text, _), swapped in self._swapped.items() if not swapped.parts]

    def swapped(self, text: str, is_result: bool) -> _Swapped:
        if (text, is_result) not in self._swapped:
            self._swapped[text, is_result] = self._swap(text, is_result)
        return self._swapped[text, is_result]

    def _swap(self, text: str, is_result: bool, within: tuple[str, ...] = ()) -> _Swapped:
        sent, marked, parts = text, text, list[str]()
        for found, part, new in _without_overlaps(self._matches(text, is_result, within))[::-1]:
            # An agent may fill one part's slot with another part.
            inner = {s: self._swap(v, is_result, (*within, part)) for s, v in found.values.items()}
            if new is None and all(inner[s].sent == value for s, value in found.values.items()):
                piece = text[found.start : found.end]
            else:
                piece = fill(new or self._pairs[part][1], {s: v.sent for s, v in inner.items()})
            mark = _mark(part, {slot: value.marked for slot, value in inner.items()})
            sent = sent[: found.start] + piece + sent[found.end :]
            marked = marked[: found.start] + mark + marked[found.end :]
            parts = [part, *(name for value in inner.values() for name in value.parts), *parts]
        return _Swapped(sent, marked, parts)

    def _matches(self, text: str, is_result: bool, within: tuple[str, ...]) -> list[_Match]:
        matches = [
            match
            for part, (old, new) in self._pairs.items()
            if part not in within and not (is_result and len(old.split()) < _WORDS_BEYOND_CHANCE)
            for match in _places(part, old, new, text)
        ]
        # A task that quotes a part must reach the model as it is.
        for quoted in self._quoted if matches else ():
            if (start := text.find(quoted)) >= 0:
                span = range(start, start + len(quoted) + 1)
                matches = [m for m in matches if not all(end in span for end in m.found.core)]
        return matches


def _places(part: str, old: str, new: str, text: str) -> Iterator[_Match]:
    if not (seeds := pattern_of(old).find(text)) and ("{{" in old or "}}" in old):
        old, new = (each.replace("{{", "{").replace("}}", "}") for each in (old, new))
        seeds = pattern_of(old).find(text)  # as `str.format` leaves them
    # An agent that reads the artifact itself has sent the candidate already. Where one text holds
    # the other, both are found, and it is the longer that was sent.
    candidates = pattern_of(new).find(text) if new != old else []
    if pattern_of(new).length > pattern_of(old).length:
        seeds = [seed for seed in seeds if not any(_overlap(seed, c) for c in candidates)]
    else:
        candidates = [c for c in candidates if not any(_overlap(seed, c) for seed in seeds)]
    yield from (_Match(found, part, None if new == old else new) for found in seeds)
    yield from (_Match(found, part, None) for found in candidates)


class Swap:
    """One request's swap. Afterwards it knows which parts it found, and where."""

    def __init__(self, texts: Texts) -> None:
        self.found: dict[str, None] = {}
        self.changed = False
        self._texts = texts
        self._marked: dict[str, str] = {}

    def apply(self, data: Any, is_result: bool = False) -> Any:
        if isinstance(data, str):
            sent, marked, parts = self._texts.swapped(data, is_result)
            if parts:
                self.found |= dict.fromkeys(parts)
                self.changed |= sent != data
                self._marked[sent] = marked
            return sent
        if isinstance(data, list):
            return [self.apply(item, is_result) for item in data]
        if not isinstance(data, dict) or _is_the_models_own(data):
            return data
        is_result = is_result or data.get("role") in _RESULTS or data.get("type") in _RESULTS
        return {
            name: item
            if name in _IDENTIFIERS and isinstance(item, str)
            else self.apply(item, is_result)
            for name, item in data.items()
        }

    def marked(self, text: str) -> str:
        """A text as it was sent, with each part's name in place of its words."""
        return self._marked.get(text, text)


def _is_the_models_own(data: dict[str, Any]) -> bool:
    return data.get("role") == "assistant" or data.get("type") in ("function_call", "reasoning")


def _without_overlaps(matches: list[_Match]) -> list[_Match]:
    kept: list[_Match] = []
    for match in sorted(matches, key=lambda match: match.found.start - match.found.end):
        if not any(_overlap(match.found, other.found) for other in kept):
            kept.append(match)
    return sorted(kept, key=lambda match: match.found.start)


def _overlap(one: Found, other: Found) -> bool:
    return one.start < other.end and other.start < one.end


def _mark(part: str, values: dict[str, str]) -> str:
    filled = "".join(f", with {slot} = {value}" for slot, value in values.items())
    return f"<the artifact{filled}>" if part == WHOLE else f"<part {part}{filled}>"
