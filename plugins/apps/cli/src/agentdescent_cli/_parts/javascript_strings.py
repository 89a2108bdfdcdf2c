"""The strings of a JavaScript or TypeScript file, found by their quotes."""

from __future__ import annotations

import re
import sys

from agentdescent import ConfigError
from agentdescent_cli._parts.escaping import encoder
from agentdescent_cli._parts.literal import FIELD, Literal, Piece, Quoting, literal_of, newline_of

# Comments and regular expressions are matched so that the quotes in them open no string.
_CODE = re.compile(
    r"""//[^\r\n]*|/\*.*?\*/
    |(?:[(,=:\[!&|?;>]|\breturn)\s*/(?![/*])(?:\\.|\[(?:\\.|[^\]\\\n])*\]|[^/\\\[\n])+/
    |(?P<quote>["'])(?P<body>(?:\\\r\n|\\.|[^\\\r\n])*?)(?P=quote)
    |[`{}]""",
    re.DOTALL | re.VERBOSE,
)
_TEMPLATE_TEXT = re.compile(r"(?:\\.|\$(?!\{)|[^\\`$])*", re.DOTALL)
_TAG = re.compile(r"[\w$]*\Z")
_PLAIN_TAGS = ("", "dedent", "return")
_PLUS = re.compile(r"""["'`]\s*\+\s*["'`]""")
_HEX = "[0-9a-fA-F]"
_ESCAPE = (
    rf"\r\n?|\\u[dD][89abAB]{_HEX}{{2}}\\u[dD][c-fC-F]{_HEX}{{2}}"
    rf"|\\(?:\r\n|x{_HEX}{{2}}|u{_HEX}{{4}}|u\{{{_HEX}{{1,6}}\}}|.)"
)
_NAMED = dict(zip("bfnrtv0", "\b\f\n\r\t\v\0", strict=True))
_FIELD = Quoting(".+", lambda unit: FIELD, lambda text, strict: text)


def literals(source: str, jsx: bool = False) -> list[Literal]:
    scanner = _Scanner(source, jsx)
    scanner.code(0, in_field=False)
    joined: list[Literal] = []
    for literal in sorted(scanner.found, key=lambda literal: literal.start):
        if joined and _PLUS.fullmatch(source, joined[-1].pieces[-1].end, literal.start):
            last = joined.pop()
            pieces, refusal = [*last.pieces, *literal.pieces], last.refusal or literal.refusal
            literal = Literal(last.start, last.value + literal.value, pieces, refusal)
        joined.append(literal)
    return joined


class _Scanner:
    def __init__(self, source: str, jsx: bool) -> None:
        self.source, self.jsx, self.newline = source, jsx, newline_of(source)
        self.found: list[Literal] = []

    def code(self, position: int, in_field: bool) -> int:
        """Read to the end of the file, or of the template's field, and return where that is."""
        depth = 0
        while token := _CODE.search(self.source, position):
            position = token.end()
            if token["quote"]:
                self._string(token)
            elif token[0] == "`":
                position = self._template(position)
            depth += {"{": 1, "}": -1}.get(token[0], 0)
            if in_field and depth < 0:
                return position
        return len(self.source)

    def _string(self, token: re.Match[str]) -> None:
        is_attribute = self.jsx and re.fullmatch(r"\w=", self.source[: token.start()][-2:])
        refusal = "a JSX attribute has no escapes; put braces around it" if is_attribute else ""
        piece = Piece(*token.span("body"), self._quoting(token["quote"]))
        self.found.append(literal_of(self.source, [piece], refusal))

    def _template(self, start: int) -> int:
        source, pieces, position = self.source, [], start
        while text := _TEMPLATE_TEXT.match(source, position):
            pieces.append(Piece(*text.span(), self._quoting("`")))
            if not source.startswith("${", position := text.end()):
                break
            position = self.code(position + 2, in_field=True)
            pieces.append(Piece(text.end(), position, _FIELD))
        if not source.startswith("`", position):
            line = source.count("\n", 0, start) + 1
            raise ConfigError(
                f"its strings cannot be told apart: the ` on line {line} never closes"
            )
        tag = _TAG.findall(source[max(0, start - 40) : start - 1])[0]
        refusal = "" if tag in _PLAIN_TAGS else f"the tag {tag} may read escapes in its own way"
        self.found.append(literal_of(source, pieces, refusal))
        return position + 1

    def _quoting(self, quote: str) -> Quoting:
        newline = self.newline if quote == "`" else None
        return Quoting(_ESCAPE, _decode, encoder(quote, newline, "\\u{{{:x}}}"))


def _decode(unit: str) -> str:
    if unit[0] == "\r":
        return "\n"
    if unit[1] in "\r\n":
        return ""
    if len(unit) == 2:
        return _NAMED.get(unit[1], unit[1])
    codes = (min(int(code, 16), sys.maxunicode) for code in re.findall(f"{_HEX}+", unit))
    return (
        "".join(map(chr, codes)).encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass")
    )
