"""A protected set of tasks, built in Python or from a config's table."""

from __future__ import annotations

import json
import zlib
from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any

from attrs import fields_dict, frozen

from agentdescent import ConfigError, Task, nearest_choice


@frozen
class CapabilitySuite:
    """Tasks on which a candidate must reach `floor`, and lose at most `tolerance` to its base."""

    name: str
    tasks: Sequence[Task]
    floor: float = 0.0
    tolerance: float = 0.02

    def __attrs_post_init__(self) -> None:
        if not isinstance(self.name, str) or not self.name:
            raise ConfigError(f"a suite's name must be text, not {self.name!r}")
        if isinstance(self.tasks, str) or not isinstance(self.tasks, Sequence) or not self.tasks:
            raise ConfigError(f"suite {self.name!r} needs a list of tasks, not {self.tasks!r}")
        for option in ("floor", "tolerance"):
            value = getattr(self, option)
            if isinstance(value, bool) or not isinstance(value, Real) or not 0 <= float(value) <= 1:
                raise ConfigError(
                    f"{option} of suite {self.name!r} must be a number from 0 to 1, not {value!r}"
                )


def summary(suite: CapabilitySuite) -> dict[str, Any]:
    """A suite as a few values, the same in every process, which change if its tasks do."""
    tasks = [task for task in suite.tasks if isinstance(task, Task)]
    rows = [[t.prompt, t.expected, dict(t.inputs), *filter(None, [t.context_key])] for t in tasks]
    text = json.dumps(rows, skipkeys=True, default=lambda value: type(value).__name__)
    return {
        "tasks": len(suite.tasks),
        "checksum": f"{zlib.crc32(text.encode()):08x}",
        "floor": suite.floor,
        "tolerance": suite.tolerance,
    }


def as_suite(spec: Any) -> CapabilitySuite:
    if isinstance(spec, CapabilitySuite):
        return spec
    if not isinstance(spec, Mapping):
        raise ConfigError(f"a suite is a CapabilitySuite or a table, not {spec!r}")
    known = fields_dict(CapabilitySuite)
    for key in spec:
        if key not in known:
            raise ConfigError(f"a suite has no option {key!r}; {nearest_choice(key, known)}")
    for key in ("name", "tasks"):
        if key not in spec:
            raise ConfigError(f"a suite needs the option {key!r}")
    return CapabilitySuite(**spec)
