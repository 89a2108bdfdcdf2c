"""After a restart, hands out the edits that were paid for and never reached a gate."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress

from attrs import frozen

from agentdescent._contracts.artifact import Artifact
from agentdescent._contracts.edits import Diff, EvidenceCard
from agentdescent._contracts.errors import ProposalRefused
from agentdescent._contracts.tasks import Task
from agentdescent._engine.proposals import PROPOSE, card_of, diff_of_proposal, proposals_in
from agentdescent._engine.runtime import Runtime
from agentdescent._engine.setup import Setup
from agentdescent._store.records import ReplyRecord, RolloutRecord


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
        journal, known = self._runtime.journal, self._runtime.tasks.by_digest
        judged = self._judged_states()
        for key, reply in journal.inherited.items():
            request = journal.requests.get(key)
            if not isinstance(reply, ReplyRecord) or not request or request.kind != PROPOSE:
                continue
            if not known.keys() >= {*request.tasks}:  # an optimizer made those tasks up
                continue
            shown = self._setup.seed.with_state(journal.artifacts.state(request.artifact))
            tasks = [known[digest] for digest in request.tasks]
            proposals = proposals_in(
                reply.value, request.role, shown.strategy, tasks, _ignore, shown.render()
            )
            for task_id, reason in proposals.flags.items():
                self.flagged.setdefault(task_id, reason)
            for text, own in proposals.texts:
                with suppress(ProposalRefused):
                    diff = diff_of_proposal(shown, text)
                    if diff and not any(_holds(state, diff) for state in judged):
                        yield _Edit(key, diff, {k: shown.state.get(k) for k in diff.ops}, own)

    def _judged_states(self) -> list[dict[str, str]]:
        """The states that were scored on as many held-out tasks as the seed."""
        runtime, journal = self._runtime, self._runtime.journal
        held_out = {*map(runtime.tasks.digest, self._setup.splits.held_out)}
        scored = Counter(
            answer.artifact
            for answer in journal.inherited.values()
            if isinstance(answer, RolloutRecord) and answer.task in held_out and not answer.sample
        )
        whole = scored[self._setup.seed.fingerprint]
        return [journal.artifacts.state(name) for name, count in scored.items() if count >= whole]


def _holds(state: dict[str, str], diff: Diff) -> bool:
    return all(state.get(key) == value for key, value in diff.ops.items())


def _ignore(cause: str, detail: str) -> None:
    pass
