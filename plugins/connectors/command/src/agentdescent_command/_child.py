"""A subprocess that cannot hang a run, flood it, or outlive it."""

from __future__ import annotations

import atexit
import os
import selectors
import signal
import subprocess
import time
import uuid
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import IO, Self, cast

import psutil

from agentdescent import TransientError, UnusableReply, time_left
from agentdescent_command._watchdog import Watchdog

_CHUNK = 1 << 16
_LOG_TAIL = 4000
_EXIT_CHECK_SECONDS = 0.05
_OUT_OF_TIME = 0.002
_MARK = "AGENTDESCENT_CHILD"
_MOST_SWEEPS = 10


class Child:
    """A context manager that runs an argument list, and ends it with all that it started.

    `timeout` bounds the seconds spent waiting on it, and `max_output` the bytes on its two
    output streams together. Passing either raises `UnusableReply`.

    `thorough` also ends the daemons that it started, which it knows by a variable that they
    inherit, and ends its process group even if this process is killed.
    """

    def __init__(
        self,
        argv: Sequence[str],
        *,
        timeout: float,
        max_output: int,
        cwd: str | os.PathLike[str] | None = None,
        env: Mapping[str, str] | None = None,
        pass_fds: Sequence[int] = (),
        thorough: bool = False,
    ) -> None:
        self._mark = uuid.uuid4().hex if thorough else None
        self._older = set(psutil.pids() if thorough else ())
        if self._mark:
            env = {**(os.environ if env is None else env), _MARK: self._mark}
        self._process = process = subprocess.Popen(
            argv,
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            cwd=cwd,
            env=env,
            pass_fds=pass_fds,
            start_new_session=True,
        )
        _running.add(self)
        self._watchdog = Watchdog('kill -s KILL -- "-$1"', process.pid) if thorough else None
        self._timeout, self._max_output = timeout, max_output
        self._waited, self._received = 0.0, 0
        self._input, self._output, self._log = bytearray(), bytearray(), bytearray()
        self._stdin = cast(IO[bytes], process.stdin)
        self._last_input = False
        os.set_blocking(self._stdin.fileno(), False)
        self._pipes = selectors.DefaultSelector()
        for stream, buffer in (process.stdout, self._output), (process.stderr, self._log):
            self._pipes.register(cast(IO[bytes], stream), selectors.EVENT_READ, buffer)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._kill()
        if self._watchdog:
            self._watchdog.cancel()
        self._pipes.close()
        self._process.__exit__(None, None, None)
        _running.discard(self)

    @property
    def log(self) -> str:
        """The end of what it has written to standard error."""
        return self._log[-_LOG_TAIL:].decode(errors="replace").strip()

    def exchange(self, line: bytes) -> bytes | None:
        """Send a line, and return the next line of output, or `None` if it exits first."""
        self._send(line + b"\n")
        self._pump(lambda: b"\n" in self._output)
        reply, found, _ = self._output.partition(b"\n")
        del self._output[: len(reply) + 1]
        return bytes(reply) if found else None

    def finish(self, data: bytes = b"") -> tuple[int, str]:
        """Send the last input, and wait for the exit status and the rest of the output."""
        self._last_input = True
        self._send(data)
        self._pump(lambda: False)
        return self._process.returncode, self._output.decode(errors="replace")

    def _send(self, data: bytes) -> None:
        self._input += data
        if not self._stdin.closed and self._stdin not in self._pipes.get_map():
            self._pipes.register(self._stdin, selectors.EVENT_WRITE)

    def _pump(self, done: Callable[[], bool]) -> None:
        """Move bytes until `done()`, or until the process has exited and its pipes are empty."""
        while not done():
            exited, started = self._process.poll() is not None, time.monotonic()
            if self._pipes.get_map() or exited:
                # A process that it left behind may hold the pipes open, so their end is no signal.
                ready = self._pipes.select(0 if exited else _EXIT_CHECK_SECONDS)
                if exited and not ready:
                    return
                for key, _ in ready:
                    self._transfer(key)
            else:
                with suppress(subprocess.TimeoutExpired):
                    self._process.wait(_EXIT_CHECK_SECONDS)
            self._waited += time.monotonic() - started
            self._check_limits()

    def _transfer(self, key: selectors.SelectorKey) -> None:
        if key.fileobj is self._stdin:
            try:
                del self._input[: os.write(key.fd, self._input[:_CHUNK])]
            except BrokenPipeError:  # it need not read its input
                self._input.clear()
            if not self._input:
                self._pipes.unregister(self._stdin)
                if self._last_input:
                    self._stdin.close()
        elif chunk := os.read(key.fd, _CHUNK):
            key.data.extend(chunk)
            self._received += len(chunk)
        else:
            self._pipes.unregister(key.fileobj)

    def _check_limits(self) -> None:
        if self._received > self._max_output:
            raise UnusableReply("output-limit", f"it wrote more than {self._max_output} bytes")
        if self._waited > self._timeout:
            raise UnusableReply("timeout", f"stopped after {self._timeout:g} s\n{self.log}".strip())
        if (left := time_left()) is not None and left < _OUT_OF_TIME:
            # The run's clock says nothing of the artifact, so this must not become a score.
            raise TransientError("stopped at the run's time limit")

    def _kill(self) -> None:
        descendants = []
        if self._process.poll() is None:  # some may have left its process group
            with suppress(psutil.Error):
                descendants = psutil.Process(self._process.pid).children(recursive=True)
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._process.pid, signal.SIGKILL)
        for descendant in descendants:
            with suppress(psutil.Error):
                descendant.kill()
        # One may start another while it is being looked for.
        for _ in range(_MOST_SWEEPS if self._mark else 0):
            if not [pid for pid in set(psutil.pids()) - self._older if self._kill_if_marked(pid)]:
                return

    def _kill_if_marked(self, pid: int) -> bool:
        with suppress(psutil.Error, OSError):
            if (process := psutil.Process(pid)).environ().get(_MARK) == self._mark:
                process.kill()
                return True
        return False


_running: set[Child] = set()


@atexit.register
def kill_running() -> None:
    # In sessions of their own, children never see the terminal's Ctrl-C.
    for child in list(_running):
        child._kill()
