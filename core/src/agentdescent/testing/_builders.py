"""The records that policies are handed, each from the few values that a test cares about."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Any

from agentdescent._contracts.artifact import Artifact
from agentdescent._contracts.decisions import Candidate, MergeContext, SelectionContext
from agentdescent._contracts.edits import Diff, EvidenceCard, fuse_diffs
from agentdescent._contracts.encoding import content_digest
from agentdescent._pipeline.verifier import Verifier
from agentdescent._strategies.plain import AppendRules
from agentdescent.stats import BetaPosterior
from agentdescent.testing._world import HELD_OUT, make_tasks, mean_reward

ARTIFACT_ID = "artifact"


def make_artifact(state: Mapping[str, str] | None = None, version: int = 1) -> Artifact:
    """A list of rules that can be scored on `make_tasks`."""
    return Artifact(ARTIFACT_ID, state or {}, AppendRules(), version, scorer=mean_reward)


def make_verifier(n: int = 16) -> Verifier:
    """A verifier that holds out `n` of `make_tasks`, for `install_policy`."""
    return Verifier(mean_reward, make_tasks(n, HELD_OUT), strategy=AppendRules())


def make_card(ops: Mapping[str, str | None], base_version: int = 1, **fields: Any) -> EvidenceCard:
    """A card for an edit to `make_artifact`. `fields`, such as `advantage`, go to the card."""
    diff = Diff(content_digest(ops)[:10], ARTIFACT_ID, dict(ops))
    return EvidenceCard(diff, {ARTIFACT_ID: base_version}, [ARTIFACT_ID], **fields)


def make_context(base: Sequence[float], candidate: Sequence[float], **fields: Any) -> MergeContext:
    """What a gate is told, from the two artifacts' rewards on each held-out task.

    The counts and the cheap scores follow from those. `fields` replace any part of the context.
    """
    if len(base) != len(candidate) or not base:
        raise ValueError("base and candidate need one reward each for the same tasks")
    artifact = fields.get("artifact") or make_artifact()
    cards = fields.get("cards", [make_card({"rule": "a new rule"})])
    diff = fuse_diffs(card.diff for card in cards) if cards else Diff("none", artifact.id)
    derived = {
        "artifact": artifact,
        "candidate": artifact.apply(fields.get("diff") or diff),
        "cards": cards,
        "diff": diff,
        "base_counts": (sum(base), len(base) - sum(base)),
        "cand_counts": (sum(candidate), len(candidate) - sum(candidate)),
        "base_cheap": fmean(base),
        "cand_cheap": fmean(candidate),
        "prior": BetaPosterior(),
        "base_scores": list(base),
        "cand_scores": list(candidate),
    }
    return MergeContext(**(derived | fields))


def make_selection_context(rows: Sequence[Sequence[float]], **fields: Any) -> SelectionContext:
    """An archive with one entry for each row of per-task rewards. The last is the head."""
    archive = [
        Candidate(
            ARTIFACT_ID,
            version,
            state={"rule": f"version {version}"},
            score=fmean(row),
            per_task={f"{HELD_OUT}-{i}": reward for i, reward in enumerate(row)},
            parent=version - 1 or None,
        )
        for version, row in enumerate(rows, start=1)
    ]
    usual: dict[str, Any] = {"head": archive[-1], "candidates": archive}
    return SelectionContext(**(usual | fields))
