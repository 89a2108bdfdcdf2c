"""The driver's side: a `concurrent.futures.Executor` whose calls each run at most once."""

from __future__ import annotations

import pickle
import threading
import uuid
from collections import OrderedDict
from collections.abc import Callable
from concurrent.futures import CancelledError, Executor, Future, InvalidStateError
from concurrent.futures import wait as wait_for
from contextlib import ExitStack, suppress
from functools import partial
from typing import Any

import cloudpickle
import distributed
from dask.system import CPU_COUNT
from distributed.comm.core import CommClosedError

from agentdescent import BackendError, ConfigError, Rendered, TransientError
from agentdescent_dask import _cluster, _worker


class DaskExecutor(Executor):
    """Runs rollouts on the Dask scheduler at `address`, or on a new cluster on loopback.

    A new cluster has `workers` processes (by default one a core) of `threads` threads (by default
    one). `connect_timeout` is how many seconds to wait for the scheduler, and for its first worker.
    A call whose worker is lost fails with `TransientError`, and is never run again unasked.
    """

    def __init__(
        self,
        address: str | None = None,
        workers: int | None = None,
        threads: int | None = None,
        connect_timeout: float = 10.0,
    ) -> None:
        for name, size in (("workers", workers), ("threads", threads)):
            if size is not None and address is not None:
                raise ConfigError(f"{name} sizes a new local cluster; remove it or the address")
            if size is not None and size < 1:
                raise ConfigError(f"{name} must be at least 1, not {size}")
        if connect_timeout <= 0:
            raise ConfigError(f"connect_timeout must be above 0, not {connect_timeout}")
        self.address, self.workers, self.threads = address, workers, threads
        self.connect_timeout = connect_timeout
        self._lock = threading.RLock()
        self._anchors: OrderedDict[int, tuple[Any, distributed.Future[Any]]] = OrderedDict()
        self._calls: dict[Future[Any], list[distributed.Future[Any]]] = {}
        with ExitStack() as stack:
            if address is None:
                address = _cluster.start(workers or CPU_COUNT, threads or 1, stack)
            self._client = _cluster.connect(address, connect_timeout, stack)
            self._stack = stack.pop_all()

    def prepare(self, function: Callable[..., Any]) -> None:
        """Raise `ConfigError` unless every worker can load this callable. It is not called."""
        payload = _packed(function, "the solver")
        try:
            self._client.run(_worker.check, payload)
        except Exception as error:
            if isinstance(error, CommClosedError) or self._client.status != "running":
                raise BackendError(f"the Dask scheduler is out of reach: {error}") from error
            raise ConfigError(
                f"a Dask worker cannot load the solver ({type(error).__name__}: {error}); "
                "each worker needs agentdescent-dask and the solver's own modules"
            ) from error

    def submit(self, fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        """Start a call. The callable and any `Rendered` text travel to each worker only once."""
        key = _new_key("rollout")
        held: list[distributed.Future[Any]] = []

        def shared(value: Any) -> _worker.Shared:
            held.append(self._anchor(value))
            return _worker.Shared(str(held[-1].key))

        try:
            if self._client.status != "running":
                raise OSError("the connection is closed")
            parts = [shared(fn), *(shared(a) if isinstance(a, Rendered) else a for a in args)]
            payload = _packed((parts, kwargs), "a task")
            remote = self._client.submit(_worker.attempt, key, payload, key=key, retries=0)
        except OSError as error:
            raise BackendError(f"the Dask scheduler is out of reach: {error}") from error
        call: Future[Any] = Future()
        with self._lock:
            self._calls[call] = [remote, *held]
        call.add_done_callback(self._release)
        remote.add_done_callback(partial(_settle, call))
        return call

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        """Disconnect, and stop the cluster if it was started here."""
        with self._lock:
            calls = list(self._calls)
        if wait and not cancel_futures:
            wait_for(calls)
        for call in calls:
            call.cancel()
        self._anchors.clear()
        self._stack.close()

    def _anchor(self, value: Any) -> distributed.Future[Any]:
        """The task under whose key the scheduler holds this value."""
        with self._lock:
            if id(value) not in self._anchors:
                key, payload = _new_key("shared"), _packed(value, "the solver or its artifact")
                anchor = self._client.submit(_worker.anchor, key=key)
                self._client.set_metadata(key, payload)
                self._anchors[id(value)] = value, anchor  # holding the value keeps its id taken
            self._anchors.move_to_end(id(value))
            if len(self._anchors) > _worker.KEPT:
                self._anchors.popitem(last=False)
            return self._anchors[id(value)][1]

    def _release(self, call: Future[Any]) -> None:
        with self._lock:
            remote, *_ = self._calls.pop(call)
        remote.release()
        if call.cancelled():
            call.set_running_or_notify_cancel()  # wakes whoever is in `concurrent.futures.wait`


def _settle(call: Future[Any], remote: distributed.Future[Any]) -> None:
    with suppress(InvalidStateError):  # it was cancelled meanwhile
        try:
            output = pickle.loads(remote.result())
        except (distributed.KilledWorker, CancelledError) as error:
            call.set_exception(TransientError(f"Dask lost this call: {error}"))
        except BaseException as error:
            call.set_exception(error)
        else:
            call.set_result(output)


def _packed(value: Any, what: str) -> bytes:
    try:
        return bytes(cloudpickle.dumps(value))
    except Exception as error:
        raise ConfigError(f"{what} cannot be sent to a Dask worker: {error}") from error


def _new_key(kind: str) -> str:
    return f"agentdescent_{kind}-{uuid.uuid4().hex}"
