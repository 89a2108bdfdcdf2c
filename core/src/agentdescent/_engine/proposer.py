"""Turns failures into cards, whichever kind of proposer the caller brought."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

from attrs import evolve

from agentdescent._calls.failures import CRASH
from agentdescent._calls.job import Callee
from agentdescent._calls.metering import answer_of, start_request
from agentdescent._calls.scheduler import Future
from agentdescent._contracts.artifact import Artifact
from agentdescent._contracts.edits import Diff, EvidenceCard
from agentdescent._contracts.encoding import digest, plain
from agentdescent._contracts.errors import ContractError, ProposalRefused, UnusableReply
from agentdescent._contracts.tasks import Message, Rollout, Task
from agentdescent._engine.proposals import PROPOSE, card_of, diff_of_proposal, proposals_in
from agentdescent._engine.reflection.briefing import Briefing
from agentdescent._engine.reflection.format1 import format1_prompt
from agentdescent._engine.reflection.layout import lay_out, longest_part
from agentdescent._engine.reflection.novelty import PATIENCE, Novelty
from agentdescent._engine.reflection.prompt import Background, reflection_prompt
from agentdescent._engine.requests import Subject
from agentdescent._engine.runtime import Runtime
from agentdescent._engine.setup import Setup
from agentdescent._engine.unjudged import UnjudgedEdits
from agentdescent._plugins.describe import qualified_name

_SHORTEST_CUT = 100
_PLAIN_QUESTION = Subject("ask")
_OVERFLOW = "context-overflow"
_EXHAUSTED = f"the reflector gave nothing new in {PATIENCE} calls running, so it was asked no more"
_TOO_LONG = (
    "the reflector's context is too small for successes, labels, columns and refused edits, so it "
    "was shown the failures alone"
)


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
        self.batch_size = 1 if self._free or self._single else settings.proposal_batch
        if self.batch_size < settings.proposal_batch and settings.changed("proposal_batch"):
            runtime.diagnostics.warn(
                "proposal_batch has no effect: this proposer takes one failure at a time"
            )
        self._secret = {*map(self._digest, splits.secret)}
        self._longest: int | None = None
        self._background_fits = True
        self._novelty = Novelty()
        self.reflects = not (self._free or self._single or self._batch)
        """Whether it is the reflector that proposes."""
        self.briefing = Briefing(setup, runtime)
        self.flagged = dict(self.unjudged.flagged)

    @property
    def exhausted(self) -> bool:
        return self._novelty.exhausted

    async def propose(
        self,
        artifact: Artifact,
        rollouts: Sequence[Rollout],
        refused: Sequence[tuple[Diff, str]],
        with_near_failures: bool = False,
    ) -> list[EvidenceCard]:
        self._check_trainable(rollouts)
        if stored := self.unjudged.take_for(artifact, [rollout.task for rollout in rollouts]):
            advised = [task for card in stored for task in card.trajectory_refs]
            rollouts = [r for r in rollouts if all(r.task is not task for task in advised)]
        scheduler, size = self._runtime.broker.scheduler, self.batch_size
        groups = [rollouts[start : start + size] for start in range(0, len(rollouts), size)]
        reflected = partial(self._reflected_cards, refused, with_near_failures)
        cards_for = reflected if self.reflects else self._own_cards
        asked = [scheduler.spawn(cards_for(artifact, group), at_once=True) for group in groups]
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
        wording, arguments = _wording(prompt, temperature), (self._model, prompt, temperature)
        return self._requests.send(callee, arguments, answer_of, wording, subject)

    def call(self, function: Callable[[Any], Any], label: str) -> Future[Any]:
        callee, subject = Callee("reflector", function, metered=True), Subject(digest(str(label)))
        return self._requests.send(callee, (self._model,), plain, label, subject)

    async def reflect(self, prompt: Callable[[str], str], shown: Sequence[Rollout]) -> str | None:
        """An optimizer's own prompt. Its function's name tells one kind of request from another."""
        self._check_trainable(shown)
        subject = self._subject(qualified_name(prompt), shown[0].artifact if shown else "", shown)
        with suppress(UnusableReply):
            return await self._fitted(
                lambda longest: self.ask(prompt(lay_out(shown, longest)), subject=subject), shown
            )
        return None

    async def _fitted(
        self, ask: Callable[[int | None], Future[str]], shown: Sequence[Rollout]
    ) -> str:
        """Ask, with ever shorter parts until the prompt fits the model."""
        longest = self._longest
        while True:
            try:
                reply = await ask(longest)
            except UnusableReply as problem:
                longest = min(longest or longest_part(shown), longest_part(shown)) // 4
                if problem.cause != _OVERFLOW or longest < _SHORTEST_CUT:
                    raise
            else:
                self._longest = longest  # later prompts begin at a length that fitted
                return reply

    async def _own_cards(self, artifact: Artifact, group: Sequence[Rollout]) -> list[EvidenceCard]:
        """What the caller's proposer, or the strategy's, makes of some failures."""
        cards = []
        for text, written_for in await self._own_proposals(artifact, group):
            with suppress(ProposalRefused):
                if diff := self.edit(artifact, text):
                    cards.append(card_of(artifact, diff, written_for))
        return cards

    async def _own_proposals(
        self, artifact: Artifact, group: Sequence[Rollout]
    ) -> list[tuple[str, list[Task]]]:
        first, rendered, tasks = group[0], artifact.render(), [rollout.task for rollout in group]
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
        return proposals_in(reply, "proposer", artifact.strategy, tasks, self._count).texts

    async def _reflected_cards(
        self,
        refused: Sequence[tuple[Diff, str]],
        with_near_failures: bool,
        artifact: Artifact,
        group: Sequence[Rollout],
    ) -> list[EvidenceCard]:
        """What the reflector makes of some failures."""
        if self.exhausted:
            return []
        self._runtime.journal.artifacts.store(artifact)
        known = self.briefing.background(artifact, group, refused, self.flagged, with_near_failures)
        try:
            reply = await self._reflection(artifact, group, known)
        except UnusableReply as problem:
            if problem.cause != CRASH:  # a few of those running are an outage
                self._note_call(fruitful=False)
            return []
        tasks, cards = [rollout.task for rollout in group], []
        proposals = proposals_in(
            reply, "reflector", artifact.strategy, tasks, self._count, artifact.render()
        )
        flags = {key: why for key, why in proposals.flags.items() if key not in self.flagged}
        self.flagged |= flags
        fruitful = bool(flags)
        for text, written_for in proposals.texts:
            try:
                if diff := self.edit(artifact, text):
                    cards.append(card_of(artifact, diff, written_for))
                    fruitful |= self._novelty.is_new(text, diff, artifact.state)
            except ProposalRefused as refusal:
                self.briefing.refusals.add(text, str(refusal), written_for)
        self._note_call(fruitful)
        return cards

    async def _reflection(
        self, artifact: Artifact, group: Sequence[Rollout], background: Background
    ) -> str:
        """A model that cannot take the background, even cut, is shown the failures alone."""
        subject = self._subject(PROPOSE, artifact.fingerprint, group)
        prompt = partial(reflection_prompt, artifact, group)

        def ask(known: Background | None, longest: int | None) -> Future[str]:
            former = partial(format1_prompt, artifact, group, longest)
            about = evolve(subject, format1_wording=lambda: _wording(former()))
            return self.ask(prompt(known, longest), subject=about)

        if self._background_fits:
            try:
                return await self._fitted(partial(ask, background), group)
            except UnusableReply as problem:
                if problem.cause != _OVERFLOW or prompt(background, None) == prompt(None, None):
                    raise
        reply = await self._fitted(partial(ask, None), group)
        if self._background_fits:
            self._runtime.diagnostics.warn(_TOO_LONG)
        self._background_fits = False
        return reply

    def _note_call(self, fruitful: bool) -> None:
        self._novelty.note_call(fruitful)
        if self.exhausted:
            self._runtime.diagnostics.warn(_EXHAUSTED)

    def _subject(self, kind: str, artifact: str, shown: Sequence[Rollout]) -> Subject:
        return Subject(kind, artifact, [self._digest(rollout.task) for rollout in shown])

    def _check_trainable(self, rollouts: Sequence[Rollout]) -> None:
        for rollout in rollouts:
            if self._digest(rollout.task) in self._secret:
                raise ContractError(f"task {rollout.task.id!r} is held out from every proposer")


def _wording(prompt: str | Sequence[Message], temperature: float | None = None) -> list[Any]:
    return [digest(prompt) if isinstance(prompt, str) else prompt, temperature]


def _text(proposal: Any) -> str | None:
    if proposal is not None and not isinstance(proposal, str):
        raise ContractError(f"a proposal must be text or None, not {proposal!r}")
    return proposal or None


def _texts(count: int, proposals: Any) -> list[str | None]:
    if not isinstance(proposals, list | tuple) or len(proposals) != count:
        raise ContractError(f"propose_batch must return a list of {count}, not {proposals!r}")
    return [*map(_text, proposals)]
