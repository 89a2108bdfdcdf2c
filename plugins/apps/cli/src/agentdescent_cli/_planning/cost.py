"""What a run is likely to cost, on what assumptions, and the most that its budgets allow."""

from __future__ import annotations

import math
import random
from collections.abc import Iterator, Mapping
from statistics import median, quantiles
from typing import Any

from attrs import evolve

from agentdescent import Plan
from agentdescent.abilities import HasCallsPerRollout, HasPrices, IsPriced, declared, supports
from agentdescent_cli._config.job import Job
from agentdescent_cli._planning.bills import Bill, Bills
from agentdescent_cli._planning.request import Requests
from agentdescent_cli._planning.search import MODELLED
from agentdescent_cli._planning.trial import Trial
from agentdescent_report import money

_DRAWS = 1000
_ONE_IN = 100
"""One drawn bill in this many lies below a range, and one above it."""
_LIKELY, _NEARLY_SURE = 0.7, 0.9
"""After a trial the range is cut to a factor of two, if that holds the first share of the bills.

Below the second share, the whole range is given beside it.
"""
_FREE = "nothing: the model runs in this process"
_NO_PRICES = "give the model an input_price and an output_price, and set max_cost"


def cost_of(job: Job, plan: Plan, requests: Requests, trial: Trial | None) -> dict[str, Any]:
    """`most` is a bound that the budgets enforce. `low`, `estimate` and `high` are a forecast."""
    bills, most, rng = Bills(job, plan, requests, trial), _most(job), random.Random(0)
    cost: dict[str, Any] = dict.fromkeys(("low", "estimate", "high", "calls", "tokens"))
    cost |= {"most": most, "assumptions": []}
    if most == 0:
        return cost | {"low": 0.0, "high": 0.0, "text": _FREE}
    limit = "" if most is None else f"; at most {money(most)}"
    if not bills.is_measurable:
        hint = "the solver reports no usage" if trial else "`plan --try 5` measures the solver"
        return cost | {"text": f"unknown: {hint}{limit}"}
    drawn = [_within(job.config.run, bills.draw(rng), rng) for _ in range(_DRAWS)]
    cost |= {name: _rounded_span(drawn, name) for name in ("calls", "tokens")}
    cost["assumptions"] = list(_assumptions(bills, drawn, trial))
    if plan.reused:
        cost["assumptions"] += ["the search does not end sooner for what it reuses"]
    if not bills.is_priced:
        return cost | {"text": f"unknown, for {_words(drawn, 'tokens')} tokens; {_NO_PRICES}"}
    costs = [min(bill.cost, most or math.inf) for bill in drawn]
    cost |= _range(costs, narrow=trial is not None)
    return cost | {"text": cost["text"] + (limit or "; for a hard limit, set max_cost under [run]")}


def too_small(job: Job, plan: Plan, requests: Requests) -> Iterator[str]:
    """Warns of a budget that the requests alone would use up before one edit had been judged."""
    limits, model = job.config.run, job.actors.model
    if not requests.are_known or not limits.keys() & {"max_cost", "max_tokens"}:
        return
    rollouts = plan.least_calls / (1 + (declared(job.actors.scorer, HasCallsPerRollout) or 0))
    tokens = rollouts * requests.mean_tokens(plan.train)
    needs = {"max_tokens": tokens, "max_cost": tokens * (declared(model, HasPrices) or 0) / 1e6}
    for name, needed in needs.items():
        if limits.get(name, math.inf) < needed:
            amount = money(needed) if name == "max_cost" else f"{_rounded(needed):,} tokens"
            yield (
                f"{name} looks too small: to score the seed and one edit, and to test both, "
                f"takes about {amount} before any reply is counted"
            )


def _range(costs: list[float], narrow: bool) -> dict[str, Any]:
    middle, (least, most) = median(costs), _span(costs)
    low = max(least, min(most, middle * math.sqrt(2)) / 2)
    high = min(most, 2 * low)
    share = sum(low <= cost <= high for cost in costs) / len(costs)
    text = f"{money(low)} to {money(high)}"
    if not narrow or share < _LIKELY:
        low, high, text = least, most, f"{money(least)} to {money(most)}"
    elif share < _NEARLY_SURE:
        text += (
            f" in {share * 10:.0f} runs of 10, and {money(least)} to {money(most)} in nearly all"
        )
    return {"low": low, "estimate": middle, "high": high, "text": text}


def _most(job: Job) -> float | None:
    run, actors = job.config.run, job.actors
    judge = getattr(actors.scorer, "model", None)
    models: list[Any] = [model for model in (actors.model, actors.reflector, judge) if model]
    paid: list[Any] = [model for model in models if supports(model, HasPrices)]
    sends_unseen = job.config.solver and not declared(actors.solver, IsPriced)
    priced = not sends_unseen and all(declared(model, IsPriced, False) for model in models)
    most: float | None = run.get("max_cost")
    if priced and not paid:
        return 0.0
    if priced and "max_tokens" in run:
        dearest: float = max(max(model.input_price, model.output_price) for model in paid)
        return min(most or math.inf, run["max_tokens"] * dearest / 1e6)
    return most


def _within(limits: Mapping[str, Any], bill: Bill, rng: random.Random) -> Bill:
    """The part of a bill that is run up before `max_cost` or `max_tokens` ends the search."""
    spent = {"max_cost": bill.cost, "max_tokens": bill.tokens}
    shares = [limits[name] / n for name, n in spent.items() if name in limits and n]
    if (share := min(shares, default=math.inf) * min(1, rng.uniform(0.7, 1.05))) >= 1:
        return bill
    amounts = ("calls", "reflections", "tokens", "cost")
    return evolve(bill, **{name: getattr(bill, name) * share for name in amounts})


def _assumptions(bills: Bills, drawn: list[Bill], trial: Trial | None) -> Iterator[str]:
    optimizer, asks = bills.searches.optimizer, any(bill.reflections for bill in drawn)
    reflections = f", {_words(drawn, 'reflections')} of them to the reflector" * asks
    yield f"the run makes {_words(drawn, 'calls')} calls{reflections}"
    if any(bill.reply for bill in drawn):
        basis = "as on the tried rows" if trial else "reasoning included"
        yield f"an answer takes {_words(drawn, 'reply')} tokens on average, {basis}"
    basis = ", going by the tried edit" * bool(
        trial and trial.reflection and trial.reflection.added
    )
    yield f"edits add {_words(drawn, 'growth')} tokens to the average request{basis}"
    if optimizer not in MODELLED:
        yield f"{optimizer} spends roughly as other optimizers do, which has not been measured"


def _span(values: list[float]) -> tuple[float, float]:
    cuts = quantiles(values, n=_ONE_IN, method="inclusive")
    return min(cuts[0], max(values)), min(cuts[-1], max(values))  # rounding must not pass a limit


def _rounded_span(drawn: list[Bill], name: str) -> list[int]:
    return [_rounded(end) for end in _span([getattr(bill, name) for bill in drawn])]


def _words(drawn: list[Bill], name: str) -> str:
    low, high = _rounded_span(drawn, name)
    return f"about {low:,}" if low == high else f"{low:,} to {high:,}"


def _rounded(number: float) -> int:
    """To two figures, which is all that a forecast has."""
    return round(float(f"{number:.2g}"))
