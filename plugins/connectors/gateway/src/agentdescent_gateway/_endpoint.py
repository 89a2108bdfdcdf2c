"""What a rollout is given in place of the model's address and key."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from attrs import field, frozen

from agentdescent import ContractError
from agentdescent_models import Service

HOST = "127.0.0.1"

_current: ContextVar[Endpoint | None] = ContextVar("agentdescent_endpoint", default=None)


@frozen
class Endpoint:
    """The gateway's address for each SDK, and a token that works until the rollout ends."""

    openai_base_url: str
    anthropic_base_url: str
    api_key: str = field(repr=False)

    @property
    def env(self) -> dict[str, str]:
        """The variables that send a program's requests here."""
        return {
            "OPENAI_BASE_URL": self.openai_base_url,
            "OPENAI_API_KEY": self.api_key,
            "ANTHROPIC_BASE_URL": self.anthropic_base_url,
            "ANTHROPIC_API_KEY": self.api_key,
            # LangChain and LiteLLM prefer these names.
            "OPENAI_API_BASE": self.openai_base_url,
            "ANTHROPIC_API_BASE": self.anthropic_base_url,
            "ANTHROPIC_API_URL": self.anthropic_base_url,
            # The OpenAI Agents SDK would send each run to OpenAI, with the token.
            "OPENAI_AGENTS_DISABLE_TRACING": "1",
        }


def endpoint() -> Endpoint:
    """Where the rollout in progress sends its requests. Call it inside a `Gateway`'s `run`."""
    if (current := _current.get()) is None:
        raise ContractError("endpoint() works only inside the run of a Gateway(run, model)")
    return current


@contextmanager
def giving(current: Endpoint) -> Iterator[None]:
    token = _current.set(current)
    try:
        yield
    finally:
        _current.reset(token)


def environment(current: Endpoint, service: Service) -> dict[str, str]:
    """This process's environment for a command, with the token wherever the key was."""
    real, token = service.endpoint, current.api_key
    variables = {
        name: token if real.answer_without_key(value) != value else value
        for name, value in os.environ.items()
    }
    variables.pop("ANTHROPIC_AUTH_TOKEN", None)
    direct = ",".join(filter(None, [variables.get("no_proxy") or variables.get("NO_PROXY"), HOST]))
    own = {real.key_variable: token, "no_proxy": direct, "NO_PROXY": direct}
    return variables | own | current.env
