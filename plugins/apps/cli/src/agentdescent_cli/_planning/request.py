"""What the solver is sent under the seed."""

from __future__ import annotations

from collections.abc import Sequence
from statistics import fmean
from typing import Any

from agentdescent import Rendered, Task, resolve
from agentdescent.abilities import HasIdentity, HasPrices, WrapsSolver, declared, supports
from agentdescent_cli._config.job import Job
from agentdescent_cli._config.template import as_sent
from agentdescent_models import Service

SAMPLE = 300
"""The splits are shuffled, so their first rows stand for all."""


class Requests:
    """The requests that a chat model would get. An agent, or a strategy's code, writes its own."""

    def __init__(self, job: Job) -> None:
        self._job = job
        model, options = job.actors.model, job.eval_options()
        self.strategy: Any = resolve("strategy", options["strategy"] or "append-rules")
        is_chat = callable(model) or supports(model, HasPrices)
        self.are_known = (
            is_chat and not job.config.solver and not supports(self.strategy, WrapsSolver)
        )
        self._seed = as_sent(job.config, job.own_rendered()) if self.are_known else Rendered("")

    def tokens(self, task: Task) -> int:
        """The likely size of a task's request, or of the task alone if there is no request."""
        return Service.input_tokens([self._seed.messages(task), list(task.tools)])[0]

    def mean_tokens(self, tasks: Sequence[Task]) -> float:
        return fmean(map(self.tokens, tasks[:SAMPLE]))

    def first(self, task: Task) -> dict[str, Any]:
        known = self.are_known
        return {
            "task": task.id,
            "input": task.prompt,
            "model": declared(self._job.actors.model, HasIdentity) if known else None,
            "messages": self._seed.messages(task) if known else None,
            "tools": list(task.tools),
        }
