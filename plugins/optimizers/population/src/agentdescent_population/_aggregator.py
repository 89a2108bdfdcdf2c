"""Population search on a ledger with one head: choosing a parent is a commit."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable
from functools import partial
from typing import Any

from agentdescent import (
    Aggregator,
    AggregatorConfig,
    Audit,
    Candidate,
    ConfigError,
    ContractError,
    Ledger,
    MergeReport,
    Run,
    SelectionContext,
    SelectionPolicy,
    Verifier,
    install_policy,
    nearest_choice,
    resolve,
)
from agentdescent_population._archive import Entry, Heads
from agentdescent_population._selection import SingleHead


class PopulationAggregator(Aggregator):
    """The pipeline, with an archive of its heads from which `selection` picks the next parent.

    `Policies(selection=...)` installs it. It serves every artifact in the ledger, or only
    `artifact_id`. In a run, `finalize()` lands the best entry that the gate prefers to the seed;
    driven by hand, it commits the best entry.
    """

    def __init__(
        self,
        ledger: Ledger,
        verifier: Verifier,
        audit: Audit,
        config: AggregatorConfig,
        staleness_policy: Any,
        *,
        selection: Any = None,
        artifact_id: str | None = None,
        conflict: Any = None,
        fusion: Any = None,
        acceptance: Any = None,
        promotion: Any = None,
    ) -> None:
        super().__init__(
            ledger,
            verifier,
            audit,
            config,
            staleness_policy,
            conflict=conflict,
            fusion=fusion,
            acceptance=acceptance,
            promotion=promotion,
        )
        if artifact_id is not None and artifact_id not in (known := ledger.head_version()):
            hint = nearest_choice(artifact_id, known)
            raise ConfigError(f"the ledger holds no artifact {artifact_id!r}; {hint}")
        policy = SingleHead() if selection is None else resolve("selection", selection)
        if isinstance(policy, type) or not isinstance(policy, SelectionPolicy):
            raise ConfigError(f"selection must be a name, a table or an instance, not {policy!r}")
        self.selection = install_policy(policy, verifier, config)
        self.artifact_id = artifact_id
        self._archives: defaultdict[str, Heads] = defaultdict(lambda: Heads(verifier))
        self._round = 0
        self._run: Run | None = None

    def attach(self, run: Run) -> None:
        self._run = run

    def candidates(self, artifact_id: str) -> list[Candidate]:
        """An artifact's archive, oldest first."""
        return self._archives[artifact_id].candidates()

    def step(self) -> list[MergeReport]:
        parents = {name: self._archive_head(name) for name in self._served()}
        reports = super().step()
        for name, parent in parents.items():
            head = self._archive_head(name, parent)
            if (chosen := self._select(self._archives[name], head)) is not head:
                reports.append(self._restore(chosen, "the next parent"))
        self._round += 1
        return reports

    def finalize(self) -> None:
        for name in self._served():
            head, archive = self._archive_head(name), self._archives[name]
            if self._run:
                seed, ranked = archive.add(self._run.seed), archive.best_first()
                above_seed = ranked[: ranked.index(seed)]
                self._run.land(self.acceptance, [entry.artifact for entry in above_seed])
            elif (best := archive.best_first()[0]) is not head:
                self._restore(best, "the archive's best")
        super().finalize()

    def _served(self) -> list[str]:
        return [name for name in self.ledger.head_version() if self.artifact_id in (None, name)]

    def _archive_head(self, name: str, parent: Entry | None = None) -> Entry:
        return self._archives[name].add(self.ledger.snapshot().get(name), parent)

    def _select(self, archive: Heads, head: Entry) -> Entry:
        if len(archive.entries) < 2:
            return head
        shown = archive.candidates()
        ctx = SelectionContext(shown[archive.entries.index(head)], shown, self._round)
        picks = self.selection.select(ctx, 1)
        if not isinstance(picks, list | tuple) or not picks:
            who = type(self.selection).__name__
            raise ContractError(f"{who}.select() must return a list of candidates, not {picks!r}")
        chosen = archive.find(picks[0])
        chosen.candidate.selected += 1
        return chosen

    def _restore(self, entry: Entry, role: str) -> MergeReport:
        name, origin = entry.artifact.id, entry.candidate
        reason = f"population-select: version {origin.version} ({origin.score:.3f}) is {role}"
        _, version = self.ledger.commit(
            entry.artifact, self.ledger.head_version(), Ledger.DEV, reason
        )
        return MergeReport(
            name, committed_version=version, reason=reason, category="population-select"
        )


class _Factory(partial[PopulationAggregator]):
    @property
    def identity(self) -> dict[str, Any]:
        """The policies carried, so that a result shows them and a resumed run must match."""
        return {name: value for name, value in self.keywords.items() if value is not None}


def population_factory(
    selection: Any,
    artifact_id: str,
    *,
    conflict: Any = None,
    fusion: Any = None,
    acceptance: Any = None,
    promotion: Any = None,
) -> Callable[..., PopulationAggregator]:
    """An `aggregator_factory` that carries these policies, so leave them out of `Policies`."""
    return _Factory(
        PopulationAggregator,
        selection=selection,
        artifact_id=artifact_id,
        conflict=conflict,
        fusion=fusion,
        acceptance=acceptance,
        promotion=promotion,
    )
