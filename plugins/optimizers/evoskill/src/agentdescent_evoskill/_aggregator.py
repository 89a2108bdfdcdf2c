"""EvoSkill's loop: find failures, change one skill, and keep the K best libraries."""

from collections.abc import Sequence
from statistics import fmean

from attrs import define, field

from agentdescent import AcceptDecision, Artifact, ConfigError, Rollout, Run
from agentdescent_evoskill._frontier import FrontierBest
from agentdescent_evoskill._proposer import Attempt, decide, write
from agentdescent_evoskill._rotation import Rotation
from agentdescent_evoskill._strategy import SkillLibrary
from agentdescent_portkit import Member, Port, option

DEFAULT_STALLS = 5
DEFAULT_CATEGORY_KEY = "category"


@define(eq=False, slots=False)
class TopKFrontierAggregator(Port):
    """EvoSkill: a frontier of the K best skill libraries, whose best is the next parent.

    Args:
        k: The size of the frontier.
        categories_per_batch: The categories that one iteration draws from.
        tasks_per_category: The training tasks that it takes from each.
        category_key: The key of `Task.meta` that holds a task's category.
        failure_threshold: A reward below this is a failure.
        max_stalls: Stop after this many discards or failed proposals in a row. Left unset it is
            5, unless the run has a budget or `rounds`.
    """

    default_strategy = SkillLibrary
    default_iterations = 5

    k: int = option(3, least=1)
    categories_per_batch: int = option(3, least=1)
    tasks_per_category: int = option(2, least=1)
    category_key: str = option(DEFAULT_CATEGORY_KEY)
    failure_threshold: float = option(0.8, least=0, most=1)
    max_stalls: int | None = option(None, least=1)

    _evicted: set[int] = field(init=False, factory=set)
    _history: list[Attempt] = field(init=False, factory=list)
    _rotation_size: int = field(init=False, default=0)
    _rotation: Rotation = field(init=False)
    _stalls: int = field(init=False, default=0)

    @property
    def frontier(self) -> list[Member]:
        """At most `k` members, the oldest first."""
        return [member for member in self.pool if member.index not in self._evicted]

    def attach(self, run: Run) -> None:
        super().attach(run)
        key = self.category_key
        if key != DEFAULT_CATEGORY_KEY and not any(key in task.meta for task in run.train):
            raise ConfigError(f"category_key is {key!r}, which no training task has in its meta")
        self._start_rotation()

    def _start_rotation(self) -> None:
        sizes = (self.categories_per_batch, self.tasks_per_category)
        self._rotation = Rotation(self.run.train, self.category_key, *sizes)
        self._rotation_size = len(self.run.train)

    def parent(self) -> Member:
        return self.pool.select(FrontierBest(), self.frontier)

    def admit(self, parent: Member, child: Artifact, scores: Sequence[float]) -> AcceptDecision:
        if len(self.frontier) >= self.k:
            worst = min(self.frontier, key=lambda member: member.mean)
            if fmean(scores) <= worst.mean:
                detail = f"held-out {fmean(scores):.3f}; the frontier's worst is {worst.mean:.3f}"
                return AcceptDecision(False, "below-frontier", detail)
            self._evicted.add(worst.index)
        return super().admit(parent, child, scores)

    async def iterate(self) -> None:
        if len(self.run.train) < self._rotation_size:  # the run has dropped a task
            self._start_rotation()
        parent = self.choose_parent()
        rollouts = await self.run.rollouts(parent.artifact, self._rotation.next_batch())
        if not (failures := [r for r in rollouts if r.reward < self.failure_threshold]):
            return
        if self.prompts_for(SkillLibrary):
            admitted = await self._change_a_skill(parent, failures)
        else:
            child = await self.propose(parent.artifact, failures)
            admitted = child is not None and (await self.offer(parent, child)).accept
        self._stalls = 0 if admitted else self._stalls + 1
        if self._stalls == (self.max_stalls or (None if self.run.open_ended else DEFAULT_STALLS)):
            self.run.stop("patience")

    async def _change_a_skill(self, parent: Member, failures: Sequence[Rollout]) -> bool:
        change = await decide(self.run, parent.artifact, failures, self._history, self.category_key)
        if change is None or (child := await write(self.run, parent.artifact, change)) is None:
            return False
        admitted = (await self.offer(parent, child)).accept
        score = fmean(await self.run.scores(child))
        outcome = ("improved" if score > parent.mean else "kept") if admitted else "discarded"
        self._history.append(Attempt(change, score, score - parent.mean, outcome))
        return admitted
