"""The edits of a run as switches, and the artifact that any set of them makes."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections.abc import Hashable, Mapping
from functools import lru_cache
from itertools import chain, compress
from typing import Any

import numpy as np
from attrs import evolve
from numpy.typing import NDArray

from agentdescent import Artifact, Diff, ProposalRefused
from agentdescent.abilities import HasKind, HasMaxChars, declared
from agentdescent_credit._text.key_edits import CONFLICT, KeyEdits, Rewrite
from agentdescent_credit._text.prose import without_marker

Mask = NDArray[np.bool_]
"""Whether each edit is in a set, by index. Edits past its end are not."""

# The key of a block that was inserted into a document says only where the block stands,
# after the name of its part or its file if it has one.
_PLACE = re.compile(r"([\w-]+/|.+//\w+/)?[0-9]+\.[0-9]+n?")
# A block of a Markdown file is prose, though the folder around it is code.
_BLOCK_OF_A_FILE = re.compile(r".+//\w+/[0-9]+(\.[0-9]+n?)?")
# Each refusal costs a bisection, so the search for more edits that fit must end somewhere.
_MOST_REFUSALS = 12


class Composer:
    """Knows every edit's diff, and merges the edits that change the same key."""

    def __init__(self, seed: Artifact) -> None:
        self.diffs: list[Diff] = []
        self._seed = seed
        self._prose = declared(seed.strategy, HasKind, "prose") == "prose"
        self._cap: int | None = declared(seed.strategy, HasMaxChars)
        self._constrained = seed.constrained
        self._keys: dict[str, KeyEdits] = {}
        self._shared: dict[str, KeyEdits] = {}  # the keys that several edits change
        self._ops: list[dict[str, Any]] = []  # what each edit does when it is alone on its keys
        self._growth: list[int] = []
        self._needs: dict[int, list[int]] = {}
        self._by_meaning: dict[Hashable, int] = {}
        self._artifact = lru_cache(maxsize=64)(self._assemble)

    def find(self, diff: Diff) -> int | None:
        """The edit that says the same already, if there is one."""
        return self._by_meaning.get(self._meaning(diff.ops))

    def needs(self, edit: int) -> list[int]:
        """All the edits without which this one cannot be applied. They are older than it."""
        return list(self._needs.get(edit, ()))

    def with_needs(self, edits: Mask) -> Mask:
        """Add to a set, in place, all that its edits need."""
        for edit, needs in self._needs.items():
            if edit < len(edits) and edits[edit]:
                edits[needs] = True
        return edits

    def without_orphans(self, sets: Mask) -> Mask:
        """Take out of each set, in place, the edits that need one which it lacks."""
        for edit, needs in self._needs.items():
            sets[:, edit] &= sets[:, needs].all(1)
        return sets

    def add(self, diff: Diff, shown: Artifact, shown_edits: Mask) -> int | None:
        """Add an edit that was written against `shown`, which was built of `shown_edits`.

        Returns its index, or `None` if it can never be applied.
        """
        present, edit = self._padded(shown_edits), len(self.diffs)
        rewrites = {
            key: self._rewrite(key, diff, shown, present)
            for key, value in diff.ops.items()
            if shown.state.get(key) != value
        }
        if not rewrites:
            return None
        needs = self._needed(rewrites)
        # An edit that is invalid alone may be valid beside those that it was shown.
        if not any(self._is_valid_on(rewrites, on) for on in (needs, _indices(present))):
            return None
        ops = {}
        for key, rewrite in rewrites.items():
            edits = self._keys[key] = self._edits_to(key)
            edits.add(edit, rewrite, needs)
            ops[key] = edits.value([edit])
            if len(edits.rewrites) > 1:
                self._shared[key] = edits
        if needs:
            self._needs[edit] = needs
        self.diffs.append(diff)
        self._ops.append(ops)
        self._growth.append(sum(_size(r.after) - _size(r.before) for r in rewrites.values()))
        self._by_meaning.setdefault(self._meaning(diff.ops), edit)
        return edit

    def build(self, wanted: Mask, priority: NDArray[np.floating]) -> tuple[Mask, Artifact]:
        """The wanted edits that can stand together, and their artifact, which is always valid.

        Where they cannot all be in, those of higher priority are, and then the older ones.
        """
        wanted = self._with_needs_met(self._padded(wanted))
        if (artifact := self._artifact(wanted.tobytes())) is not None:
            return wanted, artifact
        ranked = self._ranked(wanted, priority)
        return self._attempt(ranked, ranked) or self._as_many_as_fit(ranked)

    def edits_in(self, state: Mapping[str, str]) -> Mask | None:
        """The edits that make up a stored state, or `None` if the known ones do not explain it."""
        seed, found = self._seed.state, np.zeros(len(self.diffs), np.bool_)
        changed = {key: None for key in chain(state, seed) if state.get(key) != seed.get(key)}

        def fits(edit: int) -> bool:
            return all(key in changed for key in self._ops[edit])

        for key in changed:
            options = self._edits_to(key).explanations(state.get(key))
            edits = next((edits for edits in options if fits(edits[-1])), None)
            if edits is None:
                twin = self._by_meaning.get(self._meaning({key: state.get(key)}))
                if twin is None:
                    return None
                edits = (twin,)
            for edit in edits:
                found[[edit, *self.needs(edit)]] = True
        return found

    def _meaning(self, ops: Mapping[str, Any]) -> Hashable:
        meaning = []
        for key, value in sorted(ops.items()):
            if not (self._is_prose(key) and isinstance(value, str)):
                meaning.append((key, repr(value)))
            elif (place := _PLACE.fullmatch(key)) and key not in self._seed.state and value:
                meaning.append((place[1] or "", " ".join(without_marker(value).casefold().split())))
            else:
                meaning.append((key, value.strip()))
        return tuple(meaning)

    def _padded(self, mask: Mask) -> Mask:
        padded = np.zeros(len(self.diffs), np.bool_)
        padded[: len(mask)] = mask
        return padded

    def _edits_to(self, key: str) -> KeyEdits:
        return self._keys.get(key) or KeyEdits(self._seed.state.get(key), self._is_prose(key))

    def _is_prose(self, key: str) -> bool:
        return self._prose or bool(_BLOCK_OF_A_FILE.fullmatch(key))

    def _rewrite(self, key: str, diff: Diff, shown: Artifact, present: Mask) -> Rewrite:
        edits, after = self._edits_to(key), diff.ops[key]
        whole = shown.state.keys() <= {key} and shown.apply(diff).render() == after
        parents = tuple(edit for edit in edits.rewrites if present[edit])
        rewrite = Rewrite(shown.state.get(key), after, parents, whole)
        # A state from an earlier run may hold a value that these edits do not merge into.
        if (value := edits.value(parents)) is CONFLICT:
            rewrite, value = evolve(rewrite, parents=()), edits.seed
        if edits.applied(rewrite, value, strict=True) is CONFLICT:
            return evolve(rewrite, before=value)
        return rewrite

    def _needed(self, rewrites: dict[str, Rewrite]) -> list[int]:
        """The parents that are left when each is taken away, newest first, if it can be."""
        kept = {parent for rewrite in rewrites.values() for parent in rewrite.parents}
        kept.update(*map(self.needs, list(kept)))
        required: set[int] = set()
        for parent in sorted(kept, reverse=True):
            if parent not in required and self._applies_on(rewrites, kept - {parent}):
                kept.remove(parent)
            else:
                required.update(self.needs(parent))
        return sorted(kept)

    def _applies_on(self, rewrites: dict[str, Rewrite], others: set[int]) -> bool:
        for key, rewrite in rewrites.items():
            edits = self._edits_to(key)
            value = edits.value([parent for parent in rewrite.parents if parent in others])
            if value is CONFLICT or edits.applied(rewrite, value, strict=True) in (CONFLICT, value):
                return False
        return True

    def _is_valid_on(self, rewrites: dict[str, Rewrite], others: list[int]) -> bool:
        if (ops := self._merged_ops(self._mask_of(others).tobytes())) is None:
            return False
        for key, rewrite in rewrites.items():
            edits = self._edits_to(key)
            value = ops.get(key, edits.seed)
            ops[key] = edits.applied(rewrite, value)
            if ops[key] is CONFLICT:
                return False
        return self._validated(ops) is not None

    def _mask_of(self, edits: list[int]) -> Mask:
        mask = np.zeros(len(self.diffs), np.bool_)
        mask[edits] = True
        return mask

    def _with_needs_met(self, mask: Mask) -> Mask:
        for edit, needs in self._needs.items():
            if mask[edit] and not all(mask[needed] for needed in needs):
                mask[edit] = False
        return mask

    def _merged_ops(self, mask: bytes) -> dict[str, Any] | None:
        ops: dict[str, Any] = {}
        for own in compress(self._ops, mask):
            ops |= own
        for key, edits in self._shared.items():
            if key in ops:
                ops[key] = edits.value([edit for edit in edits.rewrites if mask[edit]])
                if ops[key] is CONFLICT:
                    return None
        return ops

    def _assemble(self, mask: bytes) -> Artifact | None:
        ops = self._merged_ops(mask)
        return None if ops is None else self._validated(ops)

    def _validated(self, ops: dict[str, Any]) -> Artifact | None:
        if not ops:
            return self._seed
        artifact = self._seed.apply(Diff("composed", self._seed.id, ops))
        if self._constrained:
            try:
                artifact.validate()
            except ProposalRefused:
                return None
        return artifact

    def _ranked(self, wanted: Mask, priority: NDArray[np.floating]) -> list[int]:
        """The wanted edits, best first. An edit ranks as high as any that needs it."""
        rank = np.full(len(wanted), -np.inf)
        rank[: len(priority)] = priority[: len(rank)]
        for edit, needs in self._needs.items():
            if wanted[edit]:
                rank[needs] = np.maximum(rank[needs], rank[edit])
        order = np.argsort(-rank, kind="stable")
        ranked: list[int] = order[wanted[order]].tolist()
        return ranked

    def _attempt(self, edits: list[int], ranked: list[int]) -> tuple[Mask, Artifact] | None:
        """These edits less any that lose to a rival, unless the strategy refuses their artifact."""
        mask = self._with_needs_met(self._mask_of(edits))
        while disputed := self._disputed(mask):
            self._settle(mask, [edit for edit in ranked if edit in disputed])
            self._with_needs_met(mask)
        artifact = self._artifact(mask.tobytes())
        return None if artifact is None else (mask, artifact)

    def _disputed(self, mask: Mask) -> set[int]:
        flags, disputed = mask.tobytes(), set()
        for edits in self._shared.values():
            present = [edit for edit in edits.rewrites if flags[edit]]
            if edits.value(present) is CONFLICT:
                disputed.update(present)
        return disputed

    def _settle(self, mask: Mask, ranked: list[int]) -> None:
        """Take edits out of a mask, and put each back in turn if it merges with the rest."""
        mask[ranked] = False
        kept: dict[str, list[int]] = {}
        for edit in ranked:
            if not all(mask[needed] for needed in self._needs.get(edit, ())):
                continue
            for key in self._ops[edit]:
                if key not in kept:
                    kept[key] = [other for other in self._keys[key].rewrites if mask[other]]
            tried = {key: sorted([*kept[key], edit]) for key in self._ops[edit]}
            if all(self._keys[key].value(edits) is not CONFLICT for key, edits in tried.items()):
                mask[edit] = True
                kept |= tried

    def _as_many_as_fit(self, ranked: list[int]) -> tuple[Mask, Artifact]:
        """Take edits in order, and pass over each one that makes the artifact invalid."""
        kept: list[int] = []
        best = self._mask_of(kept), self._seed
        rest = ranked
        for _ in range(_MOST_REFUSALS):
            count = self._longest_valid(kept, rest, ranked)
            kept, rest = kept + rest[:count], rest[count + 1 :]
            best = self._attempt(kept, ranked) or best
            if self._cap:
                rest = self._within(self._cap - len(best[1].render()), rest)
            if not rest:
                break
        return best

    def _longest_valid(self, kept: list[int], rest: list[int], ranked: list[int]) -> int:
        """How many of `rest` can follow `kept`. The count doubles first, as few may fit."""

        def refused(count: int) -> bool:
            return self._attempt(kept + rest[:count], ranked) is None

        good, count = 0, 1
        while good < len(rest) and not refused(count):
            good, count = count, min(2 * count, len(rest))
        return good + bisect_left(range(good + 1, count), True, key=refused)

    def _within(self, room: int, ranked: list[int]) -> list[int]:
        """The edits that may still fit under the cap, once those that shorten the text are in."""
        room -= sum(min(self._growth[edit], 0) for edit in ranked)
        fitting = [edit for edit in ranked if self._growth[edit] <= room]
        return sorted(fitting, key=lambda edit: self._growth[edit] >= 0)


def _indices(mask: Mask) -> list[int]:
    indices: list[int] = np.flatnonzero(mask).tolist()
    return indices


def _size(value: object) -> int:
    return len(value) if isinstance(value, str) else 0
