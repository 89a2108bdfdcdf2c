"""Parses stored replies again, for their edits and the tasks that each was written for."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

from agentdescent._contracts.artifact import Artifact
from agentdescent._contracts.encoding import plain
from agentdescent._contracts.errors import ProposalRefused
from agentdescent._contracts.tasks import Task
from agentdescent._engine.proposals import PROPOSE, diff_of_proposal, proposals_in
from agentdescent._store.journal import Journal
from agentdescent._store.records import Answer, ParsedRecord, ReplyRecord, RequestRecord


def parse_replies(seed: Artifact, journal: Journal, answers: Iterable[Answer]) -> None:
    """Store what the proposer's replies hold, even those that a killed process never read."""
    for reply in answers:
        if not isinstance(reply, ReplyRecord) or reply.problem or reply.key in journal.parsed:
            continue
        if (request := journal.requests.get(reply.key)) and request.kind == PROPOSE:
            shown = seed.with_state(journal.artifacts.state(request.artifact))
            journal.save("parsed", parsed(reply, request, shown))


def stored_edits(
    journal: Journal, request: RequestRecord, edits: Mapping[str, Sequence[dict[str, Any]]]
) -> list[tuple[dict[str, Any], Sequence[str]]]:
    """A reply's edits as they were parsed, or else its `edits`, and the digests of their tasks."""
    if record := journal.parsed.get(request.key):
        return [*zip(record.edits, record.written_for, strict=True)]
    return [(ops, request.tasks) for ops in edits.get(request.key, ())]


def parsed(reply: ReplyRecord, request: RequestRecord, shown: Artifact) -> ParsedRecord:
    found = [*edits_in(reply.value, request.role, shown, len(request.tasks))]
    written_for = [[request.tasks[place] for place in places] for _, places in found]
    return ParsedRecord(reply.key, [ops for ops, _ in found], written_for)


def edits_in(
    reply: Any, role: str, shown: Artifact, tasks: int
) -> Iterator[tuple[dict[str, Any], list[int]]]:
    """The ops of each distinct edit, and the places of its tasks among so many that were shown."""
    stand_ins = [Task(str(place), "") for place in range(tasks)]
    edits: list[dict[str, Any]] = []
    places: list[list[int]] = []
    rendered = shown.render() if role == "reflector" else ""
    for text, own in proposals_in(
        reply, role, shown.strategy, stand_ins, lambda *_: None, rendered
    ):
        with suppress(ProposalRefused):
            if diff := diff_of_proposal(shown, text):
                if (ops := plain(diff.ops)) not in edits:
                    edits.append(ops)
                    places.append([])
                known = places[edits.index(ops)]
                known += [int(task.id) for task in own if int(task.id) not in known]
    return zip(edits, places, strict=True)
