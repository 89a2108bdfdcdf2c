"""The string literals of a Python file."""

from __future__ import annotations

import ast
import re
import warnings
from collections.abc import Iterator
from itertools import accumulate

from agentdescent import ConfigError
from agentdescent_cli._parts.escaping import encoder
from agentdescent_cli._parts.literal import FIELD, Literal, Piece, Quoting, newline_of

_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")
_TOKEN = re.compile(r"""#[^\r\n]*|([A-Za-z]{0,2})("{3}|'{3}|["'])((?:\\.|[^\\])*?)\2""", re.DOTALL)
_ESCAPE = r"""\r\n?|\\(?:\r\n|[\n\r\\'"abfnrtv]|[0-7]{1,3}|x\w{2}|u\w{4}|U\w{8}|N\{[^}]*\})"""
_BRACES = r"\{\{|\}\}|\{(?:[^{}]|\{[^{}]*\})*\}"


def literals(source: str) -> list[Literal]:
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(source.encode(errors="replace"))
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        raise ConfigError(f"it does not parse as Python: {error}") from error
    lines, newline = _LINE.findall(source), newline_of(source)
    starts = [0, *accumulate(map(len, lines))]

    def offset(line: int, column: int) -> int:  # `ast` counts columns in bytes.
        return starts[line - 1] + len(lines[line - 1].encode()[:column].decode(errors="ignore"))

    found = []
    for node, value, is_template in _strings(tree):
        start = offset(node.lineno, node.col_offset)
        end = offset(node.end_lineno or 0, node.end_col_offset or 0)
        tokens = [token for token in _TOKEN.finditer(source, start, end) if token[2]]
        pieces = [Piece(*t.span(3), _quoting(t[2], "f" in t[1].lower(), newline)) for t in tokens]
        refusal = ""
        if any("r" in token[1].lower() for token in tokens):
            refusal = "a raw string cannot hold every text; write it without the r"
        elif is_template:
            refusal = "format() or % would misread a new brace or % in it; make it an f-string"
        elif "".join(piece.value(source) for piece in pieces) != value:
            refusal = "its spelling is too unusual to follow; give the text a string of its own"
        found.append(Literal(start, value, pieces, refusal))
    return sorted(found, key=lambda literal: literal.start)


def _strings(tree: ast.AST) -> Iterator[tuple[ast.expr, str, bool]]:
    """Each string with its value, and whether `format` or `%` is applied to it."""
    waiting = [(tree, False)]
    while waiting:
        node, is_template = waiting.pop()
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            yield node, node.value, is_template
        elif isinstance(node, ast.JoinedStr):
            texts = (str(v.value) if isinstance(v, ast.Constant) else FIELD for v in node.values)
            yield node, "".join(texts), is_template
        elif type(node).__name__ != "TemplateStr":  # Its constants have no quotes of their own.
            waiting += [(child, child is _template(node)) for child in ast.iter_child_nodes(node)]


def _template(node: ast.AST) -> ast.expr | None:
    if isinstance(node, ast.Attribute) and node.attr in ("format", "format_map"):
        return node.value
    return node.left if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Mod) else None


def _quoting(quote: str, has_fields: bool, newline: str) -> Quoting:
    encode = encoder(quote, newline if len(quote) == 3 else None, "\\U{:08x}")
    if not has_fields:
        return Quoting(_ESCAPE, _decode, encode)
    return Quoting(
        f"{_ESCAPE}|{_BRACES}",
        _decode,
        lambda text, strict: encode(text, strict).replace("{", "{{").replace("}", "}}"),
    )


def _decode(unit: str) -> str:
    if unit[0] in "{}":
        return unit[0] if unit in ("{{", "}}") else FIELD
    with warnings.catch_warnings(action="ignore"):
        return str(ast.literal_eval(f'"""{unit}"""'))
