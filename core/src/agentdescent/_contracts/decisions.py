"""The records that pass between an aggregator and its policies."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from enum import StrEnum
from typing import Any

from attrs import Factory, define, field, frozen
from attrs.validators import ge, gt, lt

from agentdescent._contracts.edits import Diff, EvidenceCard
from agentdescent.stats import BetaPosterior

Counts = tuple[float, float]
CONSTRAINT = "constraint"
"""The category of a decision that refuses a candidate for breaking a constraint."""


@frozen
class AggregatorConfig:
    """The thresholds of the pipeline and its default policies."""

    batch_trigger: int = field(default=4, validator=ge(1))
    max_wait_rounds: int = field(default=3, validator=ge(0))
    base_delta: float = field(default=0.5, validator=[gt(0), lt(1)])
    alpha_head: int = field(default=5, validator=ge(0))
    alpha_tail: int = field(default=1, validator=ge(0))
    trust_region_ops: int = field(default=6, validator=ge(1))
    trust_region_chars: int = field(default=32000, validator=ge(1))
    trust_region_policy: Any = None
    promote_after_k: int = field(default=3, validator=ge(1))
    anneal_half_life: float = field(default=64, validator=gt(0))
    accept_samples: int = field(default=4000, validator=ge(1))
    cas_attempts: int = field(default=3, validator=ge(1))
    cas_backoff: float = field(default=0.05, validator=ge(0))
    fusion_tournament: bool = False


@frozen
class MergeContext:
    """What a gate is told. Counts are (successes, failures) on the full held-out set.

    `base_scores` and `cand_scores` give the same measurement task by task, in one order. The
    cheap scores may rank, and must never decide.
    """

    artifact: Any
    candidate: Any
    cards: Sequence[EvidenceCard]
    base_counts: Counts
    cand_counts: Counts
    diff: Diff | None = None
    base_cheap: float = 0.0
    cand_cheap: float = 0.0
    prior: BetaPosterior | None = None
    stable_distance: float = 0.0
    candidate_prior: BetaPosterior | None = None
    base_scores: Sequence[float] = ()
    cand_scores: Sequence[float] = ()

    @staticmethod
    def rate(counts: Counts) -> float:
        return counts[0] / max(1e-9, counts[0] + counts[1])


@frozen
class AcceptDecision:
    """A gate's verdict. `category` is the kind of refusal, and `detail` says why."""

    accept: bool
    category: str = ""
    detail: str = ""
    p_improve: float = 0.0
    observed_delta: float = 0.0


@frozen
class Violation:
    """How an artifact breaks a constraint. `reason` names it, and may be shown to a reflector.

    `value` and `seed` are the metric's means under the artifact and the seed, and `bound` is the
    constraint's as a number. `value` is `None` if too few rollouts gave the metric.
    """

    metric: str
    reason: str
    value: float | None
    seed: float | None
    bound: float | None


@define
class MergeReport:
    """What became of one batch of cards."""

    artifact_id: str
    accepted: Diff | None = None
    fused: bool = False
    considered: int = 0
    survived_staleness: int = 0
    discarded_stale: int = 0
    conflicts_dropped: int = 0
    prob_improve: float = 0.0
    committed_version: int | None = None
    reason: str = ""
    category: str = ""


@frozen
class MergePreview:
    """What a merge of some cards is likely to measure.

    `candidate` will be scored on the held-out tasks; it is `None` if nothing will be. Before that,
    each card in `rechecked` will be run on its own tasks, and dropped if it makes them worse.
    """

    candidate: Any
    rechecked: Sequence[EvidenceCard] = ()


@frozen
class FusionTrial:
    """What one `select` of a fusion policy compared, if anything."""

    artifact_id: str
    n_candidates: int
    best_single_score: float | None
    baseline_score: float | None
    fused_score: float | None = None
    winner: str = "single"
    ranked: bool = True
    reason: str = ""

    @property
    def gain(self) -> float | None:
        if self.fused_score is None or self.best_single_score is None:
            return None
        return self.fused_score - self.best_single_score


@frozen
class Promotion:
    """A request to move an artifact's dev head to stable."""

    artifact_id: str
    reason: str = ""


class StaleAction(StrEnum):
    """What to do with a card written against an older version."""

    ACCEPT = "accept"
    REBASE = "rebase"
    DISCARD = "discard"


@define
class Candidate:
    """One entry of an archive, as a selection policy sees it."""

    artifact_id: str
    version: int
    state: Mapping[str, str] = Factory(dict)
    score: float | None = None
    per_task: Mapping[str, float] = Factory(dict)
    selected: int = 0
    parent: int | None = None


@frozen
class SelectionContext:
    """What a selection policy is told."""

    head: Candidate
    candidates: Sequence[Candidate]
    round: int = 0
    n_workers: int = 1


@frozen
class EditEvidence:
    """Why an optimizer kept or dropped one edit, with the ids of the tasks that it changed.

    `effect` estimates what the edit adds to the mean score, beside the other kept edits, and
    `interval` is its 95% interval. An optimizer that makes no estimate leaves both `None`.
    """

    key: str
    value: str | None
    kept: bool
    reason: str
    fixed: tuple[str, ...] = field(default=(), converter=tuple[str, ...])
    broke: tuple[str, ...] = field(default=(), converter=tuple[str, ...])
    effect: float | None = field(default=None, kw_only=True)
    interval: list[float] | None = field(default=None, kw_only=True, hash=False)
