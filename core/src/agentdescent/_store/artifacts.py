"""Stores the state of every artifact that was run, with each text once."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

from agentdescent._contracts.artifact import Artifact
from agentdescent._store.records import ArtifactRecord, TextRecord

_SHORT_LIST = 64
"""Finding the ranges in a list as short as this would cost more time than it saves space."""


class ArtifactTable:
    def __init__(self, write: Callable[[Any], None]) -> None:
        self.records: dict[str, ArtifactRecord] = {}
        self.recovered: dict[str, ArtifactRecord] = {}
        self._numbers: dict[tuple[str, str], str] = {}
        self._texts: list[TextRecord] = []
        self._write = write

    def store(self, artifact: Artifact) -> None:
        if artifact.fingerprint not in self.records:
            parent = artifact.parent if artifact.parent in self.records else None
            self._add("artifact", self._record(artifact, parent))

    def store_recovered(self, artifact: Artifact) -> None:
        """Store one whose state was found by its fingerprint, and whose parent is not known."""
        if artifact.fingerprint not in self.recovered:
            self._add("recovered-artifact", self._record(artifact, None))

    def _record(self, artifact: Artifact, parent: str | None) -> ArtifactRecord:
        items = artifact.state.items()
        try:
            numbers = [*map(self._numbers.__getitem__, items)]
        except KeyError:
            for item in items:
                if item not in self._numbers:
                    self._add("text", TextRecord(*item))
            numbers = [*map(self._numbers.__getitem__, items)]
        return ArtifactRecord(artifact.fingerprint, parent, _ranges(numbers))

    def state(self, fingerprint: str) -> dict[str, str]:
        return dict(self._texts[number] for number in _numbers(self.records[fingerprint].texts))

    def load(self, kind: str, record: TextRecord | ArtifactRecord) -> None:
        if isinstance(record, TextRecord):
            self._numbers[record] = str(len(self._texts))
            self._texts.append(record)
        else:
            (self.records if kind == "artifact" else self.recovered)[record.fingerprint] = record

    def _add(self, kind: str, record: TextRecord | ArtifactRecord) -> None:
        self._write((kind, record))
        self.load(kind, record)


def _ranges(numbers: list[str]) -> str:
    if len(numbers) <= _SHORT_LIST:
        return ",".join(numbers)
    spans: list[str] = []
    first = last = -2
    for number in (*map(int, numbers), -2):
        if number != last + 1:
            if first >= 0:
                spans.append(str(first) if first == last else f"{first}-{last}")
            first = number
        last = number
    return ",".join(spans)


def _numbers(ranges: str) -> Iterator[int]:
    for span in filter(None, ranges.split(",")):
        first, _, last = span.partition("-")
        yield from range(int(first), int(last or first) + 1)
