"""After a restart or a reuse, hands out the edits that were paid for and never reached a gate."""

from __future__ import annotations

from collections import Counter
from collections.abc import Container, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

from attrs import frozen

from agentdescent._contracts.artifact import Artifact
from agentdescent._contracts.edits import Diff, EvidenceCard
from agentdescent._contracts.encoding import content_digest
from agentdescent._contracts.errors import ProposalRefused
from agentdescent._contracts.tasks import Task
from agentdescent._engine.proposals import PROPOSE, card_of, diff_of_proposal, proposals_in
from agentdescent._engine.runtime import Runtime
from agentdescent._engine.setup import Setup
from agentdescent._engine.stored_edits import stored_edits
from agentdescent._store.journal import Journal
from agentdescent._store.records import Answer, ReplyRecord, RequestRecord, RolloutRecord


@frozen(eq=False)
class _Edit:
    reply: str
    diff: Diff
    before: dict[str, str | None]
    """The values that it changes, as its proposer saw them."""
    tasks: list[Task]


class UnjudgedEdits:
    """Each is handed out once, and only if the text that it changes still stands."""

    def __init__(self, setup: Setup, runtime: Runtime) -> None:
        self._setup, self._runtime = setup, runtime
        self.flagged: dict[str, str] = {}
        """The flags in the stored replies."""
        self._waiting = list(self._stored()) if runtime.journal.inherited else []

    def take(self, artifact: Artifact, most: int) -> list[EvidenceCard]:
        """Cards for any tasks."""
        cards: list[EvidenceCard] = []
        while self._waiting and len(cards) < most:
            cards += self._card(artifact, self._waiting[0], self._waiting[0].tasks)
        return cards

    def take_for(self, artifact: Artifact, tasks: Sequence[Task]) -> list[EvidenceCard]:
        """The cards that were written for any of these tasks."""
        cards: list[EvidenceCard] = []
        for edit in list(self._waiting):
            ids = {*map(self._runtime.tasks.digest, edit.tasks)}
            if shared := [task for task in tasks if self._runtime.tasks.digest(task) in ids]:
                cards += self._card(artifact, edit, shared)
        return cards

    def _card(self, artifact: Artifact, edit: _Edit, tasks: Sequence[Task]) -> list[EvidenceCard]:
        self._waiting.remove(edit)
        self._runtime.requests.used.add(edit.reply)
        with suppress(ProposalRefused):
            if all(artifact.state.get(key) == value for key, value in edit.before.items()):
                artifact.apply(edit.diff).validate()
                return [card_of(artifact, edit.diff, tasks)]
        return []

    def _stored(self) -> Iterator[_Edit]:
        setup, journal, digest = self._setup, self._runtime.journal, self._runtime.tasks.digest
        searched = {digest(task): task for task in setup.splits.searched}
        held_out = {*map(digest, setup.splits.held_out)}
        judged = judged_states(journal, journal.inherited, held_out, setup.seed.fingerprint)
        for key, reply in journal.inherited.items():
            request = journal.requests.get(key)
            if not (isinstance(reply, ReplyRecord) and request and request.artifact):
                continue
            shown = setup.seed.with_state(journal.artifacts.state(request.artifact))
            for diff, digests in self._diffs(reply, request, shown, searched):
                # An edit's tasks may be gone, or relabelled, or ones that an optimizer made up.
                own = [searched[name] for name in digests if name in searched]
                if own and (journal.judge_again or not any(holds(s, diff.ops) for s in judged)):
                    yield _Edit(key, diff, {k: shown.state.get(k) for k in diff.ops}, own)

    def _diffs(
        self, reply: ReplyRecord, request: RequestRecord, shown: Artifact, known: Mapping[str, Task]
    ) -> Iterator[tuple[Diff, Sequence[str]]]:
        """The edits in a reply, and the digests of the tasks that each was written for."""
        if request.kind != PROPOSE:
            journal = self._runtime.journal
            for ops, digests in stored_edits(journal, request, journal.inherited_edits):
                yield Diff(f"stored-{content_digest(ops)[:8]}", shown.id, ops), digests
            return
        stand_ins = [Task(name, "") for name in request.tasks]
        proposals = proposals_in(
            reply.value, request.role, shown.strategy, stand_ins, _ignore, shown.render()
        )
        for name, reason in proposals.flags.items():
            if name in known:
                self.flagged.setdefault(known[name].id, reason)
        for text, own in proposals.texts:
            with suppress(ProposalRefused):
                if diff := diff_of_proposal(shown, text):
                    yield diff, [task.id for task in own]


def judged_states(
    journal: Journal, answers: Mapping[str, Answer], held_out: Container[str], seed: str
) -> list[dict[str, str]]:
    """The states that were scored on as many held-out tasks as the seed."""
    scored = Counter(
        answer.artifact
        for answer in answers.values()
        if isinstance(answer, RolloutRecord) and answer.task in held_out and not answer.sample
    )
    whole = [name for name, count in scored.items() if count >= scored[seed]]
    return [journal.artifacts.state(name) for name in whole if name in journal.artifacts.records]


def holds(state: Mapping[str, str], ops: Mapping[str, Any]) -> bool:
    return all(state.get(key) == value for key, value in ops.items())


def _ignore(cause: str, detail: str) -> None:
    pass
