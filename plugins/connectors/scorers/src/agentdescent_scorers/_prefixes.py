"""Expected cells that name a check, such as `icontains: hello`, as promptfoo's files have them."""

from __future__ import annotations

import re

from attrs import frozen

OF_TEXT = (
    *("equals", "starts-with", "regex", "contains", "contains-any", "contains-all"),
    *("icontains", "icontains-any", "icontains-all"),
)
OF_FORM = ("is-json", "contains-json")
RUBRICS = ("llm-rubric", "grade", "g-eval", "factuality", "model-graded-closedqa")
_OTHERS = (
    *("javascript", "fn", "eval", "python", "webhook", "classifier", "similar", "levenshtein"),
    *("rouge-n", "bleu", "meteor", "latency", "cost", "perplexity", "moderation", "word-count"),
    *("answer-relevance", "context-recall", "context-relevance", "context-faithfulness"),
    "model-graded-factuality",
)
_BARE = (*OF_FORM, "is-sql", "contains-sql", "is-xml", "contains-xml", "is-html", "is-refusal")
_CELL = re.compile(
    rf"(?P<negated>not-)?(?P<kind>{'|'.join((*OF_TEXT, *RUBRICS, *_OTHERS, *_BARE))})"
    r"(?P<threshold>\([\d.]+\))?(?::(?P<value>.*))?",
    re.DOTALL,
)


@frozen
class Check:
    """What a cell such as `not-icontains: sorry` asks for."""

    kind: str
    negated: bool
    value: str

    @property
    def prefix(self) -> str:
        return "not-" * self.negated + self.kind + ":" * bool(self.value)

    @property
    def is_rubric(self) -> bool:
        return self.kind in RUBRICS


def check_in(cell: object) -> Check | None:
    """The check that an expected cell names, or `None` if it is a plain answer."""
    if not (isinstance(cell, str) and (match := _CELL.fullmatch(cell.strip()))):
        return None
    value = (match["value"] or "").strip()
    if not (value or match["threshold"] or match["kind"] in _BARE):
        return None  # a label such as `python` or `cost`
    return Check(match["kind"], bool(match["negated"]), value)
