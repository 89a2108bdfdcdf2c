"""Turns failures into cards, whichever kind of proposer the caller brought."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

from attrs import evolve

from agentdescent._calls.job import Callee
from agentdescent._calls.metering import answer_of, start_request
from agentdescent._calls.scheduler import Future
from agentdescent._contracts.artifact import Artifact
from agentdescent._contracts.edits import Diff, EvidenceCard
from agentdescent._contracts.encoding import digest, plain
from agentdescent._contracts.errors import ContractError, ProposalRefused, UnusableReply
from agentdescent._contracts.tasks import Message, Rollout, Task
from agentdescent._engine.proposals import PROPOSE, card_of, diff_of_proposal, proposals_in
from agentdescent._engine.reflection import lay_out, longest_part, reflection_prompt
from agentdescent._engine.requests import Subject
from agentdescent._engine.runtime import Runtime
from agentdescent._engine.setup import Setup
from agentdescent._engine.unjudged import UnjudgedEdits
from agentdescent._plugins.describe import qualified_name

_SHORTEST_CUT = 100
_PLAIN_QUESTION = Subject("ask")


class Proposer:
    def __init__(self, setup: Setup, runtime: Runtime) -> None:
        settings, splits = setup.settings, setup.splits
        self.unjudged = UnjudgedEdits(setup, runtime)
        self._runtime, self._requests = runtime, runtime.requests
        self._digest, self._count = runtime.tasks.digest, runtime.diagnostics.count
        self._free = setup.free_propose
        self._single = setup.propose and Callee.of("proposer", setup.propose)
        self._batch = settings.propose_batch and Callee.of("proposer", settings.propose_batch)
        self._model = settings.reflector
        self._size = 1 if self._free or self._single else settings.proposal_batch
        self._secret = {*map(self._digest, splits.secret)}
        self._longest: int | None = None
        self.exhausted = False
        self.flagged: dict[str, str] = {}

    async def propose(
        self, artifact: Artifact, rollouts: Sequence[Rollout], refused: Sequence[tuple[Diff, str]]
    ) -> list[EvidenceCard]:
        self._check_trainable(rollouts)
        if stored := self.unjudged.take_for(artifact, [rollout.task for rollout in rollouts]):
            advised = [task for card in stored for task in card.trajectory_refs]
            rollouts = [r for r in rollouts if all(r.task is not task for task in advised)]
        scheduler, size = self._runtime.broker.scheduler, self._size
        groups = [rollouts[start : start + size] for start in range(0, len(rollouts), size)]
        asked = [scheduler.spawn(self._cards(artifact, group), at_once=True) for group in groups]
        return stored + [card for cards in await scheduler.gather(asked) for card in cards]

    def edit(self, artifact: Artifact, proposal: str) -> Diff | None:
        try:
            diff = diff_of_proposal(artifact, proposal)
        except ProposalRefused as refusal:
            self._count(refusal.cause, refusal.detail)
            raise
        if diff is None:
            self._count("no-change", proposal)
        elif not self._free:
            self._requests.note_edit(diff.ops)
        return diff

    def ask(
        self,
        prompt: str | Sequence[Message],
        temperature: float | None = None,
        subject: Subject = _PLAIN_QUESTION,
    ) -> Future[str]:
        if self._model is None:
            raise ContractError("this optimizer asks a model; give the run a reflector")
        callee = evolve(Callee.of("reflector", self._model), function=start_request)
        wording = [digest(prompt) if isinstance(prompt, str) else prompt, temperature]
        arguments = (self._model, prompt, temperature)
        return self._requests.send(callee, arguments, answer_of, wording, subject)

    def call(self, function: Callable[[Any], Any], label: str) -> Future[Any]:
        callee, subject = Callee("reflector", function, metered=True), Subject(digest(str(label)))
        return self._requests.send(callee, (self._model,), plain, label, subject)

    async def reflect(self, prompt: Callable[[str], str], shown: Sequence[Rollout]) -> str | None:
        """An optimizer's own prompt. Its function's name tells one kind of request from another."""
        self._check_trainable(shown)
        artifact = shown[0].artifact if shown else ""
        return await self._reflect(
            prompt, shown, self._subject(qualified_name(prompt), artifact, shown)
        )

    async def _reflect(
        self, prompt: Callable[[str], str], shown: Sequence[Rollout], subject: Subject
    ) -> str | None:
        longest = self._longest
        while True:
            try:
                reply = await self.ask(prompt(lay_out(shown, longest)), subject=subject)
            except UnusableReply as problem:
                longest = min(longest or longest_part(shown), longest_part(shown)) // 4
                if problem.cause != "context-overflow" or longest < _SHORTEST_CUT:
                    return None
            else:
                self._longest = longest  # later prompts begin at a length that fitted
                return reply

    async def _cards(self, artifact: Artifact, group: Sequence[Rollout]) -> list[EvidenceCard]:
        cards, tasks = [], [rollout.task for rollout in group]
        for text, written_for in await self._proposals(artifact, group, tasks):
            with suppress(ProposalRefused):
                if diff := self.edit(artifact, text):
                    cards.append(card_of(artifact, diff, written_for))
        return cards

    async def _proposals(
        self, artifact: Artifact, group: Sequence[Rollout], tasks: list[Task]
    ) -> list[tuple[str, list[Task]]]:
        first, rendered = group[0], artifact.render()
        arguments = (rendered, first.task, first.output, first.reward)
        if self._free:
            try:
                return [] if (text := self._free(*arguments)) is None else [(text, tasks)]
            except ProposalRefused as refusal:
                self._count(refusal.cause, refusal.detail)
                return []
        self._runtime.journal.artifacts.store(artifact)
        subject, reply = self._subject(PROPOSE, artifact.fingerprint, group), None
        shown = [self._runtime.rollouts.key(artifact, task) for task in tasks]
        with suppress(UnusableReply):
            if self._single:
                reply = await self._requests.send(self._single, arguments, _text, shown, subject)
            elif self._batch:
                given, convert = (rendered, [*group]), partial(_texts, len(group))
                reply = await self._requests.send(self._batch, given, convert, shown, subject)
            else:
                reply = await self._reflect(partial(reflection_prompt, artifact), group, subject)
        role = "proposer" if self._single or self._batch else "reflector"
        return proposals_in(reply, role, artifact.strategy, tasks, self._count)

    def _subject(self, kind: str, artifact: str, shown: Sequence[Rollout]) -> Subject:
        return Subject(kind, artifact, [self._digest(rollout.task) for rollout in shown])

    def _check_trainable(self, rollouts: Sequence[Rollout]) -> None:
        for rollout in rollouts:
            if self._digest(rollout.task) in self._secret:
                raise ContractError(f"task {rollout.task.id!r} is held out from every proposer")


def _text(proposal: Any) -> str | None:
    if proposal is not None and not isinstance(proposal, str):
        raise ContractError(f"a proposal must be text or None, not {proposal!r}")
    return proposal or None


def _texts(count: int, proposals: Any) -> list[str | None]:
    if not isinstance(proposals, list | tuple) or len(proposals) != count:
        raise ContractError(f"propose_batch must return a list of {count}, not {proposals!r}")
    return [*map(_text, proposals)]
