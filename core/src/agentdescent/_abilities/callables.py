"""What a model, a solver, a scorer or an executor may have beside being called."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Any, Protocol

from agentdescent._contracts.tasks import Message, Rendered, Task


class HasIdentity(Protocol):
    """A callable, a policy or a strategy whose name alone does not say what it does."""

    identity: Any
    """JSON data with the options that decide its answers. It is stored, so it must hold no key.

    A run is not resumed under another identity.
    """


class IsMetered(Protocol):
    """A callable that sends every request through `paid_request` or `call_model`."""

    metered: bool
    """If true, its requests are counted as calls, and invoking it is not."""


class IsPriced(Protocol):
    """A callable that knows in advance whether it will report a cost."""

    priced: bool | None
    """If false, `max_cost` is refused before any call. `None` means that it does not know."""


class HasPrices(Protocol):
    """A model that is paid by the token. It also has `output_price` and `max_tokens`."""

    input_price: float | None
    """Dollars for a million tokens, from which the command line estimates a run's cost."""


class HasWarnings(Protocol):
    """A solver, a scorer or a reflector that has a doubt about its options before any call."""

    warnings: Sequence[str]
    """They are added to the `warnings` of `plan()` and of the result."""


class HasCallsPerRollout(Protocol):
    """A solver that makes more than one call for a task, or a scorer that makes any."""

    calls_per_rollout: float | None
    """The usual number, by which the budget is planned until real ones have been seen.

    A solver says `None` if the number is unknown and differs from task to task.
    """


class ChecksRun(Protocol):
    """A solver that cannot serve every seed or task, or hold every budget."""

    def check_run(
        self, seed: Rendered, tasks: Sequence[Task], budgets: Mapping[str, float | None]
    ) -> None:
        """Raise `ConfigError` for such a run. `budgets` has `max_cost` and the others."""


class WrapsRun(Protocol):
    """A solver that needs something, such as a server, for as long as a run lasts."""

    def around_run(self, seed: Rendered, tasks: Sequence[Task]) -> AbstractContextManager[Any]:
        """It is entered before the first call, and left after the last. `plan()` does neither."""


class SupportsCheck(Protocol):
    """A scorer, or a strategy with its own `propose`, that cannot use every task."""

    def check(self, task: Task) -> None:
        """Raise `ConfigError` for such a task. It is called before any money is spent."""


class SupportsChat(Protocol):
    """A model that takes a conversation and a temperature. Any other gets the turns as a text."""

    def chat(self, messages: Sequence[Message], temperature: float | None = None) -> Any:
        """The reply to a conversation."""


class SupportsLoad(Protocol):
    """A model that runs in this process."""

    def load(self) -> None:
        """Fetch and load it now. The command line calls this, so that no call waits for it."""


class SupportsSeed(Protocol):
    """A model that knows what a first artifact should be."""

    def seed(self, tasks: Iterable[Task]) -> str:
        """The text to begin with, given the training tasks, where a config names none."""


class SupportsPrepare(Protocol):
    """An executor that can tell in advance whether it can run a solver."""

    def prepare(self, function: Callable[..., Any]) -> None:
        """Raise `ConfigError` unless its workers can load the function. Do not call it."""


class MayBeUnavailable(Protocol):
    """An executor's factory that needs something which may not be installed."""

    unavailable: str | None
    """Why it cannot be built here, if it cannot. `plan()` builds no executor, so it asks this."""
