"""Stands in for the executor without Dask, so that the plugin is listed but not as broken."""

from concurrent.futures import Executor

from agentdescent import ConfigError


class DaskExecutor(Executor):
    """Runs rollouts on a Dask cluster. It needs the `dask` extra, which is not installed."""

    unavailable = (
        "executor 'dask' needs the `dask` extra: in a clone, run `uv pip install \".[dask]\"` "
        'or `pip install ".[dask]"`; elsewhere, `pip install "dask[distributed]>=2025.1"`'
    )

    def __init__(
        self,
        address: str | None = None,
        workers: int | None = None,
        threads: int | None = None,
        connect_timeout: float = 10.0,
    ) -> None:
        raise ConfigError(self.unavailable)
