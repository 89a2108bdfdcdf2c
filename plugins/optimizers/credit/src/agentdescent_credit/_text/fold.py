"""Has the reflector fold a run's edits into one short text, in the style of the seed."""

from __future__ import annotations

import re
from contextlib import suppress

from agentdescent import Artifact, MergeReport, ProposalRefused, Run, Unmeasured, unfence
from agentdescent.abilities import HasMaxChars, SupportsShow, declared, supports
from agentdescent_credit._text.prose import words
from agentdescent_credit._text.whole_text import takes_whole_text, with_text

_PROMPT = """\
The text between the <original> tags is a prompt as its owner wrote it. The text between the \
<edited> tags is that prompt after some edits, which were tested and found to help. They were \
written one at a time, so the text may now repeat itself and read like patchwork.

<original>
{original}
</original>

<edited>
{edited}
</edited>

Write the prompt as its owner would have, had they known from the start what the edits say.
- Keep the meaning of all that the edits added or changed. Above all, keep the particular terms, \
cases and distinctions that they name. Do not bring back what they took out, and add no advice.
- Say each thing once, at the place where it belongs. Merge sentences that overlap, and cut filler.
- Follow the original's voice, language and layout. Copy the lines that need no change exactly, \
and number each list in order.
{rules}

Reply with the whole prompt between <folded> and </folded>, and nothing else."""

_AGAIN = """\
{request}

You have answered this once already:

<earlier-reply>
{reply}
</earlier-reply>

That reply would not do, for this reason: {reason}. Write it again, and mend that."""

FOLD_CALLS = 2

# Lengths as multiples of the seed's: the one to ask for, and the one that is worth a second call.
_AIM, _TOO_LONG = 1.4, 1.5
# A seed with fewer characters or lines is a stub, whose length says nothing about the result's.
_SHORTEST_PROMPT, _LONGEST_STUB_LINE = 200, 500
# Joining fragments into sentences may take a few more characters than they had.
_SLACK, _SLACK_CHARS = 1.05, 20
# A reply is about something else if fewer of its words are the text's, or of the text's are in it.
_LEAST_OWN_WORDS, _LEAST_KEPT_WORDS = 0.5, 0.3

_FOLDED = re.compile(r"<folded>(.*)</folded>", re.DOTALL | re.IGNORECASE)
_TAG = re.compile(
    r"</?(?:folded|original|edited|decline|flag)\b|<(?:insert\s+after|(?:replace|delete)\s+block)",
    re.IGNORECASE,
)
_TALK = re.compile(
    r"\W*(?:sure|certainly|of course|okay|here(?: is|['\u2019]s)|below is|let me know|sorry"
    r"|i(?: have|['\u2019]ve| merged| kept| folded| cannot| can['\u2019]t| hope)"
    r"|no (?:edit|change)s?)\b",
    re.IGNORECASE,
)
_LOCKED = re.compile(r"^\[[0-9]+ locked\] (.{1,60})", re.MULTILINE)


def could_fold(run: Run) -> bool:
    """Whether a reflector writes the edits, and the strategy can take a new text."""
    return run.has_reflector and not run.has_proposer and takes_whole_text(run.seed)


def settle_fold(
    run: Run, unfolded: Artifact, folded: Artifact, before: float, after: float, refusal: str = ""
) -> MergeReport:
    """Commit the fold if it scored no worse and no gate refused it, and store the other text."""
    scores = f"it scored {after:.3f} folded and {before:.3f} unfolded"
    if refusal := scores if after < before - 1e-9 else refusal:
        run.keep_alternative("folded", folded, refusal)
        return MergeReport(folded.id, considered=1, reason=refusal, category="fold-worse")
    run.keep_alternative("unfolded", unfolded, scores)
    report = MergeReport(folded.id, unfolded.diff(folded), considered=1, reason=f"fold: {scores}")
    report.committed_version = run.commit(folded, report.reason)
    return report


async def fold(run: Run, artifact: Artifact) -> Artifact | None:
    """The artifact as one short, valid text, for two calls at most. It has not been measured.

    Each refused reply is counted. `None` means that no reply gave a text other than the artifact's.
    """
    seed, best = run.seed, None
    if artifact.fingerprint == seed.fingerprint:
        return None
    request = prompt = _request(seed, artifact)
    with suppress(Unmeasured):
        for _ in range(FOLD_CALLS):
            if (reply := await run.ask(prompt)) is None:
                break
            try:
                folded = _read(reply, seed, artifact)
            except ProposalRefused as refusal:
                run.count(f"fold-{refusal.cause}", refusal.detail)
                if refusal.cause == "declined":
                    break
                reason = refusal.detail
            else:
                size = len(folded.render())
                best = best if best and len(best.render()) <= size else folded
                if not _is_prompt(seed) or size <= _TOO_LONG * len(seed.render()):
                    break
                reason = f"it has {size} characters, and should have {_aim(seed, artifact)} at most"
            prompt = _AGAIN.format(request=request, reply=reply, reason=reason)
    return None if best is None or best.fingerprint == artifact.fingerprint else best


def _is_prompt(seed: Artifact) -> bool:
    text = seed.render().strip()
    return len(text) >= (_SHORTEST_PROMPT if "\n" in text else _LONGEST_STUB_LINE)


def _aim(seed: Artifact, artifact: Artifact) -> int:
    """The most characters to ask for. The artifact is valid, so this is within any cap."""
    size = len(artifact.render())
    return min(size, int(_AIM * len(seed.render()))) if _is_prompt(seed) else size


def _request(seed: Artifact, artifact: Artifact) -> str:
    edited, aim, strategy = artifact.render(), _aim(seed, artifact), seed.strategy
    # A model judges a number of words better than a number of characters.
    in_words = len(edited.split()) * aim // max(1, len(edited))
    rules = [
        f"Use at most {aim} characters, which is about {in_words} words. "
        f"The edited text has {len(edited)}."
        if aim < len(edited)
        else f"Make it shorter than the edited text, which has {len(edited)} characters."
    ]
    if cap := declared(strategy, HasMaxChars):
        rules.append(f"A text of more than {cap} characters cannot be used at all.")
    if seed.placeholders:
        rules.append(f"Keep these placeholders as they are: {', '.join(seed.placeholders)}")
    rules.append("Leave fenced code and template syntax as they are, and add no placeholder.")
    if supports(strategy, SupportsShow) and (locked := _LOCKED.findall(strategy.show(seed.state))):
        openings = "".join(f"\n    {opening}" for opening in locked)
        rules.append(f"Copy whole and unchanged the blocks or sections that begin:{openings}")
    listed = "\n".join(f"- {rule}" for rule in rules)
    return _PROMPT.format(original=seed.render().strip(), edited=edited.strip(), rules=listed)


def _read(reply: str, seed: Artifact, artifact: Artifact) -> Artifact:
    """The artifact that a reply gives. Raises `ProposalRefused`, with a reason for the model."""
    edited = artifact.render()
    text = _text_in(reply, edited)
    own, known = set(words(text)), set(words(edited))
    expected = len(known) * _aim(seed, artifact) / max(1, len(edited))
    least = max(_LEAST_OWN_WORDS * len(own), _LEAST_KEPT_WORDS * expected)
    if not own or len(own & known) < least:
        raise ProposalRefused("malformed", f"{text.strip()[:60]!r} is not the whole prompt")
    folded = with_text(seed, text, edited)
    if folded.fingerprint == seed.fingerprint:
        raise ProposalRefused("no-change", "it is the original, with none of the edits")
    if (size := len(folded.render())) > _SLACK * len(edited) + _SLACK_CHARS:
        raise ProposalRefused("longer", f"it has {size} characters, and the edits {len(edited)}")
    return folded


def _text_in(reply: str, edited: str) -> str:
    """The prompt in a reply. Talk and tags count against it unless the prompt itself has them."""
    tagged = _FOLDED.search(reply)
    text = tagged[1] if tagged else reply
    if unfence(edited) == edited:
        text = unfence(text)
    for tag in _TAG.findall(text):
        if tag.casefold() == "<decline" and tag not in edited:
            raise ProposalRefused("declined", text.strip()[:200])
        if tag not in edited:
            raise ProposalRefused("malformed", f"the prompt must not hold the tag {tag}>")
    lines = text.strip().splitlines()
    for line in lines[:1] + lines[-1:]:
        if (talk := _TALK.match(line)) and talk[0].casefold() not in edited.casefold():
            raise ProposalRefused("malformed", f"{line[:60]!r} is no part of the prompt")
    return text
