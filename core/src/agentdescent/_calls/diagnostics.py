"""The problems and warnings that go into a result."""

from __future__ import annotations

from agentdescent._contracts.results import Problem


class Diagnostics:
    def __init__(self) -> None:
        self.problems: dict[str, Problem] = {}
        self._warnings: dict[str, None] = {}

    @property
    def warnings(self) -> list[str]:
        return list(self._warnings)

    def count(self, cause: str, detail: str = "") -> None:
        seen = self.problems.get(cause, Problem(0, detail[:500]))
        self.problems[cause] = Problem(seen.count + 1, seen.example)

    def warn(self, text: str) -> None:
        self._warnings[text] = None
