"""Tracks how far the cheap scores can be trusted."""

from __future__ import annotations


class Audit:
    """Trust rises while cheap and full scores agree. Low trust forces the oracle."""

    def __init__(self) -> None:
        self._trust: dict[str, float] = {}

    def trust(self, artifact_id: str) -> float:
        return self._trust.get(artifact_id, 1.0)

    def submit(
        self, diff_id: str, artifact_id: str, blast_radius: float, uncertainty: float
    ) -> float:
        """How urgently a diff deserves the oracle."""
        return blast_radius * uncertainty / self.trust(artifact_id)

    def update_trust(self, artifact_id: str, agreed: bool) -> None:
        trust = self.trust(artifact_id)
        self._trust[artifact_id] = min(4.0, trust + 0.25) if agreed else max(0.25, trust / 2)

    def force_oracle(self, blast_radius: float, artifact_id: str) -> bool:
        return blast_radius > 0.3 or self.trust(artifact_id) < 0.75
