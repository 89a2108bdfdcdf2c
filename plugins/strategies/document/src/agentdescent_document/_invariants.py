"""What every version of a document shares with its source."""

from __future__ import annotations

import re
from collections import Counter

from agentdescent import ProposalRefused, placeholders
from agentdescent_document._markdown import LOCK_MARK, fences, front_matter

# Fields that the user's own template engine fills: `{{ user.name }}`, `${HOME}`, `{0}`, `{x:.2f}`.
_FIELD = re.compile(r"\{\{\s*[^\W\d][^{}\n]*\}\}|\$?\{\w[\w.\[\]]*(?:[!:][^{}\s\"']*)?\}")
_STATEMENT = re.compile(r"\{%[^%]*%\}")
_LAST_LINE = "the end of the document"


def check(source: str, text: str) -> None:
    """Raise `ProposalRefused` unless `text` has the fields, code and front matter of `source`."""
    before, after = _fields(source), _fields(text)
    if lost := before - after:
        raise ProposalRefused("lost-placeholder", f"the text must keep {', '.join(sorted(lost))}")
    if added := after - before:
        raise ProposalRefused("new-placeholder", f"nothing fills {', '.join(sorted(added))}")
    if _STATEMENT.findall(source) != _STATEMENT.findall(text):
        raise ProposalRefused("locked", "the template's {% ... %} statements must stay as they are")
    if front_matter(source) != front_matter(text):
        raise ProposalRefused("locked", "front matter comes first, and stays as it is")
    if LOCK_MARK.findall(source) != LOCK_MARK.findall(text):
        raise ProposalRefused("locked", "an edit cannot add a lock")
    # A fence that is left open takes in the last line.
    old, new = (Counter(fences(f"{whole.rstrip()}\n\n{_LAST_LINE}")) for whole in (source, text))
    if old - new or any(code.rstrip().endswith(_LAST_LINE) for _, code in new - old):
        raise ProposalRefused("broken-fence", "fenced code stays as it is, and a fence must close")


def _fields(text: str) -> set[str]:
    return {*placeholders(text), *_FIELD.findall(text)}
