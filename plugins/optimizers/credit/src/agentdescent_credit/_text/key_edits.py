"""The edits to one key of an artifact, and the value that any set of them gives it."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import Any, Final

from attrs import evolve, frozen

from agentdescent_credit._text.merge import Paraphrases, is_json, merge
from agentdescent_credit._text.prose import append_sentences, words

CONFLICT: Final = object()
"""In place of a value, for edits that cannot all be applied."""


@frozen
class Rewrite:
    """One edit's change to a key. `None` is an absent key.

    `parents` are the edits to this key that it was shown. `whole` says that the value is the
    artifact's entire text.
    """

    before: Any
    after: Any
    parents: tuple[int, ...]
    whole: bool


class KeyEdits:
    """Edits are always merged oldest first, so a value depends only on which of them are in."""

    def __init__(self, seed: Any, prose: bool) -> None:
        self.seed = seed
        self.rewrites: dict[int, Rewrite] = {}
        self._prose = prose
        self._rebased: dict[int, Rewrite] = {}
        self._with_needs: dict[int, set[int]] = {}

    def add(self, edit: int, rewrite: Rewrite, needs: Sequence[int]) -> None:
        self.rewrites[edit] = rewrite
        # Without its parents, an edit must bring none of their words with it.
        needed = tuple(parent for parent in rewrite.parents if parent in needs)
        self._with_needs[edit] = {edit, *needed}
        if needed != rewrite.parents:
            before = self.value(needed)
            after = self.applied(rewrite, before)
            self._rebased[edit] = evolve(rewrite, before=before, after=after, parents=needed)

    def value(self, edits: Sequence[int]) -> Any:
        """The value under some edits, in ascending order, or `CONFLICT`."""
        value = self.seed
        for edit in edits:
            rewrite = self.rewrites[edit]
            if edit in self._rebased and not all(parent in edits for parent in rewrite.parents):
                rewrite = self._rebased[edit]
            if (value := self.applied(rewrite, value)) is CONFLICT:
                break
        return value

    def applied(self, rewrite: Rewrite, value: Any, *, strict: bool = False) -> Any:
        """A value with a rewrite merged into it. Unless `strict`, clashing prose is kept too."""
        before, after = rewrite.before, rewrite.after
        if value in (before, after):
            return after
        # An empty text is a deletion too: `document` deletes a numbered item in that way.
        if not (value and after and isinstance(value, str) and isinstance(after, str)):
            return CONFLICT
        if before is not None and not isinstance(before, str):
            return CONFLICT
        return _merged(before or "", value, after, self._prose, not (strict or rewrite.whole))

    def explanations(self, value: Any) -> Iterator[tuple[int, ...]]:
        """The sets of edits that give this value, the likeliest first."""
        writers = [edit for edit, rewrite in self.rewrites.items() if rewrite.after == value]
        for edit in writers:
            if self.value(edits := (*self.rewrites[edit].parents, edit)) == value:
                yield edits
        # An earlier release overwrote a value, where this one would merge.
        yield from ((edit,) for edit in writers)
        if isinstance(value, str):
            present = set(words(value))
            likely = [edit for edit, r in self.rewrites.items() if _new_words(r) <= present]
            for start in (likely, []):
                if self.value(edits := self._nearest(value, likely, start)) == value:
                    yield edits

    def _nearest(self, target: str, likely: list[int], start: list[int]) -> tuple[int, ...]:
        """Switch edits on or off, the best first, while that brings the value nearer a target."""
        wanted = Counter(pairwise(["", *target.split(), ""]))

        def distance(edits: set[int]) -> float:
            if not isinstance(value := self.value(sorted(edits)), str):
                return math.inf
            found = Counter(pairwise(["", *value.split(), ""]))
            return (found - wanted).total() + (wanted - found).total()

        def switched(edit: int) -> set[int]:
            if edit in edits:
                return {other for other in edits if edit not in self._with_needs[other]}
            return edits | self._with_needs[edit]

        edits: set[int] = set()
        for edit in start:
            if distance(more := switched(edit)) < math.inf:
                edits = more
        while least := distance(edits):
            best = min(map(switched, sorted({*likely, *edits})), key=distance, default=edits)
            if distance(best) >= least:
                break
            edits = best
        return tuple(sorted(edits))


def _new_words(rewrite: Rewrite) -> set[str]:
    return set(words(str(rewrite.after or ""))) - set(words(str(rewrite.before or "")))


@lru_cache(maxsize=8192)
def _merged(before: str, value: str, after: str, prose: bool, keep_both: bool) -> object:
    prose = prose and not is_json(after)
    try:
        merged = merge(before, value, after, prose) if before else None
    except Paraphrases:
        return CONFLICT
    if merged is None and prose and keep_both:
        merged = append_sentences(before, value, after)
    return CONFLICT if merged is None else merged
