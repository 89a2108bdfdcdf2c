"""Copies an earlier run's artifacts and proposals, and moves its edits to a seed that differs."""

from __future__ import annotations

import copy
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

from agentdescent._abilities.lookup import declared
from agentdescent._abilities.strategies import SupportsParse
from agentdescent._contracts.artifact import Artifact
from agentdescent._contracts.edits import apply_ops
from agentdescent._engine.proposals import PROPOSE
from agentdescent._engine.reuse.earlier import Earlier
from agentdescent._engine.stored_edits import edits_in, stored_edits
from agentdescent._engine.unjudged import holds, judged_states
from agentdescent._store.journal import Journal
from agentdescent._store.records import (
    EditRecord,
    ParsedRecord,
    ReplyRecord,
    RequestRecord,
    topic_of,
)

Ops = dict[str, Any]
_MOVED = "moved"
"""The kind of a request whose edits have been moved to another seed. It is not parsed again."""


class Proposals:
    """Under another seed, the earlier artifacts are no candidates: they would undo its changes."""

    def __init__(self, earlier: Earlier, seed: Artifact, strategy: str, journal: Journal) -> None:
        self._earlier, self._old, self._journal = earlier, earlier.journal, journal
        self._seed, self._same_text = seed, earlier.seed == seed.fingerprint
        self._same_strategy = earlier.record["policies"]["strategy"]["name"] == strategy
        self._same_seed = self._same_text and self._same_strategy
        journal.artifacts.store(seed)
        for name, record in self._old.artifacts.records.items() if self._same_seed else ():
            if (artifact := self._valid(self._old.artifacts.state(name))) and (
                artifact.fingerprint == name
            ):
                artifact.parent = record.parent
                journal.artifacts.store(artifact)

    def best_state(self) -> dict[str, str] | None:
        """The earlier run's best, if it began from the same text."""
        best, artifact = self._earlier.best, None
        if best and self._same_seed:
            artifact = self._valid(best["state"])
        elif best and self._same_text:
            with suppress(Exception):  # One strategy need not understand what another wrote.
                parse = declared(copy.deepcopy(self._seed.strategy), SupportsParse)
                artifact = self._valid(parse(best["rendered"]))
        changed = artifact and artifact.fingerprint != self._seed.fingerprint
        return dict(artifact.state) if artifact and changed else None

    def copy(self, digests: Mapping[str, str], judge_again: bool) -> int:
        """Store each reply, and return how many had a use. `digests` renames the tasks."""
        old, journal, count = self._old, self._journal, 0
        held_out = {name for name, row in self._earlier.rows.items() if row.split == "held_out"}
        rejected_in = (
            [] if judge_again else judged_states(old, old.answers, held_out, self._earlier.seed)
        )
        replies = [a for a in old.answers.values() if isinstance(a, ReplyRecord) and not a.problem]
        for number, reply in enumerate(replies):
            # A key begins with the digest of its request's wording, and must be new to this run.
            key = f"{reply.key.partition('-')[0]}-reused-{number}"
            journal.save("reply", reply._replace(key=key))
            if not (request := old.requests.get(reply.key)):
                continue
            edits = stored_edits(old, request, old.edits)
            kind, shown = request.kind, request.artifact
            if not self._same_seed or (shown and shown not in journal.artifacts.records):
                edits = [*self._moved(reply, request, edits, rejected_in)]
                kind, shown = _MOVED, self._seed.fingerprint
            tasks = [digests.get(name, name) for name in request.tasks]
            slot = f"{topic_of(request.role, kind, shown, tasks)}-0"
            journal.save("request", RequestRecord(key, slot, request.role, kind, shown, tasks))
            if kind != PROPOSE and edits:  # the proposer's replies are parsed when they are needed
                own = [[digests.get(name, name) for name in names] for _, names in edits]
                journal.save("parsed", ParsedRecord(key, [ops for ops, _ in edits], own))
            for ops, _ in edits:
                journal.save("edit", EditRecord(key, ops))
            count += request.role != "policy" and (kind != _MOVED or bool(edits))
        return count

    def _moved(
        self,
        reply: ReplyRecord,
        request: RequestRecord,
        edits: Sequence[tuple[Ops, Sequence[str]]],
        judged: Sequence[Mapping[str, str]],
    ) -> Iterator[tuple[Ops, Sequence[str]]]:
        """The edits that the new seed lacks, and that do to it what they did to the old text."""
        seed, table, best = self._seed, self._old.artifacts, self._earlier.best.get("state", {})
        name = request.artifact or self._earlier.seed
        if name not in table.records:
            return
        shown, reread = table.state(name), []
        if request.kind == PROPOSE:
            with suppress(Exception):  # It was written for another text, or another strategy.
                reread = [
                    ops for ops, _ in edits_in(reply.value, request.role, seed, len(request.tasks))
                ]
        for ops, tasks in edits:
            if not holds(best, ops) and any(holds(state, ops) for state in judged):
                continue
            removed, added = effect = _effect(ops, shown)
            if not removed and all(text.strip() in seed.render() for text in added):
                continue
            for moved in (*reread, *[ops] * self._same_strategy):
                if _effect(moved, seed.state) == effect and self._valid(
                    apply_ops(seed.state, moved)
                ):
                    yield moved, tasks
                    break

    def _valid(self, state: Mapping[str, str]) -> Artifact | None:
        with suppress(Exception):  # A changed strategy may refuse a state in any way.
            (artifact := self._seed.with_state(state)).validate()
            artifact.render()
            return artifact
        return None


def _effect(ops: Ops, state: Mapping[str, str]) -> tuple[list[str], list[str]]:
    """The texts that an edit removes and adds, whatever their keys."""
    removed = [state[key] for key in ops if key in state]
    return sorted(removed), sorted(text for text in ops.values() if text is not None)
