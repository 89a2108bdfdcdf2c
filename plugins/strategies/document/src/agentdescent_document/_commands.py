"""The three edits that a proposal can ask for."""

from __future__ import annotations

import re

from attrs import frozen

from agentdescent import ProposalRefused, unfence

INSTRUCTIONS = """\
The text is shown as numbered blocks; the numbers are not part of it. Reply with one to four small \
edits in these forms, and never with the whole text:

<insert after="N">a new block, to follow block N, or to come first if N is 0</insert>
<replace block="N">the whole new text of block N</replace>
<delete block="N"/>

Each edit is kept or dropped by itself, so it must make sense without the others. Match the style \
of the blocks around it. Leave locked blocks and fenced code as they are, and add no placeholder."""

_OPENING = re.compile(r"<(?:insert\s+after|(?:replace|delete)\s+block)\b", re.IGNORECASE)
_COMMAND = re.compile(
    r"""<(insert|replace|delete)\s+\w+\s*=?\s*["']?\[?([0-9]{1,9})\]?["']?\s*/?>(?:(.*?)</\1\s*>)?""",
    re.IGNORECASE | re.DOTALL,
)
_LABEL = re.compile(r"\[([0-9]+)\] +")
_FENCED_PROSE = re.compile(r"(`{3,}|~{3,}) *(markdown|md)\s", re.IGNORECASE)


@frozen
class Command:
    """`number` counts the blocks as they were shown, from 1."""

    verb: str
    number: int
    text: str


def cut(reply: str) -> list[str]:
    """The reply from each edit's opening tag to the next. Talk before the first is left out."""
    starts = [match.start() for match in _OPENING.finditer(reply)]
    return [reply[start:end] for start, end in zip(starts, [*starts[1:], None], strict=False)]


def command_of(piece: str) -> Command:
    match = _COMMAND.match(piece)
    if not match:
        raise ProposalRefused("malformed", f"no block number in {piece[:60]!r}")
    verb, number, text = match[1].lower(), int(match[2]), (match[3] or "").strip()
    if _FENCED_PROSE.match(text):
        text = unfence(text).strip()
    if (label := _LABEL.match(text)) and label[1] == str(number + (verb == "insert")):
        text = text[label.end() :]
    if verb != "delete" and not text:
        raise ProposalRefused("malformed", f"no text, or no </{verb}>, in {piece[:60]!r}")
    return Command(verb, number, text)
