"""A scorer that compares mathematical expressions, with Math-Verify."""

from __future__ import annotations

import atexit
import json
import subprocess
import sys
import threading
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from attrs import frozen

from agentdescent import ConfigError, Score, Task, Unmeasured
from agentdescent_scorers._base import Scorer, as_text, quoted
from agentdescent_scorers._numbers import final_answer, marked

_MOST_SECONDS = 60


@frozen(kw_only=True)
class Math(Scorer):
    r"""1 if the output's final answer equals the expected one, as `\sqrt{8}` does `2\sqrt{2}`."""

    _name = "math"

    def __attrs_post_init__(self) -> None:
        if find_spec("math_verify") is None:
            raise ConfigError(
                "scorer 'math' needs the `math` extra: in a clone, run `uv pip install "
                '".[math]"` or `pip install ".[math]"`; elsewhere, `pip install math-verify`'
            )

    def __call__(self, task: Task, output: Any) -> Score:
        wanted, text = self._expected(task), as_text(output).strip()
        # The library finds an answer in prose by itself, unless it is LaTeX that is not set off.
        given = (final_answer(text) if "\\" in text else marked(text)) or text
        if given == wanted or _VERIFIER.equal(wanted, given):
            return Score(1.0)
        return Score(0.0, f"Expected {quoted(wanted)}, but the final answer was {quoted(given)}.")

    def _expected(self, task: Task) -> Any:
        text = super()._expected(task).strip()
        if not (wanted := final_answer(text) or text) or "\n\n" in wanted:
            raise self._refusal(task, r"an answer, or a solution that puts it in \boxed{}")
        return wanted


class _Verifier:
    """Math-Verify limits its time with signals, which no thread can use. So it gets a process."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._process: subprocess.Popen[str] | None = None

    def equal(self, wanted: str, given: str) -> bool:
        with self._lock:
            process = self._process = self._process or _started()
            assert process.stdin and process.stdout
            watchdog = threading.Timer(_MOST_SECONDS, process.kill)
            watchdog.start()
            reply = ""
            try:
                with suppress(BrokenPipeError):
                    print(json.dumps([wanted, given]), file=process.stdin, flush=True)
                    reply = process.stdout.readline()
            finally:
                watchdog.cancel()
                if not reply:
                    self.close()
            if not reply:
                raise Unmeasured(f"Math-Verify ended without a verdict on {quoted(given)}")
            return bool(json.loads(reply))

    def close(self) -> None:
        if process := self._process:
            self._process = None
            with suppress(BrokenPipeError), process:
                process.kill()


def _started() -> subprocess.Popen[str]:
    return subprocess.Popen(
        [sys.executable, "-P", Path(__file__).with_name("_math_worker.py")],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        start_new_session=True,  # Ctrl-C is for the run, which ends this process when it exits
    )


_VERIFIER = _Verifier()
atexit.register(_VERIFIER.close)
