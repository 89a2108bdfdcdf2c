"""Reaches a running cluster, or starts one on this machine."""

import logging
from contextlib import ExitStack

import dask.config
from distributed import Client, LocalCluster

from agentdescent import ConfigError

_LOOPBACK = "127.0.0.1"


def connect(address: str, timeout: float, stack: ExitStack) -> Client:
    """A client of a scheduler that has at least one worker. `stack` closes it."""
    try:
        client: Client = stack.enter_context(Client(address, timeout=timeout, set_as_default=False))
    except (OSError, ValueError, TypeError) as error:
        raise ConfigError(
            f"cannot reach a Dask scheduler at {address!r} ({error}); "
            "check the address, or leave it out to start a cluster on this machine"
        ) from error
    try:
        client.wait_for_workers(1, timeout=timeout)
    except TimeoutError as error:
        raise ConfigError(
            f"the Dask scheduler at {address!r} has no workers; "
            f"start one with `dask worker {address}`"
        ) from error
    return client


def start(workers: int, threads: int, stack: ExitStack) -> str:
    """The address of a new cluster on loopback. `stack` stops it."""
    # Dask always opens an HTTP port; with no routes it serves nothing.
    no_pages: dict[str, list[str]] = {
        f"distributed.{role}.http.routes": [] for role in ("scheduler", "worker")
    }
    stack.enter_context(dask.config.set(no_pages))
    try:
        cluster = LocalCluster(
            n_workers=workers,
            threads_per_worker=threads,
            host=_LOOPBACK,
            dashboard_address=f"{_LOOPBACK}:0",
            scheduler_kwargs={"dashboard": False},
            silence_logs=logging.CRITICAL,
        )
    except RuntimeError as error:
        raise ConfigError(
            f"the local Dask cluster did not start ({error}); a script that starts one must do "
            'so under `if __name__ == "__main__":`, because each worker imports it'
        ) from error
    return str(stack.enter_context(cluster).scheduler_address)
