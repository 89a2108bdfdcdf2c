"""Makes an artifact of a whole new text, under the rules that hold for the seed."""

from __future__ import annotations

import re

from agentdescent import AppendRules, Artifact, BaseStrategy, Diff, ProposalRefused, placeholders
from agentdescent_credit._text.prose import words

_FENCE = re.compile(r"^[ \t]*(`{3,}|~{3,}).*?^[ \t]*\1", re.DOTALL | re.MULTILINE)
_NEWLINE = re.compile(r"\r\n|\r|\n")


def takes_whole_text(seed: Artifact) -> bool:
    """Whether the strategy is prose that can be given any text, which is found by trying one."""
    if not isinstance(seed.strategy, BaseStrategy) or seed.strategy.kind != "prose":
        return False
    text = f"{seed.render()}\n\nOne more line."
    try:
        return words(_rebuilt(seed, text).render()) == words(text)
    except ProposalRefused:
        return False


def with_text(seed: Artifact, text: str, edited: str) -> Artifact:
    """A valid artifact for a rewrite of `edited`, or `ProposalRefused`."""
    artifact = _rebuilt(seed, text)
    artifact.validate()
    # Not every strategy guards these, as its own edits may be unable to touch them.
    new, source = (_NEWLINE.sub("\n", each.render()) for each in (artifact, seed))
    if added := [name for name in placeholders(new) if name not in edited]:
        raise ProposalRefused("new-placeholder", f"nothing fills {', '.join(added)}")
    if any(fence[0].strip() not in new for fence in _FENCE.finditer(source)):
        raise ProposalRefused("broken-fence", "fenced code must stay as it is")
    return artifact


def _rebuilt(seed: Artifact, text: str) -> Artifact:
    strategy = seed.strategy
    if isinstance(strategy, AppendRules):
        return seed.with_state(strategy.parse(_spaced_like(seed.render(), text)))
    assert isinstance(strategy, BaseStrategy)
    # `document` turns this proposal into edits to the seed's blocks, so the seed's locks hold.
    ops = strategy.edits(seed.state, f"<whole-document>{text}</whole-document>")
    return seed.apply(Diff("folded", seed.id, ops))


def _spaced_like(source: str, text: str) -> str:
    """The text with the source's line endings and margins, and its very lines where they recur."""
    body = source.removeprefix("\ufeff").strip("\r\n")
    lead, _, tail = source.partition(body) if body else ("", "", "")
    written = {line.rstrip(): line for line in _NEWLINE.split(body) if line.strip()}
    lines = _NEWLINE.split(text.removeprefix("\ufeff").lstrip("\r\n").rstrip())
    newline = found[0] if (found := _NEWLINE.search(source)) else "\n"
    return lead + newline.join(written.get(line.rstrip(), line) for line in lines) + tail
