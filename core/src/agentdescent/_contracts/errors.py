"""Every exception that AgentDescent raises or understands."""

from __future__ import annotations

from collections.abc import Iterable
from difflib import get_close_matches
from typing import Any


class AgentDescentError(Exception):
    """The base of every error whose message is written for the user."""


class ConfigError(AgentDescentError, ValueError):
    """An argument, option or file cannot be used as given."""


class UnknownPolicyError(ConfigError):
    """No installed plugin has this name."""


class SeatConflictError(ConfigError):
    """Two choices exclude each other, so one of them would be ignored."""


class PluginError(AgentDescentError):
    """A plugin cannot be loaded, or two distributions claim its name."""


class LedgerError(AgentDescentError):
    """A run directory is missing, in use, damaged, full or from a newer release."""


class ContractError(AgentDescentError):
    """A callable or a policy broke its contract. It always escapes `evolve()`."""


class PolicyUnboundError(ContractError, RuntimeError):
    """A policy was used without the `bind` or `configure` call that it needs."""


class MultiHeadUnsupported(ContractError):
    """A selection policy picked a candidate outside the archive."""


class GovernanceError(ContractError):
    """The artifact belongs to the layer that a run may never change."""


class CASConflict(AgentDescentError):
    """A commit was based on a version that is no longer the head."""


class BackendError(AgentDescentError):
    """A run cannot go on. `result` holds the best so far.

    Raise it from a callable for a failure that no retry will mend, such as a wrong key.
    """

    result: Any = None


class TransientError(AgentDescentError):
    """Raise it from a callable for a failure that is worth another attempt."""

    def __init__(
        self, message: str, retry_after: float | None = None, rate_limited: bool = False
    ) -> None:
        super().__init__(message)
        self.retry_after = retry_after
        self.rate_limited = rate_limited


class Unmeasured(AgentDescentError):
    """A call failed on every attempt, so there is no score. The engine counts it and goes on.

    Raise it from a callable for a request that the service will not take, however often it is sent.
    """


class _Caused(AgentDescentError):
    def __init__(self, cause: str, detail: str = "") -> None:
        super().__init__(cause, detail)
        self.cause = cause
        self.detail = detail

    def __str__(self) -> str:
        return f"{self.cause}: {self.detail}" if self.detail else self.cause


class UnusableReply(_Caused):
    """A call ended without an answer, and the same call would again.

    A rollout scores 0 with this as its feedback, and a proposal is dropped; both are counted by
    `cause`: `cut-off`, `refusal`, `context-overflow`, `crash`, or a word of your own. Two kinds
    say nothing about the artifact, so they are tried again and then left unmeasured: the cause
    `empty`, and any that a scorer raises.
    """


class ProposalRefused(_Caused, ValueError):
    """A strategy will not take a proposal. It is counted by `cause` and never evaluated."""


class Interrupted(KeyboardInterrupt):
    """Ctrl-C stopped a run. `result` holds the best so far."""

    result: Any = None


class SearchEnded(BaseException):
    """Unwinds an optimizer when its budget is spent. Let it pass: `finalize()` comes next."""

    def __init__(self, reason: str) -> None:
        super().__init__(reason)
        self.reason = reason


def nearest_choice(name: str, choices: Iterable[str]) -> str:
    """The end of an error message: the closest valid name, or else all of them."""
    known = sorted(choices)
    if close := get_close_matches(name, known, n=1):
        return f"did you mean {close[0]!r}?"
    return f"choose from: {', '.join(known)}" if known else "there are none to choose from"
