"""Backslash escapes that Python and JavaScript both read."""

from __future__ import annotations

import re
from collections.abc import Callable

_NAMED = {"\n": "\\n", "\r": "\\r", "\t": "\\t"}
_UNPRINTABLE = r"[\x00-\x08\x0b-\x1f\x7f\u2028\u2029\ud800-\udfff]"


def encoder(quote: str, newline: str | None, astral: str) -> Callable[[str, bool], str]:
    """Spells a text between these quotes. `newline` is for a string that may span lines.

    `astral` formats the escape of a character past U+FFFF.
    """

    def escape(match: re.Match[str]) -> str:
        text = match[0]
        if text in _NAMED:
            return _NAMED[text]
        if text.isascii() and text.isprintable():
            return "".join(f"\\{letter}" for letter in text)
        return f"\\u{ord(text):04x}" if ord(text) <= 0xFFFF else astral.format(ord(text))

    def encode(text: str, strict: bool) -> str:
        marks = [r"\\", _UNPRINTABLE, quote[0] if strict else quote]
        marks += [r"[^\x00-\x7f]"] * strict + [r"[\n\t]"] * (newline is None)
        if quote == "`":
            marks.append(r"[${]" if strict else r"\$(?=\{)")
        return re.sub("|".join(marks), escape, text).replace("\n", newline or "\n")

    return encode
