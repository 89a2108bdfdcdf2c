"""What a strategy may have beside `initial`, `render` and `to_diff`."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, Protocol

from agentdescent._abilities.lookup import supports
from agentdescent._contracts.tasks import Rendered, Rollout, State, Task


class SupportsValidate(Protocol):
    """A strategy for which some states are invalid."""

    def validate(self, state: State) -> None:
        """Raise, with the reason, for a state that must never be run."""


class SupportsParse(Protocol):
    """A strategy that can begin from the user's own text."""

    def parse(self, text: str) -> dict[str, str]:
        """The state of an existing artifact."""


class SupportsUnpack(Protocol):
    """A strategy that edits finer keys than the user's state has, such as the blocks of files."""

    def unpack(self, state: State) -> dict[str, str]:
        """The state that the search begins with, given the user's. The two must render alike."""


class SupportsPack(Protocol):
    """A strategy whose results have other keys than its search."""

    def pack(self, state: State) -> dict[str, str]:
        """The state as a result gives it. The two must render alike."""


class HasKind(Protocol):
    """A strategy whose text is not prose."""

    kind: str
    """`prose`, the default, must keep the seed's placeholders; `code` and `json` need not."""


class HasMaxChars(Protocol):
    """A strategy with a limit on the size of its text."""

    max_chars: int | None
    """The engine tells the reflector of it, and refuses an edit that passes it."""


class HasInstructions(Protocol):
    """A strategy whose proposals have a form of their own."""

    instructions: str
    """Sentences that tell a reflector what to reply."""


class SupportsShow(Protocol):
    """A strategy that shows a reflector something other than the rendering."""

    def show(self, state: State) -> str:
        """The artifact as a reflector should see it, such as with numbered blocks."""


class SupportsFocus(Protocol):
    """A strategy whose artifact may be too large to show whole."""

    def focus(self, state: State, failures: Sequence[Rollout]) -> str:
        """What a reflector should see of the artifact beside these failures, in place of `show`."""


class SupportsSplit(Protocol):
    """A strategy that takes several proposals from one reply."""

    def split(self, reply: str) -> list[str]:
        """The proposals in a reflector's reply, each of which is judged apart."""


class SupportsPropose(Protocol):
    """A strategy that writes its edits with no model, or an `agent=` that writes its own."""

    def propose(self, rendered: Rendered, task: Task, output: Any, reward: float) -> str | None:
        """A proposal for one failure, or `None`. A strategy's costs no call."""


class WrapsSolver(Protocol):
    """A strategy whose artifact is itself a program."""

    def solver(self, run: Callable[..., Any]) -> Callable[..., Any]:
        """The `run(rendered, task)` that executes the artifact, given the caller's own."""


def packed(strategy: object, state: State) -> dict[str, str]:
    """A state as a result gives it."""
    return strategy.pack(state) if supports(strategy, SupportsPack) else dict(state)
