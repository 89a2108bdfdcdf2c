"""The problems and warnings that go into a result."""

from __future__ import annotations

import logging
import threading

from agentdescent._contracts.results import Problem

_log = logging.getLogger("agentdescent")


class Diagnostics:
    def __init__(self) -> None:
        self.problems: dict[str, Problem] = {}
        self._warnings: dict[str, None] = {}
        self._logged: set[str] = set()
        self._lock = threading.Lock()

    @property
    def warnings(self) -> list[str]:
        return list(self._warnings)

    def count(self, cause: str, detail: str = "") -> None:
        seen = self.problems.get(cause, Problem(0, detail[:500]))
        self.problems[cause] = Problem(seen.count + 1, seen.example)

    def warn(self, text: str) -> None:
        self._warnings[text] = None

    def warn_now(self, text: str) -> None:
        """Log it too, the first time, so that the user can stop the run. Any thread may call it."""
        with self._lock:
            if text not in self._logged:
                self._logged.add(text)
                self.warn(text)
                _log.warning("%s", text)
