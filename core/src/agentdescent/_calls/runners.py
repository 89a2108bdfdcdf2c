"""Where calls execute: threads for plain callables, and one event loop for `async` ones."""

from __future__ import annotations

import asyncio
import concurrent.futures
import contextvars
import os
import threading
from collections.abc import Callable, Coroutine
from queue import SimpleQueue
from typing import Any


class _Loop:
    """An event loop in a thread of its own, which starts when it is first used."""

    def __init__(self) -> None:
        self._loop: asyncio.AbstractEventLoop | None = None
        self._thread: threading.Thread | None = None
        self._lock = threading.Lock()

    @property
    def runs_here(self) -> bool:
        return threading.current_thread() is self._thread

    def submit(self, coroutine: Coroutine[Any, Any, Any]) -> concurrent.futures.Future[Any]:
        with self._lock:
            if self._loop is None:
                self._loop = asyncio.new_event_loop()
                self._thread = threading.Thread(
                    target=_spin, args=[self._loop], name="agentdescent-loop", daemon=True
                )
                self._thread.start()
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop)

    def stop(self) -> None:
        if self._loop:
            self._loop.call_soon_threadsafe(self._loop.stop)


_shared_loop = _Loop()
"""It outlives each run, because an `async` client is tied to the first loop that uses it."""

if hasattr(os, "register_at_fork"):  # a forked child has none of its parent's threads
    os.register_at_fork(after_in_child=lambda: _Loop.__init__(_shared_loop))


class Runners:
    """Threads are daemons, made on demand, so that a hung call holds up nothing but itself."""

    def __init__(self) -> None:
        self._work: SimpleQueue[Callable[[], None] | None] = SimpleQueue()
        self._idle: list[None] = []
        self._threads = 0
        self._lock = threading.Lock()
        # A run that was started by another run's `async` callable is blocking the shared loop.
        self._loop = _Loop() if _shared_loop.runs_here else _shared_loop
        self.on_loop = self._loop.submit

    def in_thread(self, function: Callable[[], None]) -> None:
        self._work.put(function)
        try:
            self._idle.pop()
        except IndexError:
            with self._lock:
                self._threads += 1
            threading.Thread(target=self._serve, name="agentdescent-call", daemon=True).start()

    async def off_loop(self, function: Callable[[], Any]) -> Any:
        """Await a plain callable without blocking the loop."""
        future: concurrent.futures.Future[Any] = concurrent.futures.Future()
        context = contextvars.copy_context()

        def call() -> None:
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(context.run(function))
                except BaseException as error:
                    future.set_exception(error)

        self.in_thread(call)
        return await asyncio.wrap_future(future)

    def close(self) -> None:
        for _ in range(self._threads):
            self._work.put(None)
        if self._loop is not _shared_loop:
            self._loop.stop()

    def _serve(self) -> None:
        while function := self._work.get():
            function()
            self._idle.append(None)


def wait_for(awaitable: Any) -> Any:
    """Block on an awaitable outside any run, on the loop that runs use."""
    runners = Runners()
    try:
        return runners.on_loop(awaited(awaitable)).result()
    finally:
        runners.close()


async def awaited(awaitable: Any) -> Any:
    return await awaitable


def _spin(loop: asyncio.AbstractEventLoop) -> None:
    with asyncio.Runner(loop_factory=lambda: loop) as runner:  # it cancels what is left at the end
        runner.get_loop().run_forever()
