"""The language in which a proposal edits files."""

from __future__ import annotations

import re

from agentdescent import ProposalRefused
from agentdescent_files._layout import BINARY, EXECUTABLE, LINK, State, check_path

INSTRUCTIONS = """\
Reply with one or more of these blocks. Paths are relative to the directory.

To create a file, or to rewrite one whole:
<file path="PATH">
its full content
</file>

To change part of a file, quoting text that occurs in it exactly once:
<edit path="PATH">
<old>
the text as it is
</old>
<new>
the text to put there
</new>
</edit>

To delete a file:
<delete path="PATH"/>"""

BLOCK = re.compile(
    r"""<file\ path="(?P<file>[^"\n]*)"(?P<executable>\ executable)?>\n?(?P<text>.*?)</file>
      | <edit\ path="(?P<edit>[^"\n]*)">\s*
            <old>\n?(?P<old>.*?)\n?</old>\s*<new>\n?(?P<new>.*?)\n?</new>\s*</edit>
      | <delete\ path="(?P<delete>[^"\n]*)"\ ?/?>""",
    re.DOTALL | re.VERBOSE,
)
_STRAY_TAG = re.compile(r"<(file|edit|delete) path=|</(file|edit|old|new)>")


def edited(state: State, proposal: str) -> dict[str, str]:
    """The state after a proposal's blocks, in order. One bad block refuses them all."""
    proposal = proposal.replace("\r\n", "\n")
    check_complete(BLOCK.sub("", proposal))
    blocks = list(BLOCK.finditer(proposal))
    if not blocks:
        raise ProposalRefused("unparseable", "there is no <file>, <edit> or <delete> block")
    files = dict(state)
    for block in blocks:
        path = (block["file"] or block["edit"] or block["delete"] or "").removeprefix("./")
        check_path(path)
        if block["delete"]:
            _delete(files, path)
        elif BINARY + path in files or LINK + path in files:
            raise ProposalRefused("not-text", f"{path!r} is a link or a binary file")
        elif block["edit"]:
            files[path] = _replaced(files, path, block["old"], block["new"])
        else:
            if block["executable"] or (path not in files and block["text"].startswith("#!")):
                files[EXECUTABLE + path] = "yes"
            files[path] = _with_line_ends_of(files.get(path, ""), block["text"])
    return files


def check_complete(rest: str) -> None:
    """Refuse a proposal if what lies between its blocks holds part of another."""
    if stray := _STRAY_TAG.search(rest):
        raise ProposalRefused("unparseable", f"{stray[0]} is not part of a complete block")


def _delete(files: dict[str, str], path: str) -> None:
    keys = [kind + path for kind in ("", BINARY, LINK, EXECUTABLE) if kind + path in files]
    if not keys:
        raise ProposalRefused("unmatched", f"there is no file {path!r} to delete")
    for key in keys:
        del files[key]


def _replaced(files: State, path: str, old: str, new: str) -> str:
    if path not in files:
        raise ProposalRefused("unmatched", f"there is no file {path!r} to edit")
    text = files[path]
    old, new = _with_line_ends_of(text, old), _with_line_ends_of(text, new)
    if not old or old not in text:
        raise ProposalRefused("unmatched", f"{path} does not hold {old[:200]!r}")
    if (times := text.count(old)) > 1:
        raise ProposalRefused("ambiguous", f"{path} holds {old[:200]!r} {times} times")
    return text.replace(old, new)


def _with_line_ends_of(original: str, text: str) -> str:
    return text.replace("\n", "\r\n") if "\r\n" in original else text
