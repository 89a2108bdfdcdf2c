"""What an optimizer may have beside `ingest` and `step`, and what its factory may declare."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import Any, Protocol

from agentdescent._contracts.decisions import MergePreview
from agentdescent._contracts.edits import EvidenceCard
from agentdescent._contracts.run import Run


class SupportsAttach(Protocol):
    """An optimizer that uses the run directly."""

    def attach(self, run: Run) -> None:
        """Take the run, once, before any `work` or `step`. `plan()` calls this too."""


class SupportsWork(Protocol):
    """An optimizer that chooses its own tasks and proposals, in place of the engine's workers."""

    async def work(self, worker: int) -> None:
        """One worker's turn. A round is a turn for each worker, and then `step()`."""


class HasWorkers(Protocol):
    """An optimizer with `work` that sets its own number of workers, in place of `n_workers`."""

    workers: int


class HasOwnLimit(Protocol):
    """An optimizer that ends its search itself, with `run.stop`."""

    own_limit: bool
    """If true, the default limit of 15 rounds does not apply."""


class SupportsFinalize(Protocol):
    """An optimizer with something left to do when the search ends."""

    def finalize(self) -> None:
        """Commit the result. Only the budget that `run.reserve` kept is sure to be left."""


class SupportsPreview(Protocol):
    """An aggregator that can say what its next `step()` will want measured.

    The barrier-free driver then fills idle slots with those calls. A wrong preview wastes calls
    and never changes a decision, and the driver stops asking after a few wrong ones. A subclass of
    `Aggregator` that overrides `step` alone has `preview = None`, which turns it off.
    """

    def preview(self, head: Any, cards: Sequence[EvidenceCard]) -> MergePreview | None:
        """What merging these cards into `head` would put to the gate, or `None` if it cannot say.

        It must make no call, and change nothing.
        """


class HasFusion(Protocol):
    """An aggregator that merges with a fusion policy."""

    fusion: Any
    """The policy, whose `trials` go into the result."""


class HasSeats(Protocol):
    """An optimizer's factory that takes policies."""

    seats: Collection[str]
    """The `Policies` fields that it takes as keywords. Any other is refused."""


class HasDefaultStrategy(Protocol):
    """An optimizer's factory whose own prompts need a certain strategy."""

    def default_strategy(self) -> Any:
        """The strategy for a run that has a reflector, and neither a strategy nor a proposer."""


class NeedsReflector(Protocol):
    """An optimizer's factory that cannot work from a proposer alone."""

    needs_reflector: bool
    """If true, a run with no reflector is refused before any call."""


class PoolsTasks(Protocol):
    """An optimizer's factory that guards against overfitting without a held-out split."""

    pools_tasks: bool
    """If true, it learns from every task but the test's, unless the caller gave a split or a gate.

    `run.pooled` tells the optimizer which is the case.
    """
