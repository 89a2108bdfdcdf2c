"""One result of a stored run, with the rollouts and proposals that lie behind it."""

from __future__ import annotations

import os
from collections import defaultdict, deque
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from attrs import frozen

from agentdescent import (
    ConfigError,
    Evidence,
    EvolutionResult,
    LedgerError,
    Rollout,
    StoredRun,
    Task,
    Version,
    open_run,
    read_evidence,
)

_SOLVED = 0.999


@frozen(slots=False)
class Records:
    """`number` is that of a finished result, or `None` for the best so far.

    A result that comes with no run directory has no `run`, and so no evidence.
    """

    result: EvolutionResult
    run: StoredRun | None = None
    folder: Path | None = None
    number: int | None = None

    @property
    def solved_threshold(self) -> float:
        return float(self.run.identity.get("solved_threshold", _SOLVED)) if self.run else _SOLVED

    @cached_property
    def comparisons(self) -> dict[str, EvolutionResult]:
        """What `compare --on` found for this result, by the name of each file of new rows."""
        found = {}
        for folder in sorted(self.folder.glob("comparisons/*/")) if self.folder else ():
            with suppress(LedgerError):  # it was killed before it stored anything
                other = open_run(folder)
                if other.result.test and other.result.rendered == self.result.rendered:
                    name = Path(other.metadata.get("file", folder)).name
                    found[f"{name} ({folder.name})" if name in found else name] = other.result
        return found

    def versions(self) -> Iterator[tuple[Version, dict[str, str]]]:
        """Each commit with the state that it left, oldest first."""
        state: dict[str, str] = {}
        for entry in reversed(self.result.ledger_log):
            state = {key: text for key, text in (state | entry.ops).items() if text is not None}
            yield entry, state

    @cached_property
    def seed_state(self) -> dict[str, str]:
        """With the search's own keys, which may be finer than the result's, as in a folder."""
        return next((state for _, state in self.versions()), self.result.seed_state)

    @cached_property
    def final_state(self) -> dict[str, str]:
        """The result's state, with the search's own keys."""
        if self.seed_state == self.result.seed_state:
            return self.result.state
        return deque(self.versions(), maxlen=1)[0][1]

    @cached_property
    def evidence(self) -> Evidence:
        """It is read only when asked for, since a long run has much of it. Format 1 has none."""
        if self.run and self.folder and self.run.format_version > 1:
            return read_evidence(self.folder)
        return Evidence({}, {}, [], [])

    @cached_property
    def searched(self) -> dict[str, Task]:
        """The tasks of the search by id. Ids may repeat across splits, and then training wins."""
        splits = self.evidence.splits
        return {t.id: t for name in ("held_out", "train") for t in splits.get(name, ())}

    @cached_property
    def rollouts(self) -> dict[str, list[Rollout]]:
        """The search's rollouts by the id of their task, oldest first."""
        found = defaultdict(list)
        for rollout in self.evidence.rollouts:
            if self.searched.get(rollout.task.id) is rollout.task:
                found[rollout.task.id].append(rollout)
        return dict(found)

    def rollouts_of(self, state: Mapping[str, str]) -> Mapping[str, Sequence[Rollout]]:
        """The search's rollouts under one state, by the id of their task."""
        return self._by_state.get(_key(state), {})

    @cached_property
    def _by_state(self) -> dict[int, dict[str, list[Rollout]]]:
        by_artifact: dict[str, dict[str, list[Rollout]]] = defaultdict(lambda: defaultdict(list))
        for task_id, rollouts in self.rollouts.items():
            for rollout in rollouts:
                by_artifact[rollout.artifact][task_id].append(rollout)
        artifacts = self.evidence.artifacts
        return {_key(artifacts[name].state): dict(found) for name, found in by_artifact.items()}


def _key(state: Mapping[str, str]) -> int:
    return hash(frozenset(state.items()))  # the states themselves would not all fit in memory


def open_records(run_dir: str | os.PathLike[str], number: int | None) -> Records:
    """The finished result of that number, or else the one that the run stands at."""
    run = open_run(run_dir)
    if number is not None and not 1 <= number <= len(run.results):
        raise ConfigError(
            f"there is no result {number}: the run in {run_dir} has {len(run.results)} finished"
        )
    if number is None and run.status != "running":
        number = len(run.results) or None
    return Records(run.results[number - 1] if number else run.result, run, Path(run_dir), number)
