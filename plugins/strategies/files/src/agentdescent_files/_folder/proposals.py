"""The language of a proposal: that of `files`, and `document`'s edits to blocks with a path."""

from __future__ import annotations

import re
from collections import defaultdict

from agentdescent import ProposalRefused
from agentdescent_files._edits import BLOCK, check_complete

INSTRUCTIONS = """\
The text is a folder of files. First find the file that is at fault, then reply with one to four \
small edits. Paths are relative to the folder.

A Markdown file is shown as numbered blocks, and the numbers are not part of it. To edit one:
<insert path="PATH" after="N">a new block, to follow block N</insert>
<replace path="PATH" block="N">the whole new text of block N</replace>
<delete path="PATH" block="N"/>

To change any other file, or fenced code in Markdown, quote text that occurs in it exactly once:
<edit path="PATH">
<old>
the text as it is
</old>
<new>
the text to put there
</new>
</edit>

Each edit is kept or dropped by itself. Put those that only work as a whole between <together> \
and </together>.

To create a file, write <file path="PATH">its full content</file>, and to delete one, \
<delete path="PATH"/>. A reply that does either is kept or dropped whole. Leave front matter and \
placeholders as they are, and do not change a file that is listed as omitted."""

_ATTRIBUTES = r"""(?:\s+\w+\s*=\s*(?:"[^"\n]*"|'[^'\n]*'|[^\s"'>]*[^\s"'>/]))+\s*"""
_ATTRIBUTE = re.compile(r"""(\w+)\s*=\s*(?:"([^"\n]*)"|'([^'\n]*)'|(\S+))""")
_PIECE = re.compile(
    rf"""{BLOCK.pattern}
      | <(?P<verb>insert|replace)(?P<where>{_ATTRIBUTES})>
            (?P<block>(?:(?!<(?:insert|replace)\s).)*?)</(?P=verb)\s*>
      | <delete(?P<deleted>{_ATTRIBUTES})/?>""",
    re.DOTALL | re.VERBOSE,
)
_GROUP_OR_PIECE = re.compile(rf"<together>.*?</together>|{_PIECE.pattern}", _PIECE.flags)
_STRAY_TAG = re.compile(r"<(insert|replace|delete)\s+\w+\s*=|</(insert|replace)>")
_CUT_OFF = re.compile(r"<(together>|file path=|(edit|insert|replace|delete)\s+\w+\s*=)")


def split(reply: str) -> list[str]:
    """Each edit, and each group of them, as its own proposal."""
    if any(piece["file"] or piece["delete"] for piece in _PIECE.finditer(reply)):
        return [reply]
    rest = _GROUP_OR_PIECE.sub("", reply)
    if "<together>" in rest:  # Half a group must not be taken for edits that stand alone.
        return [reply]
    pieces = [piece[0] for piece in _GROUP_OR_PIECE.finditer(reply)]
    # What is incomplete is a proposal too, so that it is counted as refused.
    return [*pieces, rest] if pieces and _CUT_OFF.search(rest) else pieces or [reply]


def read(proposal: str) -> tuple[dict[str | None, str], str]:
    """The edits to blocks, by path and in `document`'s form, and the edits in `files`'s form."""
    rest = _PIECE.sub("", proposal)
    check_complete(rest)
    if stray := _STRAY_TAG.search(rest):
        raise ProposalRefused("unparseable", f"{stray[0]} is not part of a complete edit")
    if rest.count("<together>") != rest.count("</together>"):
        raise ProposalRefused("unparseable", "<together> must be closed")
    blocks: dict[str | None, str] = defaultdict(str)
    others = ""
    for piece in _PIECE.finditer(proposal):
        if not (attributes := piece["where"] or piece["deleted"]):
            others += piece[0]
            continue
        given = {name: "".join(value) for name, *value in _ATTRIBUTE.findall(attributes)}
        verb = piece["verb"] or "delete"
        name = "after" if verb == "insert" else "block"
        path = given["path"].removeprefix("./") if "path" in given else None
        blocks[path] += f'<{verb} {name}="{given.get(name, "")}">{piece["block"] or ""}</{verb}>'
    if not (blocks or others):
        raise ProposalRefused("unparseable", "there is no edit in any of the forms asked for")
    return blocks, others
