"""Runs rollouts on a Dask cluster."""

from collections.abc import Callable
from typing import Any

from agentdescent import hookimpl
from agentdescent_dask._executor import DaskExecutor

__all__ = ["DaskExecutor"]


@hookimpl
def agentdescent_executor() -> dict[str, Callable[..., Any]]:
    return {"dask": DaskExecutor}
