"""Turns stored records into the public `Evidence`."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from agentdescent._contracts.evidence import Evidence, Proposal, StoredArtifact
from agentdescent._contracts.tasks import Rollout, Task
from agentdescent._contracts.usage import Usage
from agentdescent._store.artifacts import ArtifactTable
from agentdescent._store.journal import Journal
from agentdescent._store.records import Answer, ReplyRecord, RolloutRecord, TaskRecord

_ONE_CALL = Usage(calls=1)

SOLVER_SHARE = frozenset({"solver.cost", "solver.tokens", "solver.seconds", "solver.retried"})
"""A record's usage and time cover its scorer and its failed attempts too. Where those added to
them, the solver's own share is stored among the metrics, under these names."""


def scorer_metrics(record: RolloutRecord) -> dict[str, float]:
    return {n: value for n, value in (record.metrics or {}).items() if n not in SOLVER_SHARE}


def usage_of(stored: Sequence[Any]) -> Usage:
    return _ONE_CALL if len(stored) == 1 and stored[0] == 1 else Usage(*stored)


def task_of(record: TaskRecord) -> Task:
    content = (record.id, record.prompt, record.meta, record.expected)
    return Task(*content, group=record.group or None, **record.context or {})


def rollout_of(task: Task, record: RolloutRecord) -> Rollout:
    output, feedback, cause = record.output, record.feedback, ""
    if record.problem:
        role, cause, detail = record.problem
        output, feedback = "", f"The {role} gave no answer ({cause}): {detail}"
    return Rollout(
        task,
        output,
        record.reward or 0.0,
        feedback,
        cause,
        artifact=record.artifact,
        sample=record.sample,
        metrics=scorer_metrics(record) if record.metrics else {},
        trace=record.trace,
        usage=usage_of(record.usage),
        seconds=record.seconds,
    )


def evidence_of(
    journal: Journal,
    answers: Iterable[Answer],
    tasks: Mapping[str, Task],
    edits: Mapping[str, Sequence[dict[str, Any]]],
) -> Evidence:
    """What some answers say about these tasks, which are given by digest."""
    rollouts, proposals = [], []
    for answer in answers:
        if isinstance(answer, ReplyRecord):
            proposals += _proposal(journal, answer, tasks, edits.get(answer.key, ()))
        elif answer.scorer and answer.task in tasks:
            rollouts.append(rollout_of(tasks[answer.task], answer))
    rollouts = [rollout for rollout in rollouts if rollout.artifact in journal.artifacts.records]
    named = {*(r.artifact for r in rollouts), *(p.artifact for p in proposals if p.artifact)}
    splits: dict[str, list[Task]] = {}
    for digest, task in tasks.items():
        if split := journal.tasks[digest].split:
            splits.setdefault(split, []).append(task)
    return Evidence(splits, _Artifacts(journal.artifacts, named), rollouts, proposals)


def _proposal(
    journal: Journal, reply: ReplyRecord, tasks: Mapping[str, Task], edits: Sequence[dict[str, Any]]
) -> list[Proposal]:
    request = journal.requests.get(reply.key)
    if request is None or request.role == "policy" or reply.problem:
        return []
    own: Sequence[Sequence[str]] = [request.tasks] * len(edits)
    if parsed := journal.parsed.get(reply.key):
        edits, own = parsed.edits, parsed.written_for
    shown, *written_for = (
        [tasks[digest] for digest in digests if digest in tasks]
        for digests in (request.tasks, *own)
    )
    artifact = request.artifact if request.artifact in journal.artifacts.records else None
    usage = usage_of(reply.usage)
    return [Proposal(artifact, shown, reply.value, [*map(dict, edits)], usage, written_for)]


class _Artifacts(Mapping[str, StoredArtifact]):
    """Builds each state when it is asked for, since a long run has tens of thousands."""

    def __init__(self, table: ArtifactTable, named: set[str]) -> None:
        for fingerprint in list(named):
            while (parent := table.records[fingerprint].parent) and parent not in named:
                named.add(fingerprint := parent)
        self._table = table
        self._parents = {key: r.parent for key, r in table.records.items() if key in named}

    def __getitem__(self, fingerprint: str) -> StoredArtifact:
        parent = self._parents[fingerprint]
        return StoredArtifact(self._table.state(fingerprint), parent)

    def __iter__(self) -> Iterator[str]:
        return iter(self._parents)

    def __len__(self) -> int:
        return len(self._parents)
