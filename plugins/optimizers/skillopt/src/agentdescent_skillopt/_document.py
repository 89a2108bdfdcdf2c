"""What SkillOpt evolves: one Markdown document, through ordered edits."""

import json
from collections.abc import Mapping
from functools import reduce
from typing import Any

from attrs import define

from agentdescent import BaseStrategy, ProposalRefused
from agentdescent_portkit import option

SKILL = "skill"
GUIDANCE = "guidance"
OPS = ("append", "insert_after", "replace", "delete")
EDIT_FORMAT = """\
An edit is {"op": ..., "target": ..., "content": ...}. The op "append" adds the content as a last \
paragraph, "insert_after" adds it after the line that holds the target, "replace" puts it in the \
target's place, and "delete" removes the target. Copy each target exactly from the document."""

Edit = Mapping[str, Any]


def apply_edit(document: str, edit: Edit) -> str:
    """The document after one `{op, target, content}` edit, at the target's first occurrence.

    `insert_after` appends if its target is missing. Any other miss, or an unknown op, changes
    nothing.
    """
    op, target = edit.get("op"), edit.get("target") or ""
    content = (edit.get("content") or "").strip()
    found = bool(target) and target in document
    if op == "insert_after" and found:
        line_end = document.find("\n", document.index(target) + len(target))
        cut = len(document) if line_end < 0 else line_end + 1
        return f"{document[:cut]}\n{content}\n{document[cut:]}"
    if op in ("append", "insert_after"):
        return f"{document.rstrip()}\n\n{content}\n" if document.strip() else f"{content}\n"
    if op in ("replace", "delete") and found:
        return document.replace(target, content if op == "replace" else "", 1)
    return document


def is_edit(edit: Any) -> bool:
    """Whether it has a known op, and the texts that this op needs."""
    if not isinstance(edit, dict) or edit.get("op") not in OPS:
        return False
    target, content = edit.get("target") or "", edit.get("content") or ""
    if not isinstance(target, str) or not isinstance(content, str):
        return False
    return bool(target if edit["op"] in ("replace", "delete") else content.strip())


@define(eq=False, slots=False)
class SkillDocument(BaseStrategy):
    """A document under the key `skill`, then any `guidance`, which edits cannot touch.

    A proposal is one edit, or a list of them, in JSON. See `apply_edit`.

    Args:
        seed: The document to begin with.
        max_chars: A cap on the rendering.
    """

    instructions = f"Reply with a JSON list of edits, and nothing else. {EDIT_FORMAT}"

    seed: str = ""
    max_chars: int | None = option(None, least=1)

    def initial(self) -> dict[str, str]:
        return self.parse(self.seed)

    def parse(self, text: str) -> dict[str, str]:
        return {SKILL: text}

    def render(self, state: Mapping[str, str]) -> str:
        document = state.get(SKILL, "")
        if GUIDANCE not in state:
            return document
        return f"{document.rstrip()}\n\n## Guidance\n{state[GUIDANCE]}\n"

    def edits(self, state: Mapping[str, str], proposal: str) -> dict[str, str | None]:
        try:
            given = json.loads(proposal, strict=False)
        except ValueError as error:
            raise ProposalRefused("not-json", str(error)) from error
        edits = given if isinstance(given, list) else [given]
        if not all(map(is_edit, edits)):
            raise ProposalRefused("bad-edit", f"not a list of edits: {proposal[:80]!r}")
        return {SKILL: reduce(apply_edit, edits, state.get(SKILL, ""))}
