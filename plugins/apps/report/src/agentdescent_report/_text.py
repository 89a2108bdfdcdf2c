"""Values as a reader sees them, in a page or a terminal."""

from __future__ import annotations

import math
import re
from decimal import Decimal

# Control codes, the marks that reorder a line, and halves of surrogate pairs.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(value: object) -> str:
    """A value as text, with each control code or reordering mark written as its escape."""
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], str(value))


def quantity(value: float, signed: bool = False) -> str:
    """A metric of any size, to about three figures and without an exponent where that is short."""
    sign, size = "+" * signed, abs(value)
    if size and not 1e-7 <= size < 1e12:
        return f"{value:{sign}.3g}"
    decimals = max(0, 2 - math.floor(math.log10(size))) if size else 0
    text = f"{value:{sign},.{decimals}f}"
    return text.rstrip("0").rstrip(".") if decimals else text


def money(cost: float | None) -> str:
    """A cost in dollars, or `unknown` for a model with no price."""
    if cost is None:
        return "unknown"
    if 0 < cost < 0.0001:  # four places would make a paid call look free
        return f"${Decimal(f'{cost:.2g}'):f}"
    return f"${cost:,.{2 if cost >= 1 or not cost else 4}f}"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def quoted(value: object, length: int = 80) -> str:
    """The start of a text on one line, to stand inside a sentence."""
    line = " ".join(str(value).split())
    return f'"{line}"' if len(line) <= length else f'"{line[: length - 3]}..."'
