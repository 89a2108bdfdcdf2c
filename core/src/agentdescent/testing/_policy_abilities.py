"""What holds for a policy's optional abilities."""

from __future__ import annotations

import warnings
from collections.abc import Mapping, Sequence
from typing import Any

from attrs import evolve

from agentdescent._abilities.callables import HasIdentity
from agentdescent._abilities.lookup import supports
from agentdescent._abilities.policies import (
    HasExtraRollouts,
    KeepsContradictions,
    NeedsContradictions,
    SupportsBind,
    SupportsConfigure,
)
from agentdescent._contracts.artifact import Artifact
from agentdescent._contracts.decisions import AggregatorConfig
from agentdescent._contracts.edits import Diff, EvidenceCard
from agentdescent._contracts.seats import install_policy
from agentdescent._contracts.tasks import Task
from agentdescent._pipeline.verifier import Verifier
from agentdescent._plugins.policies import Policies
from agentdescent._strategies.plain import SingleSlot
from agentdescent.testing._builders import make_verifier
from agentdescent.testing._cases import cases
from agentdescent.testing._check import (
    Examine,
    Subject,
    if_it_has,
    is_number,
    only_if,
    require,
    require_synchronous,
)
from agentdescent.testing._identity import require_alike_when_rebuilt
from agentdescent.testing._world import helpful, mean_reward, small_run


@if_it_has(SupportsBind)
def takes_the_verifier(subject: Subject, policy: Any) -> None:
    """`bind` is a plain method that takes a verifier before the policy is configured."""
    require_synchronous(policy.bind(make_verifier()), "bind")


@if_it_has(SupportsConfigure)
def takes_the_config(subject: Subject, policy: Any) -> None:
    """`configure` is a plain method that takes an `AggregatorConfig`."""
    if supports(policy, SupportsBind):
        policy.bind(make_verifier())
    require_synchronous(policy.configure(AggregatorConfig()), "configure")


@if_it_has(HasIdentity)
def has_a_stable_identity(subject: Subject, policy: Any) -> None:
    """Two policies built alike have the same `identity`, or no run could be resumed."""
    only_if(isinstance(policy.identity, dict))  # The engine stores no other kind for a policy.
    require_alike_when_rebuilt(subject)


@if_it_has(HasExtraRollouts)
def declares_its_extra_rollouts(subject: Subject, gate: Any) -> None:
    """`extra_rollouts` is a number of 0 or more, even before the gate is installed."""
    require(is_number(stated := gate.extra_rollouts), f"it is {stated!r}")
    # Too low a number harms only a run that spends its whole budget, so it is not a failure.
    if (most := _most_extra_rollouts(gate)) > stated:
        warnings.warn(
            f"{type(gate).__name__} ran {most} rollouts of its own for one decision, but its "
            f"extra_rollouts is {stated}, so a run may keep too little budget for its last gate",
            stacklevel=1,
        )


@if_it_has(KeepsContradictions)
def pairs_with_a_merging_fusion(subject: Subject, policy: Any) -> None:
    """With `keeps_contradictions`, it can be seated beside a fusion policy that needs them."""
    only_if(policy.keeps_contradictions)
    # The engine reads the flag from a named plugin's factory, so a name must stay a name.
    conflict = subject.spec if isinstance(subject.spec, str | Mapping) else policy
    _contested_run(Policies(conflict=conflict, fusion=_TakeFirst()))


@if_it_has(NeedsContradictions)
def merges_contradictions_in_a_run(subject: Subject, policy: Any) -> None:
    """With `needs_contradictions`, it completes a run whose edits all rewrite one key."""
    only_if(policy.needs_contradictions)
    _contested_run(Policies(conflict=_KeepAll(), fusion=policy))


def _most_extra_rollouts(gate: Any) -> int:
    """The most rollouts that one decision ran, apart from those on the held-out tasks."""
    usual, counts = make_verifier(), []
    ran: set[tuple[str, str]] = set()

    def measure(artifact: Artifact, tasks: Sequence[Task]) -> float:
        ran.update((artifact.fingerprint, task.id) for task in tasks if task not in usual.held_out)
        return mean_reward(artifact, tasks)

    verifier = Verifier(measure, usual.held_out, strategy=usual.strategy)
    install_policy(gate, verifier, AggregatorConfig())
    for (ctx,) in cases("acceptance"):
        ran.clear()
        base, candidate = (evolve(one, scorer=measure) for one in (ctx.artifact, ctx.candidate))
        gate.accept(evolve(ctx, artifact=base, candidate=candidate))
        counts.append(len(ran))
    return max(counts)


def _contested_run(policies: Policies) -> None:
    small_run(
        reflector=helpful,
        policies=policies,
        strategy=SingleSlot(),
        initial_state="know billing",
        rounds=2,
    )


class _KeepAll:
    keeps_contradictions = True

    def resolve(self, artifact: Any, cards: Sequence[EvidenceCard]) -> tuple[Any, int]:
        return list(cards), 0


class _TakeFirst:
    needs_contradictions = True

    def select(self, artifact: Any, diffs: Sequence[Diff]) -> tuple[Diff, Any, bool]:
        return diffs[0], artifact.apply(diffs[0]), False


def checks_of(seat: str) -> tuple[Examine, ...]:
    own = {
        "acceptance": (declares_its_extra_rollouts,),
        "conflict": (pairs_with_a_merging_fusion,),
        "fusion": (merges_contradictions_in_a_run,),
    }
    return (takes_the_verifier, takes_the_config, has_a_stable_identity, *own.get(seat, ()))
