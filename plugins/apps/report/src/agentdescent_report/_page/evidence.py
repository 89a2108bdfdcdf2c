"""Why an edit was kept or dropped: the examples that it fixed and broke, from stored rollouts."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache, cached_property
from itertools import pairwise, product

from attrs import frozen

from agentdescent import EditEvidence, Rollout, Task
from agentdescent_report._page.content import Given
from agentdescent_report._page.examples import Example
from agentdescent_report._records import Records

_FIRST, _LAST = 8, 24
"""How many of a task's first and last rollouts are searched for the pair to show."""


@frozen
class Changed:
    """`unknown` are the ids of further tasks, of which the run stored nothing else."""

    fixed: list[Example]
    broke: list[Example]
    unknown: list[str]


class Witnesses:
    """Finds the answers that show what an edit, or a whole commit, did."""

    def __init__(self, records: Records, given: Given) -> None:
        self._records, self._given = records, given
        edits = dict.fromkeys((edit.key, edit.value) for edit in records.result.explanation)
        self._bits = {edit: 1 << place for place, edit in enumerate(edits)}
        self._seed_texts = {"", *records.seed_state.values()}
        self._edits_in = cache(self._edits_of)

    def task(self, task_id: str) -> Task | None:
        return self._records.searched.get(task_id) or self._given.by_id.get(task_id)

    def of_edit(self, edit: EditEvidence) -> Changed:
        fixed, broke = (
            [self._example(edit, task, way) for task in map(self.task, ids) if task]
            for ids, way in ((edit.fixed, 1), (edit.broke, -1))
        )
        return Changed(fixed, broke, [i for i in (*edit.fixed, *edit.broke) if not self.task(i)])

    def of_version(self, version: int) -> Changed:
        """The tasks that were run both under a version and under the one before it."""
        moved = self._moved.get(version, [])
        return Changed([e for e in moved if e.change > 0], [e for e in moved if e.change < 0], [])

    @cached_property
    def _moved(self) -> dict[int, list[Example]]:
        records = self._records
        run = ((entry.version, records.rollouts_of(state)) for entry, state in records.versions())
        return {
            version: [Example(after[i][0].task, before[i], after[i]) for i in after if i in before]
            for (_, before), (version, after) in pairwise(run)
        }

    def _example(self, edit: EditEvidence, task: Task, way: int) -> Example:
        """Of the pairs of answers that show the change, the one whose artifacts differ least."""
        bit, every = self._bits[edit.key, edit.value], self._records.rollouts.get(task.id, [])
        some: Sequence[Rollout] = every[:_FIRST] + every[_FIRST:][-_LAST:]
        held = [(self._edits_in(rollout.artifact), rollout) for rollout in some]
        pairs = [
            ((old ^ new).bit_count(), before, after)
            for (old, before), (new, after) in product(held, held)
            if new & bit and not old & bit and way * (after.reward - before.reward) > 0
        ]
        if not pairs:
            return Example(task)
        _, before, after = min(pairs, key=lambda pair: pair[0])
        return Example(task, [before], [after])

    def _edits_of(self, artifact: str) -> int:
        state = self._records.evidence.artifacts[artifact].state
        # Artifacts that read alike are stored once, so a new text may stand under another key.
        texts = {*state.values()} - self._seed_texts
        held = (
            (state.get(key) == text or text in texts, bit)
            for (key, text), bit in self._bits.items()
        )
        return sum(bit for holds, bit in held if holds)
