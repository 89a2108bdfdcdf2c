"""A gate that protects suites of tasks, and its report on each comparison."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from attrs import Factory, frozen

from agentdescent import AcceptDecision, ConfigError, ContractError, MergeContext, Task, Verifier
from agentdescent.abilities import HasEvalFn, HasHeldOut, SupportsScore, declared, supports
from agentdescent_capability_guard._suite import CapabilitySuite, as_suite, summary
from agentdescent_default_acceptance import GateWrapper

_ROUNDING = 1e-9  # 0.8 - 0.1 is above 0.7 in floating point


@frozen
class CapabilityReport:
    """Each suite's `base`, `candidate` and `bar`, and the names of those that missed the bar."""

    suites: dict[str, dict[str, float]] = Factory(dict)
    regressions: list[str] = Factory(list)
    detail: str = ""

    @property
    def passed(self) -> bool:
        return not self.regressions


class CapabilityGuard(GateWrapper):
    """Refuses a candidate that misses any suite's bar, and asks `inner` about the rest.

    A bar is the higher of the suite's floor and the base's score less its tolerance. Each suite
    is a `CapabilitySuite`, or a table of its fields, and is run by the run's solver and scorer.
    """

    def __init__(
        self, suites: Sequence[CapabilitySuite | Mapping[str, Any]], *, inner: Any = None
    ) -> None:
        if isinstance(suites, str) or not isinstance(suites, Sequence) or not suites:
            raise ConfigError("suites must be a list of at least one suite")
        super().__init__(inner)
        self.suites = [as_suite(suite) for suite in suites]
        for name, count in Counter(suite.name for suite in self.suites).items():
            if count > 1:
                raise ConfigError(f"{count} suites are named {name!r}; give each its own name")
        self.verifier: Verifier | None = None

    @property
    def identity(self) -> dict[str, Any]:
        """A summary of each suite, so that a run is not resumed with different suites."""
        return {"suites": {suite.name: summary(suite) for suite in self.suites}}

    @property
    def extra_rollouts(self) -> int:
        return super().extra_rollouts + 2 * sum(len(suite.tasks) for suite in self.suites)

    def bind(self, verifier: Verifier) -> None:
        if any(isinstance(task, Task) for task in declared(verifier, HasHeldOut, ())):
            for suite in self.suites:
                if odd := [task for task in suite.tasks if not isinstance(task, Task)]:
                    raise ConfigError(f"suite {suite.name!r} must hold Tasks, not {odd[0]!r}")
        super().bind(verifier)
        self.verifier = verifier

    def check(self, base: Any, candidate: Any) -> CapabilityReport:
        """Score both artifacts on every suite."""
        rows, misses = {}, {}
        for suite in self.suites:
            before, after = self._score(base, suite), self._score(candidate, suite)
            bar = max(suite.floor, before - suite.tolerance)
            rows[suite.name] = {"base": before, "candidate": after, "bar": bar}
            if after < bar - _ROUNDING:
                misses[suite.name] = f"{suite.name} {before:.3f} -> {after:.3f}, under {bar:.3f}"
        return CapabilityReport(rows, list(misses), "; ".join(misses.values()))

    def accept(self, ctx: MergeContext) -> AcceptDecision:
        report = self.check(ctx.artifact, ctx.candidate)
        if report.passed:
            return self.inner.accept(ctx)
        failing = [report.suites[name] for name in report.regressions]
        worst = min(row["candidate"] - row["base"] for row in failing)
        return AcceptDecision(False, "capability-regression", report.detail, observed_delta=worst)

    def _score(self, artifact: Any, suite: CapabilitySuite) -> float:
        if supports(self.verifier, HasEvalFn):
            return self.verifier.eval_fn(artifact, suite.tasks)
        if supports(artifact, SupportsScore):
            return float(artifact.score(suite.tasks))
        raise ContractError(
            f"CapabilityGuard cannot score {type(artifact).__name__}: bind a verifier that has "
            "eval_fn(artifact, tasks), or give the artifact score(tasks)"
        )
