"""What an edit must keep of a prompt that the user's own template engine fills."""

from __future__ import annotations

import re
from functools import lru_cache

from attrs import frozen

from agentdescent._contracts.errors import ProposalRefused

# Each pattern begins with one plain character, because a search for a literal is far faster.
_STATEMENT = re.compile(
    r"""\{(?: % (?:(?!\{%).)*? %\}
            | \{[-~]?\s* (?:[#/^] | (?:if|else|end|range|with|define|block)\b) [^{}]* \}\} )""",
    re.DOTALL | re.VERBOSE,
)
# `{{"key": 1}}` is no field: it is how `str.format` writes JSON.
_FIELD = re.compile(
    r"""\{(?: \{\{ [^{}\n]+ \}\}\}
            | \{[-~+]?\s* (?:[^\W\d]|[.$@>&(]|(?:'[^'\n]*'|"[^"\n]*")(?!\s*:)) [^{}]* \}\}
            | (?<=(\$)\{) \w [^{}\n]* \}
            | \w[\w.\[\]-]* (?:[!:][^{}\s"']*)? \} )""",
    re.VERBOSE,
)
# A second dollar sign would make it a formula.
_VARIABLE = re.compile(r"\$[A-Za-z_]\w+\b(?!\$)")
_SLOT = re.compile(r"\{(?:[^\W\d]\w*|\d+)(?:\.\w+|\[\w+\])*(?:[!:][^{}\s\"']*)?\}")
_ESCAPE_OR_SLOT = re.compile(rf"\{{\{{|\}}\}}|{_SLOT.pattern}")
# The braces of `\boxed{answer}`, `\frac{1}{2}`, `x^{2}` and `\d{4}` are no sign of `str.format`.
_LATEX = re.compile(r"(?:\\(?![nt]\{)[a-zA-Z]+|\^)(?:\{\w+\})+")
_OPENING = re.compile(r"\{[{%]")


@frozen
class _Template:
    fields: frozenset[str]
    variables: frozenset[str]
    statements: list[str]
    unclosed: int
    """How many tags are opened, as by `{{`, and are neither a field nor a statement."""


def template_fields(text: str) -> frozenset[str]:
    """The fields in braces, as written: `{name}`, `{0:.2f}`, `${HOME}`, `{{- user.name -}}`."""
    return _read(text).fields


def is_template(text: str) -> bool:
    """Whether a text holds a field, a `$VARIABLE` or a statement."""
    found = _read(text)
    return bool(found.fields or found.variables or found.statements)


def check_template(seed: str, text: str) -> None:
    """Raise `ProposalRefused` if the engine that fills `seed` could not fill `text` as well.

    It knows the syntax of `str.format`, Jinja, Handlebars, Go's templates and the shell's
    variables. A seed with none of that allows any text.
    """
    if not is_template(seed):
        return
    before, after = _read(seed), _read(text)
    if lost := (before.fields - after.fields) | (before.variables - after.variables):
        raise ProposalRefused("lost-placeholder", f"the text must keep {', '.join(sorted(lost))}")
    if before.statements != after.statements:
        raise ProposalRefused("locked", "the template's statements must stay as they are, in order")
    if _suits_format(seed):
        # A doubled brace crashes no engine that fills such slots, so an edit can still show JSON.
        if _has_lone_brace(text):
            detail = "the text is a template with slots, so double each other brace"
            raise ProposalRefused("braces", detail)
    elif after.unclosed > before.unclosed and _OPENING.search(seed):
        raise ProposalRefused("braces", "the text is a template, so {{ and {% may only open tags")


@lru_cache(maxsize=128)
def _read(text: str) -> _Template:
    rest = _STATEMENT.sub(" ", text)
    return _Template(
        frozenset((field[1] or "") + field[0] for field in _FIELD.finditer(rest)),
        frozenset(_VARIABLE.findall(rest)),
        _STATEMENT.findall(text),
        len(_OPENING.findall(_FIELD.sub(" ", rest))) if _OPENING.search(rest) else 0,
    )


@lru_cache(maxsize=128)
def _suits_format(seed: str) -> bool:
    fields = template_fields(_LATEX.sub(" ", seed))
    return any(map(_SLOT.fullmatch, fields)) and not _has_lone_brace(seed)


def _has_lone_brace(text: str) -> bool:
    rest = _ESCAPE_OR_SLOT.sub("", text)
    return "{" in rest or "}" in rest
