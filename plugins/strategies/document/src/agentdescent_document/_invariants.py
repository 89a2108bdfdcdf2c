"""What every version of a document shares with its source."""

from __future__ import annotations

from collections import Counter
from functools import lru_cache

from attrs import frozen

from agentdescent import ProposalRefused
from agentdescent.templates import check_template, template_fields
from agentdescent_document._fences import Fence, fences
from agentdescent_document._markdown import LOCK_MARK, front_matter

_LAST_LINE = "the end of the document"


@frozen
class _Fixed:
    """The parts of a text that no edit may change."""

    front_matter: str
    locks: list[str]
    fences: Counter[Fence]


def check(source: str, text: str) -> None:
    """Raise `ProposalRefused` unless `text` has the fields, code and front matter of `source`."""
    if "{%" in text and "{%" not in source:
        raise ProposalRefused("locked", "an edit cannot add a template's statements")
    before, after = _fixed_in_source(source), _fixed_in(text)
    if before.front_matter != after.front_matter:
        raise ProposalRefused("locked", "front matter comes first, and stays as it is")
    if before.locks != after.locks:
        raise ProposalRefused("locked", "an edit cannot add a lock")
    old, new = before.fences, after.fences
    if old - new or any(code.rstrip().endswith(_LAST_LINE) for _, code in new - old):
        raise ProposalRefused("broken-fence", "fenced code stays as it is, and a fence must close")
    check_template(source, text)
    if added := template_fields(text) - template_fields(source):
        raise ProposalRefused("new-placeholder", f"nothing fills {', '.join(sorted(added))}")


def _fixed_in(text: str) -> _Fixed:
    return _Fixed(
        front_matter(text),
        LOCK_MARK.findall(text) if "<!--" in text else [],
        # A fence that is left open swallows the added last line, which gives it away.
        Counter(fences(f"{text.rstrip()}\n\n{_LAST_LINE}")),
    )


_fixed_in_source = lru_cache(maxsize=128)(_fixed_in)
