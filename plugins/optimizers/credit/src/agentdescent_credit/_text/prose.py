"""Puts two writers' words side by side, so that they read as prose."""

from __future__ import annotations

import re

_WORD = re.compile(r"\w+")
_MARKER = re.compile(r"\s*(?:[-*+>]|\d{1,9}[.)])\s+")
_LABEL = re.compile(r"[^:.\n]{1,60}:[*_]*\s+")
_SENTENCE_GAP = re.compile(r"(?<=[.!?])(?<!e\.g\.)(?<!i\.e\.)\s+|\s*\n\s*")
_ENDS_SENTENCE = re.compile(r"[.!?\u3002][\"')*_]*\Z")
_NOT_SENTENCES = re.compile(r"^\s*(?:#|\||```|~~~)", re.MULTILINE)
# From the mark that binds a clause most closely to the words before it, to the loosest.
_MARKS = "(,:;.!?"
_FEWEST_WORDS = 3
_LONGEST_BLOCK = 1000


def words(text: str) -> list[str]:
    return _WORD.findall(text.casefold())


def without_marker(text: str) -> str:
    """The text without a list's bullet or number."""
    marker = _MARKER.match(text)
    return text[marker.end() :] if marker else text


def join_additions(one: str, other: str) -> str:
    """Two runs of words that were added at one place, each with the space that comes before it."""
    if _says(one, other):
        return one
    if _says(other, one):
        return other
    one, other = sorted((one, other), key=_looseness)
    opening = other.lstrip(" ")[:1]
    if other[0] in _MARKS[1:]:
        return one.rstrip(_MARKS[1:]) + other
    if one[-1].isalnum() and opening.isalnum():
        both_sentences = opening.isupper() and one.lstrip()[0].isupper() and len(words(one)) > 1
        if both_sentences:
            return f"{one}.{other}"
        return one + other if words(other)[0] in ("and", "or") else f"{one},{other}"
    return one + other


def append_sentences(base: str, first: str, second: str) -> str | None:
    """The first rewrite and then the second's new sentences, if both are short prose."""
    if len(second) > _LONGEST_BLOCK or not all(map(_is_sentences, (first, second))):
        return None
    body, label = without_marker(second), _LABEL.match(without_marker(first))
    if label:
        body = body.removeprefix(label[0])
    new = [part for part in _SENTENCE_GAP.split(body) if words(part) and not _says(base, part)]
    if not new:
        return None
    new = [_as_sentence(without_marker(part)) for part in new if not _says(first, part)]
    return " ".join([_closed(first), *new]) if new else first


def _says(text: str, part: str) -> bool:
    return f" {' '.join(words(part))} " in f" {' '.join(words(text))} " or not words(part)


def _looseness(addition: str) -> tuple[bool, bool, int]:
    """Words that go on with the phrase come first, then clauses, sentences and lines."""
    text = addition.strip()
    return "\n" in addition, bool(_SENTENCE_GAP.search(text)), _MARKS.find(text[:1])


def _is_sentences(text: str) -> bool:
    return len(text.split()) >= _FEWEST_WORDS and not _NOT_SENTENCES.search(text)


def _closed(text: str) -> str:
    text = text.rstrip()
    return text if _ENDS_SENTENCE.search(text) else text.rstrip(",;:") + "."


def _as_sentence(text: str) -> str:
    opening = text.split()[0]
    # A name such as `card_arrival` or `iOS` keeps its case.
    is_plain = opening.isalpha() and opening.islower()
    return _closed(text[0].upper() + text[1:] if is_plain else text)
