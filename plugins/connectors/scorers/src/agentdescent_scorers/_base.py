"""What the scorers share."""

from __future__ import annotations

import json
import unicodedata
from typing import Any, ClassVar

from attrs import asdict, frozen

from agentdescent import ConfigError, Task

_LONGEST_QUOTE = 200


@frozen
class Scorer:
    _name: ClassVar[str]

    @property
    def identity(self) -> dict[str, Any]:
        """The name and the options, which a resumed run must share."""
        return {"name": self._name, **asdict(self, recurse=False)}

    def check(self, task: Task) -> None:
        """Raise `ConfigError` for a task that cannot be scored."""
        self._expected(task)

    def _expected(self, task: Task) -> Any:
        if task.expected is None:
            raise ConfigError(
                f"scorer {self._name!r} needs an expected answer; {task.id!r} has none"
            )
        return as_text(task.expected)

    def _refusal(self, task: Task, wanted: str) -> ConfigError:
        given = quoted(as_text(task.expected))
        return ConfigError(f"scorer {self._name!r} needs {wanted}; {task.id!r} expects {given}")


def as_text(value: Any) -> str:
    if isinstance(value, dict | list | bool):
        return json.dumps(value, ensure_ascii=False, default=str)
    return str(value)


def normal(text: str, case_sensitive: bool = False) -> str:
    """A text without the differences that a reader would not see or mind."""
    cased = text if case_sensitive else text.casefold()
    return " ".join(unicodedata.normalize("NFC", cased).split())


def quoted(text: str) -> str:
    return repr(text if len(text) <= _LONGEST_QUOTE else f"{text[:_LONGEST_QUOTE]}...")
