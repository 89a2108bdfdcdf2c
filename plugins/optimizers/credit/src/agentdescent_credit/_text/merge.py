"""A three-way merge of two rewrites of one text: by lines, then sentences, then words."""

from __future__ import annotations

import json
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from difflib import SequenceMatcher
from functools import lru_cache
from typing import NamedTuple

from agentdescent_credit._text.prose import join_additions, words

_LINE = re.compile(r"[^\n]*\n")
_SENTENCE = re.compile(r"\s*\S.*?(?:(?<!e\.g)(?<!i\.e)[.!?](?=\s)|\Z)|\s+", re.DOTALL)
# A token carries the space before it, so that an added clause is one run of tokens.
_TOKEN = re.compile(r"\s*(?:e\.g\.|i\.e\.|\w+(?:[.'\u2019-]\w+)*|\S)|\s+")
# Two changes this few words apart are one rewrite. Another's words between them would be nonsense.
_CHANCE_MATCH = 2
# A sentence that lost this many words, and a third of all it had, is a new sentence.
_REWORDED = 4
# Rewrites that share this many new words, and half of them, say one thing in two ways.
_SHARED_WORDS = 3
_LONGEST_CLAUSE = 10
# difflib takes quadratic time, unless it may ignore the tokens that are most common.
_LONGEST_EXACT = 1000


class Paraphrases(Exception):
    """Two rewrites say the same. Merged they would be nonsense, and side by side a repetition."""


class _Change(NamedTuple):
    """New text for the base's tokens from `start` to `end`. `side` is the rewrite that made it."""

    start: int
    end: int
    side: int
    text: str


def merge(base: str, first: str, second: str, prose: bool) -> str | None:
    """The base with the changes of both rewrites, or `None` if they change the same words."""
    if base == first or first == second:
        return second
    if base == second:
        return first
    if any("\n" in text for text in (base, first, second)):
        merged = _by_lines(base, first, second, prose)
    else:
        merged = _within_lines(base, first, second, prose)
    if merged is not None and is_json(first) and is_json(second) and not is_json(merged):
        return None
    return merged


def is_json(text: str) -> bool:
    """Whether the text is a JSON object or array."""
    if not text.lstrip().startswith(("{", "[")):
        return False
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return False
    return True


def _by_lines(base: str, first: str, second: str, prose: bool) -> str | None:
    def clash(old: str, one: str, other: str) -> str | None:
        if old:
            return _within_lines(old, one, other, prose)
        if f"\n{one}" in f"\n{other}" or f"\n{other}" in f"\n{one}":
            return max(one, other, key=len)
        return one + other

    # The added line ending lets a last line match itself when another line is put after it.
    end = "\r\n" if "\r\n" in base else "\n"
    merged = _merged(_LINE, base + end, first + end, second + end, clash)
    return merged and merged.removesuffix(end)


def _within_lines(base: str, first: str, second: str, prose: bool) -> str | None:
    # The added space lets a first word match itself when another word is put before it.
    texts = f" {base}", f" {first}", f" {second}"
    if prose:
        merged = _merged(_SENTENCE, *texts, _clash_of_sentences)
    else:
        merged = _merged(_TOKEN, *texts, lambda *_: None)
    return merged and merged.removeprefix(" ")


def _clash_of_sentences(old: str, one: str, other: str) -> str | None:
    if not old:
        return join_additions(one, other)
    reworded = _is_reworded(old, one) or _is_reworded(old, other)
    merged = None if reworded else _merged(_TOKEN, old, one, other, _clash_of_words)
    if merged not in (one, other) and _say_the_same(old, one, other):
        raise Paraphrases
    return merged


def _say_the_same(old: str, one: str, other: str) -> bool:
    """Whether two rewrites of a sentence bring much the same words to it."""
    added = [set(words(new)) - set(words(old)) for new in (one, other)]
    shared = len(added[0] & added[1])
    if shared < max(_SHARED_WORDS, min(map(len, added)) / 2):
        return False
    # Two short clauses of one pattern, such as "or if it is lost", may well say different things.
    return not all(_adds_a_clause(old, new) for new in (one, other))


def _adds_a_clause(old: str, new: str) -> bool:
    (change, *more) = _changes(_TOKEN, old, new, 0)
    return not more and change.start == change.end and len(words(change.text)) < _LONGEST_CLAUSE


def _clash_of_words(old: str, one: str, other: str) -> str | None:
    if not old:
        return join_additions(one, other)
    # Both made the same change, and one of them went on to add something.
    shorter, longer = sorted((one, other), key=len)
    tokens = _TOKEN.findall(shorter)
    return longer if tokens and _TOKEN.findall(longer)[: len(tokens)] == tokens else None


def _is_reworded(old: str, new: str) -> bool:
    before, after = Counter(words(old)), Counter(words(new))
    lost = (before - after).total()
    return bool(after - before) and lost >= max(_REWORDED, before.total() / 3)


def _merged(
    unit: re.Pattern[str],
    base: str,
    first: str,
    second: str,
    clash: Callable[[str, str, str], str | None],
) -> str | None:
    tokens = unit.findall(base)
    changes = sorted([*_changes(unit, base, first, 0), *_changes(unit, base, second, 1)])
    parts, done = [], 0
    for start, end, group in _overlapping(changes):
        old = "".join(tokens[start:end])
        one, other = (
            _applied(tokens, start, end, [change for change in group if change.side == side])
            for side in (0, 1)
        )
        text = other if one in (old, other) else one if other == old else clash(old, one, other)
        if text is None:
            return None
        parts += [*tokens[done:start], text]
        done = end
    return "".join([*parts, *tokens[done:]])


@lru_cache(maxsize=4096)
def _changes(unit: re.Pattern[str], base: str, new: str, side: int) -> Sequence[_Change]:
    old, now = unit.findall(base), unit.findall(new)
    # With the common start left out, an addition that repeats earlier words is found after them.
    same = next(
        (n for n, (a, b) in enumerate(zip(old, now, strict=False)) if a != b),
        min(len(old), len(now)),
    )
    old, now = old[same:], now[same:]
    matcher = SequenceMatcher(None, old, now, autojunk=len(old) > _LONGEST_EXACT)
    spans: list[tuple[int, int, int, int]] = []
    for verb, start, end, new_start, new_end in matcher.get_opcodes():
        if verb == "equal":
            continue
        if unit is _TOKEN and spans and start < end:
            last_start, last_end, last_new_start, _ = spans[-1]
            if last_start < last_end and start - last_end <= _CHANCE_MATCH:
                spans[-1] = (last_start, end, last_new_start, new_end)
                continue
        spans.append((start, end, new_start, new_end))
    return [_Change(same + a, same + b, side, "".join(now[c:d])) for a, b, c, d in spans]


def _overlapping(changes: list[_Change]) -> Iterator[tuple[int, int, list[_Change]]]:
    """Sorted changes in groups that share a token, or that add text at one place."""
    group: list[_Change] = []
    start = end = 0
    for change in changes:
        if group and (change.start < end or change.end == start):
            group.append(change)
            end = max(end, change.end)
            continue
        if group:
            yield start, end, group
        start, end, group = change.start, change.end, [change]
    if group:
        yield start, end, group


def _applied(tokens: list[str], start: int, end: int, changes: list[_Change]) -> str:
    parts = []
    for change in changes:
        parts += [*tokens[start : change.start], change.text]
        start = change.end
    return "".join([*parts, *tokens[start:end]])
