"""A number as a workbook's cell shows it."""

from __future__ import annotations

import re
from decimal import ROUND_HALF_UP, Decimal, localcontext
from functools import lru_cache

from attrs import frozen

# A section's words: quoted, escaped, a currency, what only pads or colours, and bare signs.
_WORDS = re.compile(r'"([^"]*)"|\\(.)|\[\$([^\]-]*)[^\]]*\]|[_*].|\[[A-Za-z]+\d*\]|([^\w\[@/#?])')
_DIGITS = re.compile(r"([#?0]+(?:[, -]?[#?0]+)*)(,*)(?:\.([#?0]+)(,*))?(?:[Ee]\+(0+))?")
_SECTION = re.compile(r'(?:"[^"]*"|\\.|[^;])*')


@frozen
class _Format:
    before: str
    digits: re.Match[str] | None
    after: str
    percent: bool


def shown(value: float, number_format: str) -> str:
    """Under a format with conditions or fractions, the number is given in full."""
    sections = _sections(number_format)
    own = 1 if value < 0 else 2 if value == 0 else 0
    style = _parsed(sections[own if own < len(sections) else 0])
    plain = str(value) if isinstance(value, int) else f"{value:.15g}"
    if style is None or style.digits is None:  # accountants show 0 as a dash, which is no answer
        return plain
    digits = _digits(abs(Decimal(plain)) * (100 if style.percent else 1), style.digits)
    # A format that marks a negative number by its colour alone still needs the sign.
    marked = len(sections) > 1 and {*style.before, *style.after} & {"-", "−", "("}
    sign = "-" if value < 0 and not marked and digits.strip("0.,") else ""
    return f"{sign}{style.before}{digits}{style.after}".strip()


@lru_cache(maxsize=256)
def _sections(number_format: str) -> list[str]:
    """The formats of positive numbers, negative ones and zero, as far as they are given."""
    return [each for each in _SECTION.findall(number_format) if each not in ("", "@")] or [""]


@lru_cache(maxsize=256)
def _parsed(section: str) -> _Format | None:
    words, digits, percent, at = ["", ""], None, False, 0
    while at < len(section):
        if digits is None and (found := _DIGITS.match(section, at)):
            digits = found
        elif found := _WORDS.match(section, at):
            words[digits is not None] += "".join(found.groups(""))
            percent |= found[4] == "%"
        else:
            return None
        at = found.end()
    return _Format(words[0], digits, words[1], percent)


def _digits(size: Decimal, pattern: re.Match[str]) -> str:
    whole, thousands, decimals, more_thousands, exponent = pattern.groups("")
    size /= 1000 ** len(thousands + more_thousands)
    with localcontext(rounding=ROUND_HALF_UP):
        if exponent:
            mantissa, _, power = f"{size:.{len(decimals)}E}".partition("E")
            return f"{mantissa}E{int(power) if size else 0:+0{len(exponent) + 1}}"
        before, _, after = f"{size:.{len(decimals)}f}".partition(".")
    before = before.lstrip("0").zfill(whole.count("0"))
    if "," in whole:
        before = re.sub(r"(?<=\d)(?=(\d{3})+$)", ",", before)
    else:  # a code, such as 000-0000, has its marks at fixed places from the right
        for place, mark in enumerate(reversed(whole)):
            if mark in " -" and place < len(before):
                before = f"{before[:-place]}{mark}{before[-place:]}"
    after = after.rstrip("0").ljust(decimals.count("0"), "0")
    return f"{before}.{after}".rstrip(".") or "0"
