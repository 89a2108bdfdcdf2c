"""Draws the bills that a run could have: its calls, the tokens of each, and their prices."""

from __future__ import annotations

import math
import random
from statistics import fmean, stdev
from typing import Any

from attrs import frozen

from agentdescent import Plan, Usage
from agentdescent.abilities import (
    HasCallsPerRollout,
    HasMaxChars,
    HasPrices,
    IsPriced,
    SupportsPropose,
    SupportsSplit,
    declared,
    supports,
)
from agentdescent_cli._config.job import Job
from agentdescent_cli._planning.request import SAMPLE, Requests
from agentdescent_cli._planning.search import Search, Searches, between
from agentdescent_cli._planning.trial import Trial

_BYTES_IN_A_TOKEN = 4
_LONGEST_REPLY, _LONGEST_THOUGHT = 800, 3000
"""Tokens that a solver may write beyond the answer, and a reflector beyond its edit."""
_JUDGES_OWN, _REFLECTORS_OWN = 110, 550
"""The tokens of their prompts' fixed parts."""
_SHORTEST_CACHED = 1024
_UNFORESEEN = 0.1
"""The spread of whatever else moves the cost, as a share of it."""


@frozen
class Bill:
    """One way that the run could go. `reply` and `growth` are a rollout's mean, in tokens."""

    calls: float
    reflections: float
    reply: float
    growth: float
    tokens: float
    cost: float


@frozen
class _Use:
    """The tokens of one call or of several. `cost` is set where it does not follow from them."""

    read: float = 0
    written: float = 0
    cost: float = 0

    @property
    def tokens(self) -> float:
        return self.read + self.written


class Bills:
    """Sizes are reckoned from bytes. `scale` turns them into the tokens that a model bills."""

    def __init__(self, job: Job, plan: Plan, requests: Requests, trial: Trial | None) -> None:
        actors, strategy, sample = job.actors, requests.strategy, plan.train[:SAMPLE]
        self._requests, self._limits = requests, job.config.run
        self._copies = supports(strategy, SupportsPropose)
        self.searches = Searches(plan, job.config.run, supports(strategy, SupportsSplit))
        self._rewrites = self.searches.optimizer == "gepa" or not supports(strategy, SupportsSplit)
        self._solver, self._scorer = actors.model, actors.scorer
        self._judge = getattr(actors.scorer, "model", None)
        self._reflector = None if self._copies else job.search_options()["reflector"]
        self._is_agent = bool(job.config.solver)
        self._solver_is_free = not self._is_agent and not supports(actors.model, HasPrices)
        self._seed = _size(plan.rendered)
        cap = declared(strategy, HasMaxChars)
        self._room = cap / _BYTES_IN_A_TOKEN - self._seed if cap else math.inf
        self._request = requests.mean_tokens(sample)
        self._input = fmean(_size(task.prompt) for task in sample)
        self._expected = 1 + fmean(_size(task.expected or "") for task in sample)
        self._rollouts = trial.evaluation.rollouts if trial else []
        self._used = trial.evaluation.usage if trial else {}
        self._reflection = trial.reflection if trial else None
        self._tried_request = _mean([requests.tokens(r.task) for r in self._rollouts])
        self._tried_input = _mean([_size(r.task.prompt) for r in self._rollouts])
        self._tried_output = _mean([_size(r.output) for r in self._rollouts])
        self._reply_error = _error([r.usage.output_tokens for r in self._rollouts])
        self._cost_error = _error([r.usage.cost or r.usage.tokens for r in self._rollouts])

    @property
    def is_priced(self) -> bool:
        """Whether every call's cost is known."""
        models = [model for model in (self._judge, self._reflector) if model]
        if self._is_agent:
            solves = self._used.get("solver", Usage()).cost is not None
        else:
            solves = bool(declared(self._solver, IsPriced))
        return solves and all(declared(model, IsPriced) for model in models)

    @property
    def is_measurable(self) -> bool:
        """Whether the solver's use is known. The size of an agent's own requests is not."""
        solving = self._used.get("solver", Usage())
        return not self._is_agent or bool(solving.tokens or solving.cost is not None)

    def draw(self, rng: random.Random) -> Bill:
        scale, calls = self._scale(rng), self._calls(rng)
        search = self.searches.draw(rng, calls, self._affordable(rng, scale))
        edit = self._edit(rng, search)
        growth = min(self._room, edit * search.kept)
        solving = self._solving(rng, scale, growth)
        shown = self._tried_output or min(solving.written, self._expected * between(rng, 1, 30))
        parts = [
            (search.rollouts, solving),
            (search.rollouts, self._judging(rng, scale, shown)),
            (search.reflections, self._reflecting(rng, scale, search, edit, growth, shown)),
            (self.searches.optimizer == "credit", self._folding(rng, scale, growth)),
        ]
        reflections = search.reflections * bool(self._reflector)
        return Bill(
            search.rollouts * calls + reflections,
            reflections,
            solving.written,
            growth * scale,
            sum(times * use.tokens for times, use in parts),
            sum(times * use.cost for times, use in parts) * rng.lognormvariate(0, _UNFORESEEN),
        )

    def _affordable(self, rng: random.Random, scale: float) -> float:
        if not self._limits.keys() & {"max_cost", "max_tokens"}:
            return math.inf
        least = self._solving(rng, scale, 0)
        each = {"max_cost": least.cost, "max_tokens": least.tokens}
        counts = [self._limits[name] / n for name, n in each.items() if name in self._limits and n]
        return 2 * min(counts, default=math.inf)  # the replies are drawn again, and may be shorter

    def _scale(self, rng: random.Random) -> float:
        read = self._mean_use("solver").read
        if read and self._requests.are_known:
            return read / self._tried_request * rng.lognormvariate(0, 0.04)
        return between(rng, 0.7, 1.4)

    def _calls(self, rng: random.Random) -> float:
        """For one rollout, with its judge."""
        if self._rollouts:
            return sum(usage.calls for usage in self._used.values()) / len(self._rollouts)
        writes_its_own = not self._requests.are_known and not self._solver_is_free
        solving = between(rng, 1, 4) if writes_its_own else 1
        return solving + float(declared(self._scorer, HasCallsPerRollout) or 0)

    def _edit(self, rng: random.Random, search: Search) -> float:
        """What one proposal adds to the artifact."""
        if self._copies:  # it makes an example of each failure
            return (self._input + self._expected + 15) * search.failures * between(rng, 0.2, 3)
        if (tried := self._reflection) is None or tried.added is None:
            return between(rng, 20, 500) if self._rewrites else between(rng, 8, 250)
        added = max(tried.added, 20) / _BYTES_IN_A_TOKEN
        more = math.pow(search.failures / tried.failures, 0.3 if self._rewrites else 0.5)
        return added * more * rng.lognormvariate(0, 0.2)

    def _solving(self, rng: random.Random, scale: float, growth: float) -> _Use:
        if self._solver_is_free:
            return _Use()
        tried = self._mean_use("solver")
        if self._rollouts and not self._requests.are_known:
            return self._own_requests(rng, tried, growth)
        if tried.written:
            reply = tried.written * rng.lognormvariate(0, self._reply_error)
        else:
            reply = self._expected * scale + rng.choice((0, 1, 1)) * between(rng, 5, _LONGEST_REPLY)
        return _priced(rng, self._solver, (self._request + growth) * scale, reply, self._seed)

    def _own_requests(self, rng: random.Random, tried: _Use, growth: float) -> _Use:
        """An agent's rollout: as tried, with the longer artifact in some or all of its requests."""
        calls = self._used["solver"].calls / len(self._rollouts)
        added = growth * between(rng, 1, max(1, calls))
        share = added / (tried.tokens or self._seed + self._request + _LONGEST_REPLY)
        noise = rng.lognormvariate(0, self._cost_error)
        cost = tried.cost * (1 + share * between(rng, 0.4, 1))
        return _Use((tried.read + added) * noise, tried.written * noise, cost * noise)

    def _judging(self, rng: random.Random, scale: float, shown: float) -> _Use:
        tried = self._mean_use("judge")
        if not self._judge:  # a scorer of the user's own may have reported something
            return tried
        if tried.tokens:
            read = max(1, tried.read + (self._input - self._tried_input) * scale)
            written = tried.written * rng.lognormvariate(0, max(0.15, self._reply_error))
        else:
            criteria = _size(getattr(self._scorer, "criteria", None) or "")
            read = (_JUDGES_OWN + criteria + self._input + self._expected + shown) * scale
            written = between(rng, 10, _LONGEST_REPLY)
        return _priced(rng, self._judge, read, written)

    def _reflecting(
        self,
        rng: random.Random,
        scale: float,
        search: Search,
        edit: float,
        growth: float,
        shown: float,
    ) -> _Use:
        if not self._reflector:
            return _Use()
        task = self._input + shown + self._expected + 30
        if self.searches.optimizer == "gepa":
            around = _REFLECTORS_OWN / 3 + 1.5 * search.failures * task
        else:  # some successes and similar failures are shown too, cut short
            around = _REFLECTORS_OWN + search.failures * task + 5 * min(task, 250) + 2 * edit
        read = (self._seed + growth + around * between(rng, 0.75, 1.35)) * scale
        text = (edit * 1.15 + self._rewrites * (self._seed + growth)) * scale
        return _priced(rng, self._reflector, read, text + self._thought(rng, scale))

    def _folding(self, rng: random.Random, scale: float, growth: float) -> _Use:
        """`credit` ends by having the text written out again, and does so twice if it is long."""
        if not self._reflector:
            return _Use()
        final, calls = self._seed + 1.5 * growth, rng.choice((1, 2))
        read = (_REFLECTORS_OWN + self._seed + final) * scale
        one = _priced(rng, self._reflector, read, final * scale + self._thought(rng, scale))
        return _Use(calls * one.read, calls * one.written, calls * one.cost)

    def _thought(self, rng: random.Random, scale: float) -> float:
        """What the reflector writes beside its edit, such as reasoning."""
        if (tried := self._reflection) is None or not tried.reply:
            return between(rng, 10, _LONGEST_THOUGHT)
        text = (max(0, tried.added or 0) / _BYTES_IN_A_TOKEN + self._rewrites * self._seed) * scale
        return max(0, tried.usage.output_tokens - text) * rng.lognormvariate(0, 0.4)

    def _mean_use(self, role: str) -> _Use:
        used, rows = self._used.get(role, Usage()), len(self._rollouts) or 1
        return _Use(used.input_tokens / rows, used.output_tokens / rows, (used.cost or 0) / rows)


def _priced(rng: random.Random, model: Any, read: float, written: float, stable: float = 0) -> _Use:
    """`stable` tokens begin many requests, so a service may bill them as cached."""
    if not supports(model, HasPrices):
        return _Use(read, written)
    paid: Any = model
    written, price = min(written, paid.max_tokens or math.inf), paid.input_price or 0
    cached = getattr(model, "cached_input_price", None)
    saved = 0.0
    if cached is not None and stable >= _SHORTEST_CACHED:
        saved = min(stable, read) * rng.uniform(0, 0.95) * (price - cached)
    return _Use(read, written, (read * price - saved + written * (paid.output_price or 0)) / 1e6)


def _size(text: object) -> float:
    return len(str(text).encode(errors="replace")) / _BYTES_IN_A_TOKEN


def _mean(values: list[float]) -> float:
    return fmean(values) if values else 0


def _error(values: list[float]) -> float:
    """The standard error of the mean, as a share of it. Later texts may change replies a little."""
    if len(values) < 2 or not any(values):
        return 0.5
    return math.hypot(0.05, stdev(values) / fmean(values) / math.sqrt(len(values)))
