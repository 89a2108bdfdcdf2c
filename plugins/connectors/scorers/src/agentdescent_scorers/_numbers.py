"""Finds the final answer of a worked solution, and numbers as people and LaTeX write them."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Callable
from fractions import Fraction

from attrs import frozen

_BOX = re.compile(r"\\(?:boxed|fbox)\s*\{")
_BRACE = re.compile(r"\\.|[{}]")
_HASHES_AND_NUMBER = re.compile(r"####[ \t]*([-−]?[$€£]?[\d.,/]*\d%?)[ \t\r]*$", re.MULTILINE)
_IN_WORDS = re.compile(r"\banswer(?: is\b:?|:)\s*", re.IGNORECASE)
_SYMBOLS = re.compile(r"\\(?:sqrt|pi|infty|log|ln|sin|cos|tan|pm|[dtc]?frac)(?![a-z])|[√π∞±^]")

_EQUALS = re.compile(r"=|: |≈|\\approx")
_REMARK = re.compile(r"(?<=\s)\([^()]*\)\W*$")

_DECIMAL = r"(?:\d{1,3}(?:,\d{3})+(?!\d)(?:\.\d+)?|\d+(?:\.\d+)?|(?<!\w)\.\d+)"
_PART = r"\s*(?:\{\s*(-?)\s*([\d.,]*\d)\s*\}|(\d))"
_NUMBER = re.compile(
    rf"""
    (?: (?<![\w)]) (?P<minus>-) [$€£]? )?
    (?<![\d.]) (?:
        (?: (?P<whole>\d+) [ ] (?=\d{{1,2}}/\d) )?
        (?P<over>{_DECIMAL}) / (?P<under>(?=[0.]*[1-9]){_DECIMAL}) (?![\d/]|\.\d)
      | (?P<base>\d{{1,6}}) \^ (?P<brace>\{{)? (?P<power>-?\d{{1,2}}) (?(brace)\}}|(?!\d))
      | (?P<plain>{_DECIMAL} (?: [eE][-+]?\d{{1,3}} (?!\d) )? )
    )
    (?P<percent>[ ]?%)?
    """,
    re.VERBOSE,
)
_PLAIN = re.compile(r"-?\d+(?:\.\d+)?")
_LONGEST_NUMBER = 1000


def _fraction(match: re.Match[str]) -> str:
    whole, sign, over, over_digit, other_sign, under, under_digit = match.groups(default="")
    minus = "-" * (sign != other_sign)
    return f"{whole}{' ' * bool(whole)}{minus}{over or over_digit}/{under or under_digit}"


def _vulgar(match: re.Match[str]) -> str:
    fraction = unicodedata.normalize("NFKC", match[2]).replace("\u2044", "/")
    return f"{match[1]} {fraction}" if match[1] else fraction


_SPELLINGS: list[tuple[str, str | Callable[[re.Match[str]], str]]] = [
    (r"\.\.\.", " "),
    (r"(?<=\d)\uff0e(?=\d)", "."),
    (r"\uff0d(?=\d)", "-"),
    (r"−|(?<![\w)])\u2013(?=\d)", "-"),
    (r"(?<=\d)(?: / |\u2044| ?\\over ?)(?=\d)", "/"),
    (r"\\!", ""),
    (r"\\([$%])", r"\1"),
    (r"(?<=\d)(?:\{,\}|,?\\[, ;]|[\u00a0\u2009\u202f])(?=\d{3}(?!\d))", ","),
    (r"(?<=\d)\{[,.]\}(?=\d)", "."),
    (r"\^\s*(?:\\circ|\{\\circ\})", "°"),
    (r"(\\(?:text|mathrm|mbox)\{[^{}\d]*\}|\b(?:[ckm]?m|ft|in|units?))\^(?:\d|\{\d\})", r"\1"),
    (r"\\(?:text|textbf|mathbf|mathrm|mbox)\{([^{}]*)\}", r"\1"),
    (r"(?<=\d)\s*(?:\\times|\\cdot|[×x*])\s*10\^\{?([-+]?\d{1,3})\}?", r"e\1"),
    (r"(?<!\w)-\s+(?=\\[dtc]?frac)", "-"),
    (rf"(?:(?<![\d.])(\d+)(?:\s|\\[, ])*)?\\[dtc]?frac{_PART}{_PART}", _fraction),
    (r"(?:(?<![\d.])(\d+) ?)?([¼-¾⅐-⅞])", _vulgar),
    (r"(?<![\w-])--(?=\d+/)", ""),
]


@frozen
class Number:
    text: str
    value: Fraction
    is_percent: bool


def final_answer(solution: str) -> str | None:
    r"""What a worked solution marks as its answer: in `\boxed{}`, after `####` or "answer is"."""
    if (found := marked(solution)) is not None:
        return found
    _, *after = _IN_WORDS.split(solution.strip())
    return after[-1].removesuffix(".") if after and after[-1] and "\n" not in after[-1] else None


def marked(text: str) -> str | None:
    """The content of the last box, or else what follows the last `####`."""
    if boxes := list(_BOX.finditer(text)):
        depth, start = 1, boxes[-1].end()
        for brace in _BRACE.finditer(text, start):
            depth += {"{": 1, "}": -1}.get(brace[0], 0)
            if not depth:
                return text[start : brace.start()].strip()
    # Markdown's headings begin with #### too, so only the last line, or a lone number, counts.
    _, hashes, rest = text.rpartition("####")
    if hashes and rest.strip() and "\n" not in rest.rstrip():
        return rest.strip()
    numbers: list[str] = _HASHES_AND_NUMBER.findall(text)
    return numbers[-1] if numbers else None


def is_plain(text: str) -> bool:
    return bool(_PLAIN.fullmatch(text)) and len(text) <= _LONGEST_NUMBER


def numbers_in(text: str) -> list[Number]:
    return [
        Number(match[0], _size(match) * (-1 if match["minus"] else 1), bool(match["percent"]))
        for match in _NUMBER.finditer(_respelled(text))
        if len(match[0]) <= _LONGEST_NUMBER
    ]


def numbers_given(answer: str) -> list[Number]:
    """The numbers that a final answer comes to, without its working or a closing remark."""
    parts = (_EQUALS.split(_REMARK.sub("", answer))[-1], _EQUALS.split(answer)[-1], answer)
    return next(filter(None, map(numbers_in, parts)), [])


def is_symbolic(answer: str) -> bool:
    """Whether it ends in an expression, such as a root, whose digits are not its value."""
    return bool(_SYMBOLS.search(_NUMBER.sub("", _respelled(answer.rpartition("=")[2]))))


def _respelled(text: str) -> str:
    for pattern, plain in _SPELLINGS:
        text = re.sub(pattern, plain, text)
    return text


def _size(match: re.Match[str]) -> Fraction:
    if match["plain"]:
        return Fraction(match["plain"].replace(",", ""))
    part = {name: (text or "").replace(",", "") for name, text in match.groupdict().items()}
    if part["over"]:
        return Fraction(part["whole"] or 0) + Fraction(part["over"]) / Fraction(part["under"])
    base = Fraction(part["base"])
    return base ** int(part["power"]) if base else base
