"""A run's versions, decisions and rounds: all that a reader needs, with no replay."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import islice
from typing import Any

from attrs import Factory, asdict, frozen

from agentdescent._abilities.strategies import packed
from agentdescent._contracts.artifact import Artifact
from agentdescent._contracts.decisions import EditEvidence
from agentdescent._contracts.results import Alternative, Decision, RoundInfo, Version
from agentdescent._store.codec import unstructure
from agentdescent._store.database import Database

Record = Version | Decision | RoundInfo
_KINDS: dict[str, type[Record]] = {"version": Version, "decision": Decision, "round": RoundInfo}
_NAMES = {kind: name for name, kind in _KINDS.items()}
_NOTES = ("explanation", "flagged", "alternatives")
"""The long parts of a `Best`. Each is stored apart, so that it is written only when it changes."""


@frozen
class Best:
    """What a run would have to show if it were killed now."""

    artifact: Artifact
    seed_reward: float | None = None
    reward: float | None = None
    pooled: bool = False
    scored_on: int | None = None
    explanation: Sequence[EditEvidence] = ()
    flagged: Mapping[str, str] = Factory(dict)
    alternatives: Mapping[str, Alternative] = Factory(dict)


class History:
    """Holds the first `keep` stored records, and then those added.

    A replay adds records that are stored already, so the first `save` replaces the stored ones.
    """

    def __init__(self, database: Database, keep: int = 0) -> None:
        self.versions: list[Version] = []
        self.rounds: list[RoundInfo] = []
        self.outcomes: Counter[str] = Counter()
        self.records: list[Record] = []
        self._database = database
        self._saved = 0
        self._saved_best: Best | None = None
        for entry in islice(database.read("records"), keep):
            self.add(self.record_of(entry))

    @staticmethod
    def record_of(entry: Sequence[Any]) -> Record:
        kind, fields = entry
        return _KINDS[kind](**fields)

    def add(self, record: Record) -> None:
        self.records.append(record)
        if isinstance(record, Version):
            self.versions.append(record)
        elif isinstance(record, Decision):
            self.outcomes[record.category] += 1
        else:
            self.rounds.append(record)

    def save(self, best: Best) -> None:
        new = [[_NAMES[type(r)], asdict(r, recurse=False)] for r in self.records[self._saved :]]
        with self._database.transaction():
            if not self._saved:
                self._database.clear("records")
            self._database.append("records", new)
            if self._changed(best, "artifact", "seed_reward", "reward", "scored_on"):
                fields = {
                    "state": dict(best.artifact.state),
                    "rendered": best.artifact.render(),
                    "seed_reward": best.seed_reward,
                    "final_reward": best.reward,
                    "pooled": best.pooled,
                    "scored_on": best.scored_on,
                }
                # A restart goes on from the search's own state, and a reader gets the packed one.
                state = packed(best.artifact.strategy, best.artifact.state)
                if state != fields["state"]:
                    fields["packed"] = state
                self._database.put("best", fields)
            for name in _NOTES:
                if self._changed(best, name):
                    self._database.put(f"best.{name}", unstructure(getattr(best, name)))
        self._saved, self._saved_best = len(self.records), best

    def _changed(self, best: Best, *names: str) -> bool:
        # Lists compare their items by identity first, so an untouched note is never read.
        saved = self._saved_best
        return not saved or [getattr(best, n) for n in names] != [getattr(saved, n) for n in names]


def load_best(database: Database) -> dict[str, Any]:
    """The fields of an `EvolutionResult` that the stored `Best` fills, as JSON data."""
    notes = {name: database.get(f"best.{name}") for name in _NOTES}
    best: dict[str, Any] = database.get("best", {})  # release 0.1.0 keeps the explanation here
    if "packed" in best:
        best["state"] = best.pop("packed")
    return best | {name: note for name, note in notes.items() if note is not None}


def result_fields(records: Iterable[Record]) -> dict[str, Any]:
    """The fields of an `EvolutionResult` that its history fills."""
    listed = list(records)
    return {
        "history": [r for r in listed if isinstance(r, RoundInfo)],
        "decisions": [r for r in listed if isinstance(r, Decision)],
        "ledger_log": [r for r in reversed(listed) if isinstance(r, Version) and r.branch == "dev"],
    }
