"""Edits, the evidence that comes with them, and the things that they change."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, Protocol, Self, runtime_checkable

from attrs import Factory, define, frozen

from agentdescent._contracts.tasks import State

Ops = dict[str, str | None]


@define
class Diff:
    """New values for some of an artifact's keys. `None` deletes a key."""

    diff_id: str
    target: str
    ops: dict[str, Any] = Factory(dict)
    contract_breaking: bool = False
    author: str = "unknown"

    def size(self) -> int:
        return len(self.ops)

    def contradicts(self, other: Diff) -> bool:
        """Whether the two give one key different values."""
        return any(other.ops.get(key, value) != value for key, value in self.ops.items())


@define
class EvidenceCard:
    """A diff, the version that it was written against, and the tasks that it was written for."""

    diff: Diff
    base_version: dict[str, int]
    touched: list[str]
    before_after_delta: float = 0.0
    trajectory_refs: list[Any] = Factory(list)
    advantage: float | None = None


@frozen
class Contract:
    """The interface that an artifact offers its users."""

    major: int = 1


@runtime_checkable
class Evolvable(Protocol):
    """What a ledger stores and an aggregator merges. `apply` returns a copy."""

    id: str
    version: int
    contract: Contract
    blast_radius: float

    def diff(self, other: Self) -> Diff: ...
    def apply(self, diff: Diff) -> Self: ...
    def evidence_eval(self, card: EvidenceCard) -> float: ...


def fuse_diffs(diffs: Iterable[Diff]) -> Diff:
    """The union of some diffs' ops, the last writer winning."""
    parts = list(diffs)
    if not parts:
        raise ValueError("there are no diffs to fuse")
    return Diff(
        diff_id=f"fused({parts[0].diff_id}..{parts[-1].diff_id}, {len(parts)})",
        target=parts[0].target,
        ops={key: value for part in parts for key, value in part.ops.items()},
        contract_breaking=any(part.contract_breaking for part in parts),
        author="aggregator",
    )


def apply_ops(state: State, ops: Ops) -> dict[str, str]:
    changed = dict(state)
    for key, value in ops.items():
        if value is None:
            changed.pop(key, None)
        else:
            changed[key] = value
    return changed


def ops_between(before: State, after: State) -> Ops:
    ops: Ops = {key: value for key, value in after.items() if before.get(key) != value}
    return ops | {key: None for key in before if key not in after}
