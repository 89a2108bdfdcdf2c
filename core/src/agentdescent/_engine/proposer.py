"""Turns failures into cards, whichever kind of proposer the caller brought."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

from attrs import evolve

from agentdescent._contracts.artifact import Artifact
from agentdescent._contracts.edits import Diff, EvidenceCard
from agentdescent._contracts.encoding import digest
from agentdescent._contracts.errors import ContractError, ProposalRefused, UnusableReply
from agentdescent._contracts.tasks import Message, Rollout, Task
from agentdescent._door.futures import Future
from agentdescent._door.job import Attempt, Callee
from agentdescent._door.metering import answer_of, start_request, strip_reasoning
from agentdescent._engine.blueprint import Blueprint
from agentdescent._engine.calls import Calls, as_data
from agentdescent._engine.reflection import lay_out, longest_part, reflection_prompt
from agentdescent._strategies.base import BaseStrategy, diff_of, unfence

_SHORTEST_CUT = 100
Proposal = tuple[str | None, Sequence[Rollout]]


class Proposer:
    def __init__(self, blueprint: Blueprint, calls: Calls) -> None:
        settings, splits = blueprint.settings, blueprint.splits
        self._calls, self._door = calls, calls.door
        self._free = blueprint.free_propose
        self._single = blueprint.propose and Callee.of("proposer", blueprint.propose)
        self._batch = settings.propose_batch and Callee.of("proposer", settings.propose_batch)
        self._model = settings.reflector
        self._size = 1 if self._free or self._single else settings.proposal_batch
        self._secret = {calls.digest(task) for task in (*splits.held_out, *splits.test)}
        self._longest: int | None = None

    async def propose(self, artifact: Artifact, rollouts: Sequence[Rollout]) -> list[EvidenceCard]:
        self._check_trainable(rollouts)
        scheduler, size = self._door.scheduler, self._size
        groups = [rollouts[start : start + size] for start in range(0, len(rollouts), size)]
        asked = [scheduler.spawn(self._proposals(artifact, g), at_once=True) for g in groups]
        cards = []
        for proposals in await scheduler.gather(asked):
            for text, shown in proposals:
                with suppress(ProposalRefused):
                    if text is not None and (diff := self.edit(artifact, text)):
                        tasks: list[Task] = [rollout.task for rollout in shown]
                        base = {artifact.id: artifact.version}
                        cards.append(EvidenceCard(diff, base, [artifact.id], 0.0, tasks))
        return cards

    def edit(self, artifact: Artifact, proposal: str) -> Diff | None:
        strategy: Any = artifact.strategy
        origin = ("worker", artifact.version, artifact.id)
        try:
            # A subclass that overrides to_diff has the last word.
            if getattr(type(strategy), "to_diff", None) is BaseStrategy.to_diff:
                diff = diff_of(artifact.state, strategy.edits(artifact.state, proposal), *origin)
            else:
                diff = strategy.to_diff(dict(artifact.state), proposal, *origin)
            if diff is not None and not isinstance(diff, Diff):
                raise ContractError(f"to_diff must return a Diff or None, not {diff!r}")
            if diff and artifact.constrained:
                artifact.apply(diff).validate()
        except ProposalRefused as refusal:
            self._door.count(refusal.cause, refusal.detail)
            raise
        if diff is None:
            self._door.count("no-change", proposal)
        return diff

    def ask(self, prompt: str | Sequence[Message], temperature: float | None = None) -> Future[str]:
        if self._model is None:
            raise ContractError("this optimizer asks a model; give the run a reflector")
        callee = evolve(Callee.of("reflector", self._model), function=start_request)
        about = [digest(prompt) if isinstance(prompt, str) else prompt, temperature]
        return self._calls.once(callee, (self._model, prompt, temperature), _reply, about)

    def call(self, function: Callable[[Any], Any], label: str) -> Future[Any]:
        callee = Callee("reflector", function, metered=True)
        return self._calls.once(callee, (self._model,), as_data, label)

    async def reflect(self, prompt: Callable[[str], str], shown: Sequence[Rollout]) -> str | None:
        self._check_trainable(shown)
        longest = self._longest
        while True:
            try:
                reply = await self.ask(prompt(lay_out(shown, longest)))
            except UnusableReply as problem:
                longest = min(longest or longest_part(shown), longest_part(shown)) // 4
                if problem.cause != "context-overflow" or longest < _SHORTEST_CUT:
                    return None
            else:
                self._longest = longest  # later prompts begin at a length that fitted
                return reply

    async def _proposals(self, artifact: Artifact, group: Sequence[Rollout]) -> list[Proposal]:
        first, rendered = group[0], artifact.render()
        arguments = (rendered, first.task, first.output, first.reward)
        if self._free:
            try:
                return [(self._free(*arguments), group)]
            except ProposalRefused as refusal:
                self._door.count(refusal.cause, refusal.detail)
                return []
        about = [self._calls.key(artifact, rollout.task) for rollout in group]
        with suppress(UnusableReply):
            if self._single:
                text = await self._calls.once(self._single, arguments, _as_text, about)
                return [(self._cleaned(text), group)]
            if self._batch:
                texts = await self._calls.once(self._batch, (rendered, [*group]), _as_texts, about)
                return [(self._cleaned(t), [r]) for t, r in zip(texts, group, strict=True)]
            if reply := await self.reflect(partial(reflection_prompt, artifact), group):
                split = getattr(artifact.strategy, "split", lambda whole: [whole])
                return [(text, group) for text in split(unfence(reply))]
        return []

    def _cleaned(self, proposal: str | None) -> str | None:
        try:
            return proposal and unfence(strip_reasoning(proposal))
        except UnusableReply as problem:
            self._door.count(f"proposer-{problem.cause}", problem.detail)
            return None

    def _check_trainable(self, rollouts: Sequence[Rollout]) -> None:
        for rollout in rollouts:
            if self._calls.digest(rollout.task) in self._secret:
                raise ContractError(f"task {rollout.task.id!r} is held out from every proposer")


async def _reply(attempt: Attempt, reply: Any) -> str:
    return answer_of(reply)


async def _as_text(attempt: Attempt, proposal: Any) -> str | None:
    if proposal is not None and not isinstance(proposal, str):
        raise ContractError(f"a proposal must be text or None, not {proposal!r}")
    return proposal or None


async def _as_texts(attempt: Attempt, proposals: Any) -> list[str | None]:
    count = len(attempt.job.arguments[1])
    if not isinstance(proposals, list | tuple) or len(proposals) != count:
        raise ContractError(f"propose_batch must return a list of {count}, not {proposals!r}")
    return [await _as_text(attempt, proposal) for proposal in proposals]
