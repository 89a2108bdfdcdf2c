"""Puts a candidate's texts into a request, where the agent wrote the seed's."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Any, NamedTuple

from agentdescent import placeholders

WHOLE = "artifact"
"""The name of the one text of an artifact that has no parts."""

_IDENTIFIERS = frozenset(
    {"model", "role", "type", "name", "id", "call_id", "tool_call_id", "tool_use_id", "url", "data"}
)


class _Match(NamedTuple):
    start: int
    end: int
    part: str | None
    text: str
    """What is sent in its place."""
    values: dict[str, str]


class _Swapped(NamedTuple):
    sent: str
    marked: str
    parts: list[str]


class Texts:
    """One rollout's texts. Each request repeats most of the last, so a string is searched once."""

    def __init__(self, seed: Mapping[str, str], candidate: Mapping[str, str], prompt: str) -> None:
        self._seed, self._candidate, self._prompt = seed, candidate, prompt
        self._swapped: dict[str, _Swapped] = {}
        for text in (*seed.values(), *candidate.values()):
            _patterns(text.strip())  # here, compiling holds up no request

    @property
    def unmatched(self) -> list[str]:
        """The strings of its requests that held no part."""
        return [text for text, swapped in self._swapped.items() if not swapped.parts]

    def swapped(self, text: str) -> _Swapped:
        if text not in self._swapped:
            sent, marked, parts = text, text, list[str]()
            for start, end, part, new, values in _without_overlaps([*self._matches(text)])[::-1]:
                if part:
                    parts.insert(0, part)
                    sent = sent[:start] + new + sent[end:]
                    marked = marked[:start] + _mark(part, values) + marked[end:]
            self._swapped[text] = _Swapped(sent, marked, parts)
        return self._swapped[text]

    def _matches(self, text: str) -> Iterator[_Match]:
        for part, seed in self._seed.items():
            old, new = seed.strip(), self._candidate[part].strip()
            for found, values in _find(old, text):
                sent = found[0] if new == old else _fill(new, values)
                yield _Match(*found.span(), part, sent, values)
            # An agent that reads the artifact itself has sent the candidate already.
            for found, values in _find(new, text) if new != old else ():
                yield _Match(*found.span(), part, found[0], values)
        # A task that quotes a part must reach the model as it is.
        if self._prompt and (start := text.find(self._prompt)) >= 0:
            yield _Match(start, start + len(self._prompt), None, self._prompt, {})


class Swap:
    """One request's swap. Afterwards it knows which parts it found, and where."""

    def __init__(self, texts: Texts) -> None:
        self.found: dict[str, None] = {}
        self.changed = False
        self._texts = texts
        self._marked: dict[str, str] = {}

    def apply(self, data: Any) -> Any:
        if isinstance(data, str):
            sent, marked, parts = self._texts.swapped(data)
            if parts:
                self.found |= dict.fromkeys(parts)
                self.changed |= sent != data
                self._marked[sent] = marked
            return sent
        if isinstance(data, list):
            return [*map(self.apply, data)]
        if not isinstance(data, dict) or _is_the_models_own(data):
            return data
        return {
            name: value if name in _IDENTIFIERS and isinstance(value, str) else self.apply(value)
            for name, value in data.items()
        }

    def marked(self, text: str) -> str:
        """A text as it was sent, with each part's name in place of its words."""
        return self._marked.get(text, text)


def _is_the_models_own(data: dict[str, Any]) -> bool:
    return data.get("role") == "assistant" or data.get("type") in ("function_call", "reasoning")


def _without_overlaps(matches: list[_Match]) -> list[_Match]:
    kept: list[_Match] = []
    for match in sorted(matches, key=lambda match: match.start - match.end):
        if all(match.end <= other.start or other.end <= match.start for other in kept):
            kept.append(match)
    return sorted(kept, key=lambda match: match.start)


def _find(wanted: str, text: str) -> Iterator[tuple[re.Match[str], dict[str, str]]]:
    """Each place where a text stands, with what the agent put in its placeholders."""
    word, exact, template, slots = _patterns(wanted)
    if word and word in text:
        if found := [*exact.finditer(text)]:
            yield from ((match, {}) for match in found)
        elif template:
            for match in template.finditer(text):
                yield match, dict(zip(slots, match.groups(), strict=True))


@lru_cache(256)
def _patterns(text: str) -> tuple[str, re.Pattern[str], re.Pattern[str] | None, list[str]]:
    """A word to look for first, the text's pattern, that of its filled forms, and their slots."""
    names = placeholders(text)
    pieces = _slots(names).split(text) if names else [text]
    literals, slots = pieces[::2], pieces[1::2]
    word = max(" ".join(literals).split(), key=len, default="")
    # A short text must not be found inside a longer word. Scripts with no spaces have no such edge.
    before, after = (
        edge * bool(re.match("[A-Za-z0-9]", end))
        for edge, end in (("(?<![A-Za-z0-9_])", text[:1]), ("(?![A-Za-z0-9_])", text[-1:]))
    )
    exact = re.compile(before + _spaced(text) + after)
    if not slots:
        return word, exact, None, slots
    # Atomic groups keep the search from trying every way to fill the slots.
    filled = [f"(?>(.*?){_spaced(literal)})" for literal in literals[1:]]
    if not literals[-1]:
        filled[-1] = "(.*)"
    opening = before + _spaced(literals[0]) if literals[0] else r"\A"
    return word, exact, re.compile(opening + "".join(filled), re.DOTALL), slots


def _spaced(text: str) -> str:
    """Agents indent, wrap and dedent their prompts, so any space stands for any other."""
    return r"\s+".join(map(re.escape, re.split(r"\s+", text)))


def _slots(names: list[str]) -> re.Pattern[str]:
    return re.compile("(" + "|".join(map(re.escape, sorted(names, key=len, reverse=True))) + ")")


def _fill(text: str, values: dict[str, str]) -> str:
    return _slots([*values]).sub(lambda slot: values[slot[0]], text) if values else text


def _mark(part: str, values: dict[str, str]) -> str:
    filled = "".join(f", with {slot} = {value}" for slot, value in values.items())
    return f"<the artifact{filled}>" if part == WHOLE else f"<part {part}{filled}>"
