"""The versions of each artifact, on two branches."""

from __future__ import annotations

import copy
import threading
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from attrs import frozen

from agentdescent._abilities.artifacts import HasState
from agentdescent._abilities.lookup import declared
from agentdescent._contracts.edits import Diff, ops_between
from agentdescent._contracts.encoding import content_digest
from agentdescent._contracts.errors import CASConflict, ContractError, ProposalRefused
from agentdescent._contracts.results import Version
from agentdescent.governance import layer_of


class CommitRefused(ProposalRefused):
    """A commit would break one of the run's constraints."""


@frozen
class Snapshot:
    """A branch at one moment."""

    _artifacts: Mapping[str, Any]

    def get(self, artifact_id: str) -> Any:
        """The artifact, or `None` if the branch has no such id."""
        return self._artifacts.get(artifact_id)

    @property
    def version(self) -> dict[str, int]:
        return {name: artifact.version for name, artifact in self._artifacts.items()}


class Ledger:
    """Commits go to `DEV` by compare-and-swap, and promotions copy its head to `STABLE`.

    Built by hand it lives in memory; in a run, `on_commit` writes each version to disk.
    """

    DEV = "dev"
    STABLE = "stable"

    def __init__(
        self, artifacts: Iterable[Any] = (), on_commit: Callable[[Version], None] | None = None
    ) -> None:
        self._heads: dict[str, dict[str, Any]] = {self.DEV: {}, self.STABLE: {}}
        self._versions: list[Version] = []
        self._on_commit = on_commit
        self._admit: Callable[[Any], None] | None = None
        """A run's check of its constraints, which raises `CommitRefused`."""
        self._lock = threading.RLock()
        for artifact in artifacts:
            self.register(artifact)

    def register(self, artifact: Any) -> None:
        """Put an artifact on both branches as version 1."""
        for branch in self._heads:
            self._write(artifact, branch, 1, "seed")

    def snapshot(self, branch: str = DEV) -> Snapshot:
        with self._lock:
            return Snapshot(dict(self._heads[branch]))

    def head_version(self, branch: str = DEV) -> dict[str, int]:
        return self.snapshot(branch).version

    def commit(
        self,
        artifact: Any,
        base_version: Mapping[str, int],
        branch: str = DEV,
        message: str = "",
    ) -> tuple[str, int]:
        """Make `artifact` the head if `base_version` still is, and return its hash and version.

        In a run, an artifact that breaks a constraint raises `ProposalRefused`.
        """
        layer_of(artifact.id, artifact.blast_radius)
        if not isinstance(base_version, Mapping):
            raise ContractError("base_version maps ids to versions, as head_version() returns it")
        if self._admit:
            self._admit(artifact)
        with self._lock:
            head, base = self._heads[branch].get(artifact.id), base_version.get(artifact.id)
            if head is None or base != head.version:
                now = head.version if head else None
                raise CASConflict(f"{artifact.id!r} is at version {now}, not {base}")
            written = self._write(artifact, branch, head.version + 1, message)
        return written.hash, written.version

    def promote_to_stable(self, artifact_id: str) -> int | None:
        """Copy the dev head to stable and return its version, or `None` if it is there already."""
        with self._lock:
            head = self._heads[self.DEV][artifact_id]
            if self._heads[self.STABLE][artifact_id].version == head.version:
                return None
            return self._write(head, self.STABLE, head.version, "promoted").version

    def log(self, branch: str = DEV, limit: int | None = None) -> list[Version]:
        """A branch's commits, newest first."""
        with self._lock:
            return [entry for entry in reversed(self._versions) if entry.branch == branch][:limit]

    def _restore(self, versions: Iterable[Version], blank: Any) -> None:
        for entry in versions:
            heads = self._heads[entry.branch]
            before = heads.get(entry.artifact_id, blank)
            heads[entry.artifact_id] = before.apply(Diff(entry.hash, entry.artifact_id, entry.ops))
            heads[entry.artifact_id].version = entry.version
            self._versions.append(entry)

    def _write(self, artifact: Any, branch: str, version: int, message: str) -> Version:
        before = declared(self._heads[branch].get(artifact.id), HasState, {})
        ops = ops_between(before, declared(artifact, HasState, {}))
        commit_hash = content_digest([artifact.id, branch, version, ops])
        entry = Version(artifact.id, branch, version, commit_hash, message, ops)
        if self._on_commit:
            self._on_commit(entry)
        head = copy.copy(artifact)
        head.version = version
        self._heads[branch][artifact.id] = head
        self._versions.append(entry)
        return entry
