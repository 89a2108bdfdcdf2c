"""From a batch of rollouts to one patch: reflect in groups, merge, rank and apply."""

import json
from collections.abc import Sequence
from functools import partial
from typing import Any

from attrs import Factory, frozen

from agentdescent import Artifact, Rollout, Run
from agentdescent_portkit import edited, read_json
from agentdescent_skillopt import _prompts
from agentdescent_skillopt._document import SKILL, Edit, apply_edit, is_edit
from agentdescent_skillopt._memory import Memory


@frozen
class Patch:
    edits: list[Edit] = Factory(list)
    patterns: list[str] = Factory(list)


@frozen
class Proposer:
    """One step's calls to the reflector."""

    run: Run
    parent: Artifact
    memory: Memory
    budget: int

    async def patch(
        self, failures: Sequence[Rollout], successes: Sequence[Rollout], group_size: int
    ) -> Patch:
        """At most `budget` edits, and the patterns seen in the failures."""
        failed, solved = await self.run.gather(
            self.run.gather(
                self._reflect(rollouts[start : start + group_size], rollouts is failures)
                for start in range(0, len(rollouts), group_size)
            )
            for rollouts in (failures, successes)
        )
        edits = await self._within_budget(await self._merge(failed, solved))
        return Patch(edits, [pattern for patch in failed for pattern in patch.patterns])

    def apply(self, edits: Sequence[Edit]) -> Artifact | None:
        """The child, or `None` if it is refused or no edit matches."""
        document = self.parent.state.get(SKILL, "")
        for edit in edits:
            document, before = apply_edit(document, edit), document
            if document == before:
                self.run.count("unmatched", f"{edit['op']} of {edit.get('target')!r} did nothing")
        return edited(self.run, self.parent, json.dumps(edits))

    async def _reflect(self, group: Sequence[Rollout], failed: bool) -> Patch:
        prompt = partial(_prompts.reflection, self.parent, self.memory, self.budget, failed)
        found = read_json(self.run, await self.run.reflect(prompt, group), edits=list)
        if found is None:
            return Patch()
        patterns = found.get("patterns") or []
        named = patterns if isinstance(patterns, list) else [patterns]
        return Patch(self._well_formed(found["edits"]), [str(pattern) for pattern in named])

    async def _merge(self, failed: Sequence[Patch], solved: Sequence[Patch]) -> list[Edit]:
        first, second = ([e for patch in side for e in patch.edits] for side in (failed, solved))
        if sum(bool(patch.edits) for patch in (*failed, *solved)) > 1:
            reply = await self.run.ask(_prompts.merging(self.parent, self.memory, first, second))
            found = read_json(self.run, reply, edits=list)
            if found and (merged := self._well_formed(found["edits"])):
                return merged
        return self._well_formed(first + second)

    async def _within_budget(self, edits: list[Edit]) -> list[Edit]:
        if len(edits) <= self.budget:
            return edits
        reply = await self.run.ask(_prompts.ranking(self.parent, self.memory, edits, self.budget))
        found = read_json(self.run, reply, ranking=list)
        numbers = [n for n in found["ranking"] if isinstance(n, int)] if found else []
        ranked = [edits[n - 1] for n in dict.fromkeys(numbers) if 1 <= n <= len(edits)]
        if found and not ranked:
            self.run.count("bad-ranking", f"no edit's number is in {found['ranking']!r:.80}")
        return (ranked or edits)[: self.budget]

    def _well_formed(self, edits: Sequence[Any]) -> list[Edit]:
        kept: list[Edit] = []
        for edit in edits:
            if not is_edit(edit):
                self.run.count("bad-edit", f"not an edit: {edit!r:.80}")
            elif edit not in kept:
                kept.append(edit)
        return kept
