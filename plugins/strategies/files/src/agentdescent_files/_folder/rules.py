"""What an edit must keep of a file that is prose."""

from __future__ import annotations

import re
from functools import lru_cache

from agentdescent import ProposalRefused
from agentdescent.templates import check_template

ONLY_FOR_TEMPLATES = ("braces", "new-placeholder")
"""The refusals that do not apply to a skill, whose agent reads braces as they stand."""

_PROSE = (".md", ".markdown", ".txt", ".prompt")
_FENCE = re.compile(r"^[ \t]*(`{3,}|~{3,}).*?^[ \t]*\1", re.DOTALL | re.MULTILINE)
_LOCKED = re.compile(r"^[ \t]*<!--\s*lock\s*-->.*?<!--\s*/lock\s*-->", re.I | re.DOTALL | re.M)
_ARGUMENTS = re.compile(r"\$ARGUMENTS\b")


@lru_cache(maxsize=1024)
def check_prose(path: str, before: str, after: str, allowed: tuple[str, ...]) -> None:
    """Refuse a change to a locked passage or to template syntax, but for the `allowed` causes."""
    if before == after or not path.lower().endswith(_PROSE):
        return
    if any(passage not in after for passage in _LOCKED.findall(before)):
        raise ProposalRefused("locked", "a passage between lock comments must stay as it is")
    if _ARGUMENTS.search(before) and not _ARGUMENTS.search(after):
        raise ProposalRefused("lost-placeholder", "the text must keep $ARGUMENTS")
    try:
        # Fenced code has braces and variables of its own, which an exact replacement may change.
        check_template(_FENCE.sub("", before), _FENCE.sub("", after))
    except ProposalRefused as refusal:
        if refusal.cause not in allowed:
            raise
