"""Where calls execute: threads for plain callables, and one event loop for `async` ones."""

from __future__ import annotations

import asyncio
import concurrent.futures
import contextvars
import threading
from collections.abc import Callable, Coroutine
from functools import partial
from queue import SimpleQueue
from typing import Any


class Runners:
    """Threads are daemons, made on demand, so that a hung call holds up nothing but itself."""

    def __init__(self) -> None:
        self._work: SimpleQueue[Callable[[], None] | None] = SimpleQueue()
        self._idle: list[None] = []
        self._threads = 0
        self._loop: asyncio.AbstractEventLoop | None = None
        self._lock = threading.Lock()

    def in_thread(self, function: Callable[[], None]) -> None:
        self._work.put(function)
        try:
            self._idle.pop()
        except IndexError:
            with self._lock:
                self._threads += 1
            threading.Thread(target=self._serve, name="agentdescent-call", daemon=True).start()

    def on_loop(self, coroutine: Coroutine[Any, Any, Any]) -> concurrent.futures.Future[Any]:
        with self._lock:
            if self._loop is None:
                self._loop = asyncio.new_event_loop()
                spin = partial(_spin, self._loop)
                threading.Thread(target=spin, name="agentdescent-loop", daemon=True).start()
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop)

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
        if self._loop:
            self._loop.call_soon_threadsafe(self._loop.stop)

    def _serve(self) -> None:
        while function := self._work.get():
            function()
            self._idle.append(None)


def _spin(loop: asyncio.AbstractEventLoop) -> None:
    with asyncio.Runner(loop_factory=lambda: loop) as runner:  # it cancels what is left at the end
        runner.get_loop().run_forever()
