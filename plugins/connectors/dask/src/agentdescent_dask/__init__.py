"""Runs rollouts on a Dask cluster."""

from collections.abc import Callable
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from agentdescent import hookimpl

# The real class comes last, because the manual's reference describes the last import.
if not TYPE_CHECKING and not all(map(find_spec, ("cloudpickle", "dask", "distributed"))):
    from agentdescent_dask._without_dask import DaskExecutor
else:
    from agentdescent_dask._executor import DaskExecutor

__all__ = ["DaskExecutor"]


@hookimpl
def agentdescent_executor() -> dict[str, Callable[..., Any]]:
    return {"dask": DaskExecutor}
