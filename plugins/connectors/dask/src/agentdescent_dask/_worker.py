"""What runs on a worker.

Worker and driver meet in the scheduler's metadata. An entry under a task's key is deleted with
that task, so a driver that is killed leaves nothing behind on a shared cluster.
"""

import asyncio
import inspect
import pickle
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import Future, wait
from functools import lru_cache, partial
from typing import Any, NamedTuple

import cloudpickle
from distributed import get_client

from agentdescent import BackendError, ContractError, TransientError

KEPT = 256
"""How many shared values the driver and each worker remember."""

_POLL_SECONDS = 0.5
_NO_CHILDREN = "daemonic processes are not allowed to have children"
_fetching = threading.Lock()


class Shared(NamedTuple):
    """Stands for a value that is fetched from the scheduler once."""

    key: str


def check(payload: bytes) -> None:
    pickle.loads(payload)


def anchor() -> None:
    """A task whose only use is to keep the metadata under its key alive."""


def attempt(key: str, payload: bytes) -> bytes | None:
    """Make one call, unless a lost worker may have made it already."""
    client = get_client()
    # Dask reruns a lost worker's tasks unasked. The engine must count each paid attempt, so a
    # rerun goes back to it as a failure.
    if client.get_metadata(key, False):
        raise TransientError("a Dask worker was lost during this call")
    client.set_metadata(key, True)

    parts, keywords = pickle.loads(payload)
    with _fetching:
        function, *arguments = [_fetch(p.key) if isinstance(p, Shared) else p for p in parts]
    call = _in_background(partial(function, *arguments, **keywords))
    while not wait([call], _POLL_SECONDS).done:
        if not client.get_metadata(key, False):
            return None  # cancelled: a thread cannot be stopped, but its slot can be given up
    if isinstance(error := call.exception(), AssertionError) and _NO_CHILDREN in str(error):
        raise BackendError(
            "the solver uses multiprocessing, which Dask's daemonic workers cannot; start them "
            "with DASK_DISTRIBUTED__WORKER__DAEMON=False in the environment"
        ) from error
    return _packed(call.result())


@lru_cache(KEPT)
def _fetch(key: str) -> Any:
    return pickle.loads(get_client().get_metadata(key))


def _in_background(call: Callable[[], Any]) -> Future[Any]:
    future: Future[Any] = Future()

    def work() -> None:
        try:
            output = call()
            future.set_result(
                asyncio.run(_awaited(output)) if inspect.isawaitable(output) else output
            )
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=work, daemon=True).start()
    return future


async def _awaited(output: Awaitable[Any]) -> Any:
    return await output


def _packed(output: Any) -> bytes:
    try:
        return bytes(cloudpickle.dumps(output))
    except Exception as error:
        raise ContractError(f"an output cannot be sent back from a Dask worker: {error}") from error
