"""The most that a run can cost, as far as its config settles that."""

from __future__ import annotations

from typing import Any

from agentdescent import Plan, Rendered, Task
from agentdescent.abilities import HasPrices, IsPriced, declared, supports
from agentdescent_cli._config.job import Job
from agentdescent_models import Service
from agentdescent_report import money

_PER = 1_000_000
_BYTES_IN_A_TOKEN = 4


def ceiling(job: Job, plan: Plan) -> dict[str, Any]:
    """`most` is a bound that the budgets enforce, and `estimate` is a guess where there is none."""
    run, actors = job.config.run, job.actors
    judge = getattr(actors.scorer, "model", None)
    models: list[Any] = [model for model in (actors.model, actors.reflector, judge) if model]
    paid: list[Any] = [model for model in models if supports(model, HasPrices)]
    sends_unseen = job.config.solver and not declared(actors.solver, IsPriced)
    priced = not sends_unseen and all(declared(model, IsPriced, False) for model in models)
    most, estimate = run.get("max_cost"), None
    if priced and not paid:
        return {"most": 0.0, "estimate": None, "text": "nothing: the model runs in this process"}
    if priced:
        reading = max(model.input_price for model in paid) / _PER
        writing = max(model.output_price for model in paid) / _PER
        if "max_tokens" in run:
            most = min(most or float("inf"), run["max_tokens"] * max(reading, writing))
        # The size of an agent's own requests is not known.
        if "max_calls" in run and not job.config.solver and all(model.max_tokens for model in paid):
            longest = max(map(_tokens, plan.train + plan.held_out))
            request = len(plan.rendered.encode()) / _BYTES_IN_A_TOKEN + longest
            reply = max(model.max_tokens for model in paid)
            estimate = run["max_calls"] * (request * reading + reply * writing)
    return {"most": most, "estimate": estimate, "text": _text(most, estimate, priced)}


def _tokens(task: Task) -> float:
    if not task.context_key:
        return len(task.prompt.encode()) / _BYTES_IN_A_TOKEN
    return Service.input_tokens([Rendered("").messages(task), list(task.tools)])[0]


def _text(most: float | None, estimate: float | None, priced: bool) -> str:
    if most is not None:
        return f"at most {money(most)}"
    if estimate is not None:
        return (
            f"about {money(estimate)} if every reply is of full length and the prompt does not "
            "grow; for a hard limit, set max_cost under [run]"
        )
    if priced:
        return "not limited; set max_cost under [run]"
    return "unknown; give the model an input_price and an output_price, and set max_cost"
