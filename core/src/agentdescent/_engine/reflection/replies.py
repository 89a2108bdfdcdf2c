"""Separates a reflector's edits from its flags, and notices when it declines."""

from __future__ import annotations

import re

from attrs import frozen

from agentdescent._strategies.base import unfence

_LONGEST_REASON = 500
_LONGEST_PLAIN_DECLINE = 400

# A tag that is never closed runs to the next tag or fence, so that no reason is taken for an edit.
_TAG = re.compile(
    r"""`?<(?P<name>no[-_]edit|wrong[-_]label)\b(?P<attributes>[^<>]*?)
    (?: />
      | >(?P<body>(?:(?!<(?P=name)).)*?)</(?P=name)\s*>
      | >(?P<open>(?:(?!```)[^<])*)
    )(?:`(?!`))?""",
    re.IGNORECASE | re.DOTALL | re.VERBOSE,
)
_NUMBER = re.compile(r"(?<![0-9])[0-9]{1,9}(?![0-9])")
_REASON = re.compile(r'reason\s*=\s*"([^"]*)"')
_EDIT_TAG = re.compile(r"<\w+\s+\w+\s*=")
_ABOUT_A_TASK = re.compile(
    r"\btasks? #?[0-9]|\bmislabel|\blabel\b.{0,30}\b(?:wrong|incorrect|mistake)", re.IGNORECASE
)

_EDIT = r"(?:edit|change|rule|modification|update|revision|improvement)s?"
_NEEDED = r"(?:needed|necessary|required|warranted|called\ for|proposed|suggested|recommended)"
_TEXT = r"the\ (?:current\ |existing\ )?(?:text|prompt|artifact|document|playbook)"
_DECLINE = re.compile(
    rf"""(?: no\ (?:further\ |more\ |new\ |additional\ )?{_EDIT}(?:\ to\ {_TEXT})?
            (?:(?:\ is|\ are|\ seems?)?\ {_NEEDED} | \ (?:would|will)\ help | \ to\ make | $)
         | (?:there\ is\ )?nothing\ (?:needs\ )?to\ (?:add|change|edit|fix|improve|mend)
         | i\ (?:have|see|suggest|propose|recommend)\ no\ {_EDIT}(?:\ to\ (?:make|suggest))?
         | i\ (?:do\ not|don['\u2019]t)\ think\ (?:an|a|any)\ {_EDIT}\ (?:is|are)\ {_NEEDED}
         | i\ decline(?:\ to\ edit)?
         | {_TEXT}\ needs\ no\ {_EDIT}
         | {_TEXT}\ is\ (?:already\ )?(?:fine|correct)(?:\ as(?:\ it)?\ is)?
        )
        (?:\ (?:here|now|at\ this\ time|to\ {_TEXT}|for\ (?:this|these)\ (?:task|failure)s?))?
        # A reason may follow. A condition makes the sentence a rule.
        (?:(?:\ ?[,;:(\u2013\u2014-]|\ (?:because|since|as)\b)(?!.*\b(?:if|when|unless)\b).*)?""",
    re.IGNORECASE | re.VERBOSE,
)
_SENTENCE_END = re.compile(r"[.!]+(?:\s+|$)|\n+")
_BESIDE_AN_EDIT = re.compile(r"no (further|more|additional)\b", re.IGNORECASE)


@frozen
class Reply:
    """`edits` is the text for the strategy. Each flag has a task's number, or 0, and a reason."""

    edits: str
    flags: list[tuple[int, str]]
    declined: str | None


def read_reply(reply: str, artifact: str) -> Reply:
    """Whatever stands in the `artifact` itself is taken as text, which a rewrite has copied."""
    flags: list[tuple[int, str]] = []
    declines: list[str] = []

    def take(tag: re.Match[str]) -> str:
        if tag[0] in artifact:
            return tag[0]
        given = _REASON.search(tag["attributes"])
        words = tag["body"] or tag["open"] or (given[1] if given else "")
        reason = " ".join(words.split())[:_LONGEST_REASON] or "no reason was given"
        if tag["name"].lower().startswith("no"):
            declines.append(reason)
        else:
            number = _NUMBER.search(_REASON.sub("", tag["attributes"]))
            flags.append((int(number[0]) if number else 0, reason))
        return ""

    rest = _TAG.sub(take, reply)
    rest = unfence(rest.strip() if flags or declines else rest)
    if declines and (not _EDIT_TAG.search(rest) or rest.strip() in artifact):
        return Reply("", flags, declines[0])
    if _EDIT_TAG.search(rest):
        return Reply(rest, flags, None)
    if _declines_plainly(rest, artifact):
        return Reply("", flags, rest.strip())
    if flags and _ABOUT_A_TASK.search(rest) and not _ABOUT_A_TASK.search(artifact):
        return Reply("", flags, rest[:_LONGEST_REASON])  # talk about the flag, and no rule
    return Reply(rest, flags, None)


def _declines_plainly(reply: str, artifact: str) -> bool:
    """Whether a short reply begins or ends with a sentence such as "No edit is needed"."""
    if len(reply.strip()) > _LONGEST_PLAIN_DECLINE:
        return False
    parts = _SENTENCE_END.split(reply.replace("*", ""))
    sentences = [part.strip(" \t\r_`\"'()[]") for part in parts]
    if not (sentences := [*filter(None, sentences)]):
        return False
    first, last = sentences[0], sentences[-1]
    if len(sentences) == 1 and first.casefold() in ("none", "n/a"):
        return True
    ends = [first] if _BESIDE_AN_EDIT.match(last) else [first, last]
    return any(_DECLINE.fullmatch(s) and (len(sentences) == 1 or s not in artifact) for s in ends)
