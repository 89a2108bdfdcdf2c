"""A run's versions, decisions and rounds: all that a reader needs, with no replay."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import Any

from attrs import asdict, frozen

from agentdescent._contracts.artifact import Artifact
from agentdescent._contracts.decisions import EditEvidence
from agentdescent._contracts.results import Decision, RoundInfo, Version
from agentdescent._store.codec import unstructure
from agentdescent._store.database import Database

Record = Version | Decision | RoundInfo
_KINDS: dict[str, type[Record]] = {"version": Version, "decision": Decision, "round": RoundInfo}
_NAMES = {kind: name for name, kind in _KINDS.items()}


@frozen
class Standing:
    """What a run would have to show if it were killed now."""

    artifact: Artifact
    seed_reward: float | None = None
    reward: float | None = None
    explanation: Sequence[EditEvidence] = ()


class Chronicle:
    """Holds the first `keep` stored records, or all, and then those added.

    A replay adds records that are stored already, so the first `save` replaces the stored ones.
    """

    def __init__(self, database: Database, keep: int | None = None) -> None:
        self.versions: list[Version] = []
        self.decisions: list[Decision] = []
        self.rounds: list[RoundInfo] = []
        self.outcomes: Counter[str] = Counter()
        self.records: list[Record] = []
        self._database = database
        self._saved = 0
        self._saved_standing: Standing | None = None
        self.extend(_KINDS[kind](**data) for kind, data in islice(database.read("records"), keep))

    def add(self, record: Record) -> None:
        self.records.append(record)
        if isinstance(record, Version):
            self.versions.append(record)
        elif isinstance(record, Decision):
            self.decisions.append(record)
            self.outcomes[record.category] += 1
        else:
            self.rounds.append(record)

    def extend(self, records: Iterable[Record]) -> None:
        for record in records:
            self.add(record)

    def save(self, standing: Standing) -> None:
        new = [[_NAMES[type(r)], asdict(r, recurse=False)] for r in self.records[self._saved :]]
        with self._database.transaction():
            if not self._saved:
                self._database.clear("records")
            self._database.append("records", new)
            if standing != self._saved_standing:
                best = {
                    "state": dict(standing.artifact.state),
                    "rendered": standing.artifact.render(),
                    "seed_reward": standing.seed_reward,
                    "final_reward": standing.reward,
                    "explanation": unstructure(standing.explanation),
                }
                self._database.put("best", best)
        self._saved, self._saved_standing = len(self.records), standing

    def result_fields(self) -> dict[str, Any]:
        log = [version for version in reversed(self.versions) if version.branch == "dev"]
        return {"history": list(self.rounds), "decisions": list(self.decisions), "ledger_log": log}
