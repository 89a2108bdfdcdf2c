"""What the optimizer remembers: this epoch's steps, and its notes from earlier epochs."""

import json
from collections.abc import Sequence

from attrs import Factory, define

from agentdescent_skillopt._document import Edit


@define
class Memory:
    steps: list[str] = Factory(list)
    notes: str = ""

    def accepted(self, patterns: Sequence[str]) -> None:
        self._add("accepted", patterns)

    def rejected(
        self, patterns: Sequence[str], edits: Sequence[Edit], before: float, after: float
    ) -> None:
        tried = json.dumps(edits, ensure_ascii=False)
        self._add(f"rejected, as the score went {before:.3f} -> {after:.3f} with {tried}", patterns)

    def _add(self, outcome: str, patterns: Sequence[str]) -> None:
        seen = f". Failure patterns: {'; '.join(patterns)}" if patterns else ""
        self.steps.append(f"Step {len(self.steps) + 1} was {outcome}{seen}")

    def __str__(self) -> str:
        notes = f"\nYour notes from earlier epochs:\n{self.notes}\n" if self.notes else ""
        steps = "".join(f"{step}\n" for step in self.steps)
        return notes + (steps and f"\nThis epoch so far; do not repeat a rejected edit:\n{steps}")
