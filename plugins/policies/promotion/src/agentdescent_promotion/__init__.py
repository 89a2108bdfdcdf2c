"""The default promotion policy, from dev to stable."""

from __future__ import annotations

from collections.abc import Sequence

from agentdescent import (
    AggregatorConfig,
    ConfigError,
    MergeReport,
    PolicyUnboundError,
    Promotion,
    hookimpl,
)

__all__ = ["DefaultPromotion"]


class DefaultPromotion:
    """Promotes a head that lasts `promote_after_k` steps with no commit and no audit veto.

    Left unset, `promote_after_k` comes from the config of each run that installs the policy.
    """

    def __init__(self, promote_after_k: int | None = None) -> None:
        if promote_after_k is not None and promote_after_k < 1:
            raise ConfigError(f"promote_after_k must be at least 1, not {promote_after_k}")
        self.promote_after_k = self._pinned = promote_after_k
        self._quiet_steps: dict[str, int] = {}

    @property
    def identity(self) -> dict[str, int]:
        """The pinned option, which installing the policy does not change."""
        return {"promote_after_k": self._pinned} if self._pinned else {}

    def configure(self, config: AggregatorConfig) -> None:
        self.promote_after_k = self._pinned or config.promote_after_k
        self._quiet_steps = {}

    def observe(self, reports: Sequence[MergeReport]) -> list[Promotion]:
        if self.promote_after_k is None:
            raise PolicyUnboundError(
                "DefaultPromotion has no promote_after_k; "
                "call configure(config) or install_policy()"
            )
        known = {r.artifact_id: 0 for r in reports if r.category != "unknown-artifact"}
        steps = {name: count + 1 for name, count in (known | self._quiet_steps).items()}
        steps |= {report.artifact_id: 0 for report in reports if _disturbs(report)}
        due = [name for name, count in steps.items() if count >= self.promote_after_k]
        self._quiet_steps = steps | dict.fromkeys(due, 0)
        return [Promotion(name, f"unchanged for {self.promote_after_k} steps") for name in due]


def _disturbs(report: MergeReport) -> bool:
    committed = report.committed_version is not None
    return committed or report.category in ("committed", "oracle-rejected")


@hookimpl
def agentdescent_promotion() -> dict[str, type]:
    return {"default": DefaultPromotion}
