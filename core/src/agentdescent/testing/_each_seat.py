"""What holds for the policies of one seat."""

from __future__ import annotations

import itertools
import math
from typing import Any

from attrs import evolve

from agentdescent._abilities.lookup import declared
from agentdescent._abilities.policies import HasTrials, KeepsContradictions
from agentdescent._contracts.decisions import AcceptDecision, FusionTrial, Promotion, StaleAction
from agentdescent._contracts.edits import Diff
from agentdescent.testing._any_policy import answers
from agentdescent.testing._builders import ARTIFACT_ID
from agentdescent.testing._cases import cases
from agentdescent.testing._check import Subject, if_it_has, only_if, require


def returns_a_decision(subject: Subject) -> None:
    """A gate returns an `AcceptDecision`, with a probability and a finite difference."""
    for _, decision in answers(subject):
        require(
            isinstance(decision, AcceptDecision)
            and decision.accept in (True, False)
            and 0 <= decision.p_improve <= 1
            and math.isfinite(decision.observed_delta),
            f"it returned {decision!r}",
        )


def ignores_cheap_scores(subject: Subject) -> None:
    """A verdict rests on the full held-out set, whatever the cheap scores say."""
    flattered, slighted = subject.installed(), subject.installed()
    for (ctx,) in cases(subject.seat):
        high = flattered.accept(evolve(ctx, base_cheap=0.0, cand_cheap=1.0))
        low = slighted.accept(evolve(ctx, base_cheap=1.0, cand_cheap=0.0))
        require(high.accept == low.accept, f"they alone turned {high} into {low}")


def accounts_for_every_card(subject: Subject) -> None:
    """The cards kept are among those given, and the count dropped makes up the rest."""
    for (_, cards), (kept, dropped) in answers(subject):
        strangers = [card for card in kept if kept.count(card) > cards.count(card)]
        require(not strangers, f"it made up or repeated {strangers}")
        require(
            len(kept) + dropped == len(cards),
            f"of {len(cards)} it kept {len(kept)} and counted {dropped} as dropped",
        )


def keeps_a_lone_card(subject: Subject) -> None:
    """A card with no rival is kept: judging it is the gate's job."""
    for (_, cards), (kept, _) in answers(subject):
        require(len(cards) > 1 or kept, f"it dropped {cards[0].diff}")


def survivors_never_contradict(subject: Subject) -> None:
    """No two cards kept give one key different values, unless `keeps_contradictions` is set."""
    only_if(not declared(subject.build(), KeepsContradictions))
    for _, (kept, _) in answers(subject):
        for one, other in itertools.combinations([card.diff for card in kept], 2):
            require(not one.contradicts(other), f"it kept both {one.ops} and {other.ops}")


def returns_the_diff_applied(subject: Subject) -> None:
    """Fusion returns a diff, the artifact with that diff applied, and whether it fused."""
    for (artifact, _), (diff, candidate, fused) in answers(subject):
        require(isinstance(diff, Diff), f"the first item was {diff!r}")
        require(fused in (True, False), f"the last item was {fused!r}")
        require(
            candidate.state == artifact.apply(diff).state,
            f"{diff.ops} does not turn {dict(artifact.state)} into {dict(candidate.state)}",
        )


def passes_agreed_keys_through(subject: Subject) -> None:
    """Fusion invents no key, and rewrites no value that the diffs agree on."""
    for (_, diffs), (chosen, _, _) in answers(subject):
        for key, value in chosen.ops.items():
            offered = {diff.ops[key] for diff in diffs if key in diff.ops}
            require(
                len(offered) > 1 or value in offered,
                f"{key!r} became {value!r}, where the diffs offered {list(offered)}",
            )


@if_it_has(HasTrials, Subject.installed)
def records_one_trial_a_call(subject: Subject, policy: Any) -> None:
    """A fusion policy with `trials` adds one `FusionTrial` for each `select`."""
    before = len(policy.trials)
    for calls, arguments in enumerate(cases(subject.seat), start=1):
        policy.select(*arguments)
        added = policy.trials[before:]
        require(len(added) == calls, f"after {calls} calls it had added {len(added)}")
        require(isinstance(added[-1], FusionTrial), f"it recorded {added[-1]!r}")


def picks_as_many_as_asked(subject: Subject) -> None:
    """Selection returns `n` parents, repeating some if it must."""
    for (_, n), picks in answers(subject):
        require(len(picks) == n, f"asked for {n}, it returned {len(picks)}")


def picks_from_the_archive(subject: Subject) -> None:
    """Every parent is one of the context's candidates."""
    for (ctx, _), picks in answers(subject):
        for pick in picks:
            require(pick in ctx.candidates, f"it picked {pick!r}")


def returns_an_action(subject: Subject) -> None:
    """A staleness policy returns a `StaleAction`."""
    for _, action in answers(subject):
        require(action in list(StaleAction), f"it returned {action!r}")


def accepts_a_fresh_card(subject: Subject) -> None:
    """A card written against the head is not stale."""
    for (eta, _, _), action in answers(subject):
        require(eta or action == StaleAction.ACCEPT, f"at an age of 0 it returned {action!r}")


def promotes_known_artifacts(subject: Subject) -> None:
    """A promotion policy returns `Promotion`s, for artifacts that it has heard of."""
    for _, promotions in answers(subject):
        for promotion in promotions:
            require(
                isinstance(promotion, Promotion) and promotion.artifact_id == ARTIFACT_ID,
                f"it returned {promotion!r}",
            )


def picks_an_offered_task(subject: Subject) -> None:
    """A sampler picks one of the ids that it is offered."""
    for (keys, _), pick in answers(subject):
        require(pick in keys, f"offered {keys}, it picked {pick!r}")


CHECKS = {
    "acceptance": (returns_a_decision, ignores_cheap_scores),
    "conflict": (accounts_for_every_card, keeps_a_lone_card, survivors_never_contradict),
    "fusion": (returns_the_diff_applied, passes_agreed_keys_through, records_one_trial_a_call),
    "selection": (picks_as_many_as_asked, picks_from_the_archive),
    "staleness": (returns_an_action, accepts_a_fresh_card),
    "promotion": (promotes_known_artifacts,),
    "sampler": (picks_an_offered_task,),
}
