"""The default gate: a Beta test with annealed risk and a regression guard."""

from __future__ import annotations

from typing import Any, Self

from agentdescent import (
    AcceptancePolicy,
    AcceptDecision,
    AggregatorConfig,
    BetaPosterior,
    ConfigError,
    MergeContext,
    PolicyUnboundError,
    PolicyWrapper,
    hookimpl,
    resolve,
)
from agentdescent_default_acceptance._draws import share_above

__all__ = ["DefaultAcceptance", "GateWrapper"]

_THRESHOLDS = ("base_delta", "anneal_half_life", "accept_samples")
_LEAST_RISK = 0.01


class DefaultAcceptance:
    """Commits a candidate that is probably better and whose held-out rate is no lower.

    The risk allowed starts at `base_delta` and halves every `anneal_half_life` versions.
    `accept_samples` draws estimate the probability. A threshold given here is pinned, and the
    rest come from the config of each run that installs the gate.
    """

    def __init__(
        self,
        base_delta: float | None = None,
        anneal_half_life: float | None = None,
        accept_samples: int | None = None,
    ) -> None:
        self.base_delta = base_delta
        self.anneal_half_life = anneal_half_life
        self.accept_samples = accept_samples
        self._pinned = {n: getattr(self, n) for n in _THRESHOLDS if getattr(self, n) is not None}
        AggregatorConfig(**self._pinned)  # it refuses a value out of range

    @classmethod
    def from_config(cls, config: AggregatorConfig) -> Self:
        """A gate with all three thresholds pinned."""
        return cls(config.base_delta, config.anneal_half_life, config.accept_samples)

    @property
    def identity(self) -> dict[str, Any]:
        """The pinned thresholds, which installing the gate does not change."""
        return dict(self._pinned)

    def configure(self, config: AggregatorConfig) -> None:
        for name in _THRESHOLDS:
            setattr(self, name, self._pinned.get(name, getattr(config, name)))

    def accept(self, ctx: MergeContext) -> AcceptDecision:
        base_delta, half_life, samples = self._thresholds()
        version = ctx.artifact.version
        seed = f"{version}:{ctx.diff.diff_id if ctx.diff else ''}"
        p = share_above(_candidate_posterior(ctx), _plus(ctx.prior, ctx.base_counts), samples, seed)
        bar = 1 - max(_LEAST_RISK, base_delta * 0.5 ** (version / half_life))
        before, after = ctx.rate(ctx.base_counts), ctx.rate(ctx.cand_counts)
        detail = f"held-out {before:.3f} -> {after:.3f}"
        if after < before:
            return AcceptDecision(False, "below-threshold", f"{detail}, a fall", p, after - before)
        detail += f", P(better) {p:.3f} against a bar of {bar:.3f}"
        category = "committed" if p > bar else "below-threshold"
        return AcceptDecision(p > bar, category, detail, p, after - before)

    def _thresholds(self) -> tuple[float, float, int]:
        if self.base_delta and self.anneal_half_life and self.accept_samples:
            return self.base_delta, self.anneal_half_life, self.accept_samples
        unset = ", ".join(name for name in _THRESHOLDS if getattr(self, name) is None)
        raise PolicyUnboundError(
            f"DefaultAcceptance has no {unset}; call configure(config) or install_policy()"
        )


class GateWrapper(PolicyWrapper):
    """A base for a gate around `inner`: a name, a table, an instance, or else the default gate."""

    inner: AcceptancePolicy

    def __init__(self, inner: Any = None) -> None:
        self.inner = DefaultAcceptance() if inner is None else resolve("acceptance", inner)
        if isinstance(self.inner, type) or not isinstance(self.inner, AcceptancePolicy):
            raise ConfigError(f"inner must be a gate's name, table or instance, not {inner!r}")


def _plus(prior: BetaPosterior | None, counts: tuple[float, float]) -> BetaPosterior:
    prior = prior or BetaPosterior()
    return BetaPosterior(prior.successes + counts[0], prior.failures + counts[1])


def _candidate_posterior(ctx: MergeContext) -> BetaPosterior:
    posterior = _plus(ctx.candidate_prior or ctx.prior, ctx.cand_counts)
    for card in ctx.cards:
        if ctx.diff is None or not ctx.diff.ops.keys().isdisjoint(card.diff.ops.keys()):
            posterior.observe(card.before_after_delta)
    return posterior


@hookimpl
def agentdescent_acceptance() -> dict[str, type]:
    return {"default": DefaultAcceptance}
