"""The solver that runs an agent behind the gateway."""

from __future__ import annotations

import inspect
from asyncio import wrap_future
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from typing import Any

from attrs import frozen

from agentdescent import ConfigError, ContractError, Task, nearest_choice
from agentdescent.abilities import ChecksRun, HasSourceFiles, WrapsRun, declared, identity_of
from agentdescent_command import CommandSolver
from agentdescent_document import RenderedParts
from agentdescent_files import RenderedFiles
from agentdescent_gateway._checks import Checks
from agentdescent_gateway._endpoint import Endpoint, environment, giving
from agentdescent_gateway._server import Server
from agentdescent_gateway._session import Session
from agentdescent_gateway._swap import WHOLE
from agentdescent_models import AnthropicModel, OpenAIModel


@frozen
class _Running:
    server: Server
    checks: Checks
    seed: Mapping[str, str]


class Gateway:
    """A solver that meters, records and changes every request that `run` sends to a model.

    Args:
        run: A `CommandSolver`, or a `run(rendered, task)` that takes its address from `endpoint()`.
        model: The upstream service, with its key, its prices and its `max_tokens`.
        swap: Whether to send the candidate's texts where a request holds the seed's.
        trace: Whether requests and replies become the rollout's trace.
        optional: The parts that the agent sends so seldom that their absence is no fault.
        max_request_bytes: A larger request is refused.
        seed: The text that the agent has, or its parts by name, if that is not the run's seed.
    """

    metered = True
    calls_per_rollout = None

    def __init__(
        self,
        run: Callable[..., Any],
        model: Any = None,
        *,
        swap: bool = True,
        trace: bool = True,
        optional: Sequence[str] = (),
        max_request_bytes: int = 32_000_000,
        seed: str | Mapping[str, str] | None = None,
    ) -> None:
        if not callable(run):
            raise ConfigError(f"the gateway needs a run(rendered, task), not {run!r}")
        if not isinstance(model, OpenAIModel | AnthropicModel):
            raise ConfigError("the gateway needs an 'openai' or 'anthropic' model as its upstream")
        if not isinstance(optional, list | tuple) or not all(isinstance(n, str) for n in optional):
            raise ConfigError(f"optional must be a list of the names of parts, not {optional!r}")
        if not swap and (optional or seed is not None):
            raise ConfigError("optional and seed have no use when the gateway does not swap")
        if max_request_bytes < 1:
            raise ConfigError(f"max_request_bytes must be above 0, not {max_request_bytes!r}")
        self.run, self.model, self.priced = run, model, model.priced
        self.warnings, self.source_files = model.warnings, declared(run, HasSourceFiles, ())
        self._swaps, self._records, self._optional = swap, trace, optional
        self._max_request_bytes, self._seed = max_request_bytes, seed
        self._running: _Running | None = None

    @property
    def identity(self) -> dict[str, Any]:
        """What a resumed run must share with the first."""
        upstream = {name: self.model.identity[name] for name in ("base_url", "max_tokens")}
        return {"gateway": upstream | {"swap": self._swaps}, "run": identity_of(self.run)}

    def check_run(
        self, seed: str, tasks: Sequence[Task], budgets: Mapping[str, float | None]
    ) -> None:
        """Refuse a budget that could not be held, and texts that could not be swapped."""
        if check := declared(self.run, ChecksRun):
            check(seed, tasks, budgets)
        for name in ("max_cost", "max_tokens"):
            if budgets.get(name) and not self.model.max_tokens:
                raise ConfigError(
                    f"{name} cannot hold unless the agent's replies have a limit; "
                    "give the model a max_tokens"
                )
        texts, given = self._seed_texts(seed), self._texts(seed)
        if texts.keys() != given.keys():
            raise ConfigError(f"the agent has the texts {[*texts]}, and the artifact {[*given]}")
        for name in self._optional:
            if name not in texts:
                raise ConfigError(f"optional names no part {name!r}; {nearest_choice(name, texts)}")
        named: dict[str, str] = {}
        for name, text in texts.items():
            if not text.strip():
                raise ConfigError(
                    "the gateway finds the place for an edit by the text that the agent sends, "
                    f"and the {name}'s is empty; give that text, or set swap to false"
                )
            if (twin := named.setdefault(" ".join(text.split()), name)) != name:
                raise ConfigError(f"the parts {twin!r} and {name!r} have the same text; keep one")

    @contextmanager
    def around_run(self, seed: str, tasks: Sequence[Task]) -> Iterator[None]:
        """Listen for as long as a run lasts. `evolve()` and `evaluate()` call this."""
        if self._running:
            raise ConfigError("this Gateway is serving another run; make one for each")
        texts = self._seed_texts(seed)
        checks = Checks(texts, self._optional, len(tasks))
        around_run = declared(self.run, WrapsRun)
        with (
            around_run(seed, tasks) if around_run else nullcontext(),
            Server(self.model, checks, self._max_request_bytes, self._records) as server,
        ):
            self._running = _Running(server, checks, texts)
            try:
                yield
            finally:
                self._running = None

    def __call__(self, rendered: str, task: Task) -> Any:
        if (running := self._running) is None:
            raise ContractError("a Gateway must itself be the run= of evolve() or evaluate()")
        session = Session(running.seed, self._texts(rendered), task)
        endpoint = running.server.open(session)
        running.checks.rollout_began()
        try:
            with giving(endpoint):
                output = self._start(rendered, task, endpoint)
        except BaseException as failure:
            _conclude(running, session, failure)
            raise
        if inspect.isawaitable(output):
            return _awaited(running, session, endpoint, output)
        _conclude(running, session, None)
        return output

    def _start(self, rendered: str, task: Task, endpoint: Endpoint) -> Any:
        if isinstance(self.run, CommandSolver):
            return self.run(rendered, task, env=environment(endpoint, self.model.service))
        return self.run(rendered, task)

    def _seed_texts(self, seed: str) -> Mapping[str, str]:
        return self._texts(seed if self._seed is None else self._seed)

    def _texts(self, artifact: str | Mapping[str, str]) -> Mapping[str, str]:
        # An agent reads a directory by its path, so it has the candidate already.
        if not self._swaps or isinstance(artifact, RenderedFiles):
            return {}
        if isinstance(artifact, Mapping):
            return artifact
        return artifact.parts if isinstance(artifact, RenderedParts) else {WHOLE: str(artifact)}


async def _awaited(
    running: _Running, session: Session, endpoint: Endpoint, work: Awaitable[Any]
) -> Any:
    try:
        with giving(endpoint):
            output = await work
    except BaseException as failure:
        await _conclude_in_a_thread(running, session, failure)
        raise
    await _conclude_in_a_thread(running, session, None)
    return output


async def _conclude_in_a_thread(
    running: _Running, session: Session, failure: BaseException | None
) -> None:
    # It may wait for other rollouts, so it must not take a thread of the pool that they share.
    thread = ThreadPoolExecutor(1)
    concluded = thread.submit(_conclude, running, session, failure)
    thread.shutdown(wait=False)
    await wrap_future(concluded)


def _conclude(running: _Running, session: Session, failure: BaseException | None) -> None:
    """End a rollout, and raise if its outcome says nothing of the artifact."""
    running.checks.rollout_ended()
    running.server.close(session)
    if fault := session.fault(failure):
        raise fault
    if not session.requests:
        running.checks.check_used(session.task.id, failure, session.stale_before)
    else:
        running.checks.check_texts(session.task.id, session.texts.unmatched)
