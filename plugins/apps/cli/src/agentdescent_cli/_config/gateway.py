"""`[solver] gateway`: puts the solver behind the gateway, with [model] as the upstream."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from agentdescent import ConfigError, Rendered, resolve
from agentdescent_cli._config.schema import Config, Table
from agentdescent_command import CommandSolver
from agentdescent_files import RenderedFiles

_SET_HERE = ("name", "run", "seed", "model")
_THE_AGENTS_OWN = ("temperature", "extra_body")


def gateway_options(config: Config) -> Table | None:
    """The gateway's options, or `None` if the config asks for no gateway."""
    given = config.solver.get("gateway", False)
    if not isinstance(given, bool | dict):
        raise ConfigError(f"[solver] gateway must be true, false or a table, not {given!r}")
    if given is False:
        return None
    if not config.model:
        raise ConfigError("[solver] gateway needs a [model]: the service that the agent calls")
    options = {} if given is True else given
    if wrong := [key for key in _SET_HERE if key in options]:
        raise ConfigError(f"[solver] gateway has no option {wrong[0]!r}")
    if config.reflector and (unused := [key for key in _THE_AGENTS_OWN if key in config.model]):
        raise ConfigError(f"[model] {unused[0]} would have no use: the agent writes its requests")
    return options


def behind_gateway(
    options: Table, solver: Callable[..., Any], model: Any, own: Rendered
) -> Callable[..., Any]:
    """`own` is the artifact that the agent has, which `eval` may be told to replace."""
    swaps = options.get("swap", True)
    is_blind = isinstance(solver, CommandSolver) and not solver.is_given_the_artifact
    if is_blind and (not swaps or isinstance(own, RenderedFiles)):
        raise ConfigError(
            "the gateway swaps nothing here, so no edit would reach the agent; "
            "an argument of the command must hold {artifact}"
        )
    seed = {"seed": own} if swaps else {}
    gateway: Callable[..., Any] = resolve(
        "solver", {"name": "gateway", "run": solver, **seed, **options}, model=model
    )
    return gateway
