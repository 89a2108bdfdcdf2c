"""What a run has paid for, as facts that any optimizer can use."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from attrs import frozen

from agentdescent._contracts.tasks import Rollout, Task
from agentdescent._contracts.usage import Usage


@frozen
class StoredArtifact:
    """An artifact's state, and the fingerprint of the stored one that it was made from."""

    state: dict[str, str]
    parent: str | None


@frozen
class Proposal:
    """One reply of a proposer or a reflector.

    `artifact` is the fingerprint of what it was asked to improve, and `tasks` are those that it was
    shown; a plain `ask` has neither. `edits` holds the ops of each diff that was made of the reply,
    and `written_for` holds the tasks of each: one task's own text of a `propose_batch` reply is for
    that task, and any other edit is for all that were shown and not flagged.
    """

    artifact: str | None
    tasks: Sequence[Task]
    reply: Any
    edits: Sequence[dict[str, Any]]
    usage: Usage
    written_for: Sequence[Sequence[Task]] = ()


@frozen
class Evidence:
    """Scored rollouts and proposals, oldest first, and their artifacts by fingerprint.

    `splits` maps `train`, `held_out` and `test` to their tasks. An optimizer is never shown the
    test's tasks or rollouts.
    """

    splits: Mapping[str, Sequence[Task]]
    artifacts: Mapping[str, StoredArtifact]
    rollouts: Sequence[Rollout]
    proposals: Sequence[Proposal]
