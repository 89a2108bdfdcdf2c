"""`plan --try`: pays for a few training rows, and for one edit written from them."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from typing import Any

from attrs import frozen

from agentdescent import (
    AgentDescentError,
    BackendError,
    Evaluation,
    Plan,
    Policies,
    Progress,
    Rollout,
    Score,
    Task,
    Usage,
    call_model,
    evaluate,
    evolve,
    report_trace,
    report_usage,
)
from agentdescent.abilities import IsPriced, declared
from agentdescent_cli._config.job import Job

_ROWS_FOR_AN_EDIT = 5
"""A smaller trial is a check of the scorer, and pays for nothing but its rows."""
_SHOWN_BY = {"pipeline": 4, "population": 4, "credit": 4, "gepa": 3}
"""The optimizers whose request to the reflector can be made alone, and the rows that it holds."""
_STAND_INS = [Task(f"stand-in-{n}", f"stand-in {n}") for n in range(3)]
_DECLINED = "<no-edit>only one edit is tried</no-edit>"


@frozen
class Reflection:
    """One call of the reflector. `added` is in bytes, and `None` if no edit came of the reply."""

    reply: str
    failures: int
    made_up: bool
    """Whether every row was right, so that one was shown with a wrong answer in its place."""
    added: int | None
    usage: Usage
    error: str | None
    ends_a_run: bool
    """Whether the error is one that no retry would mend, such as a wrong key."""


@frozen
class Trial:
    evaluation: Evaluation
    reflection: Reflection | None

    @property
    def spent(self) -> Usage:
        asked = self.reflection.usage if self.reflection else Usage()
        return sum(self.evaluation.usage.values(), asked)


def try_rows(job: Job, plan: Plan, rows: int, on_progress: Callable[[Progress], None]) -> Trial:
    """Both steps share the config's budgets."""
    tasks, began = plan.train[:rows], time.monotonic()
    job.load_model()
    done = evaluate(tasks, job.actors.scorer, **job.eval_options(), on_progress=on_progress)
    spent = sum(done.usage.values(), Usage())
    used = {
        "max_calls": spent.calls,
        "max_tokens": spent.tokens,
        "max_cost": spent.cost or 0,
        "max_seconds": time.monotonic() - began,
    }
    left = {name: job.config.run[name] - n for name, n in used.items() if name in job.config.run}
    affordable = all(amount > 0 for amount in left.values())
    # The edit is paid for to narrow a range in dollars, and without prices there is none.
    narrows = rows >= _ROWS_FOR_AN_EDIT and spent.cost is not None
    return Trial(done, _reflect(job, plan, done.rollouts, left) if affordable and narrows else None)


def _reflect(
    job: Job, plan: Plan, rollouts: Sequence[Rollout], left: dict[str, Any]
) -> Reflection | None:
    """One round of a search over the rows already paid for, in which only the reflector is real.

    So the request is the optimizer's own, and the strategy says how much text the reply adds.
    """
    options, name = job.search_options(), plan.policies["aggregator"]["name"]
    solved = job.config.run.get("solved_threshold", 0.999)
    shown = sorted(rollouts, key=lambda rollout: rollout.reward)[: _SHOWN_BY.get(name, 0)]
    failures = sum(rollout.reward < solved for rollout in shown)
    if not shown or not declared(options["reflector"], IsPriced):
        return None
    if made_up := not failures:  # no optimizer asks for an edit where nothing failed
        shown[0], failures = Rollout(shown[0].task, "I do not know.", 0), 1
    left.pop("max_calls", None)  # it would count the stored answers, and one call is left
    stored, reflector = _Stored(shown), _OneCall(options["reflector"])
    try:
        result = evolve(
            [rollout.task for rollout in shown],
            stored.score,
            run=stored.solve,
            reflector=reflector,
            held_out=_STAND_INS,
            strategy=options["strategy"],
            initial_state=options["initial_state"],
            policies=Policies(aggregator="gepa" if name == "gepa" else "pipeline"),
            solved_threshold=solved,
            timeout=job.config.run.get("timeout"),
            rounds=1,
            max_concurrency=1,
            retries=0,
            **left,
        )
    except BackendError as failure:
        if failure.result is None:
            raise
        result = failure.result
    if not (usage := result.usage.get("reflector", Usage())).calls:
        return None
    sizes = [len(text.encode()) for text in stored.texts - {plan.rendered}]
    added = max(sizes) - len(plan.rendered.encode()) if sizes else None
    cause = reflector.error
    fatal = isinstance(cause, BackendError)
    return Reflection(
        reflector.reply, failures, made_up, added, usage, str(cause) if cause else None, fatal
    )


class _Stored:
    """A solver and a scorer that give the tried rows' outputs and scores again, under any text."""

    def __init__(self, rollouts: Sequence[Rollout]) -> None:
        self.texts: set[str] = set()
        self._by_id = {rollout.task.id: rollout for rollout in rollouts}

    def solve(self, rendered: str, task: Task) -> Any:
        self.texts.add(str(rendered))
        report_usage(cost=0)
        rollout = self._by_id.get(task.id)
        report_trace(*rollout.trace if rollout else ())
        return rollout.output if rollout else "none"

    def score(self, task: Task, output: Any) -> Score:
        rollout = self._by_id.get(task.id)
        return Score(rollout.reward, rollout.feedback, rollout.metrics) if rollout else Score(0)


class _OneCall:
    """A reflector that is asked once, and declines after that."""

    metered = True

    def __init__(self, model: Callable[..., Any]) -> None:
        self.reply = ""
        self.error: AgentDescentError | None = None
        self._model, self._asked = model, False

    def __call__(self, prompt: str) -> str:
        if self._asked:
            return _DECLINED
        self._asked = True
        try:
            self.reply = call_model(self._model, prompt)
        except AgentDescentError as error:
            self.error = error
            raise
        return self.reply
