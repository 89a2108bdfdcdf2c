"""Makes an artifact of a stored run again, though the user's own has changed since."""

from __future__ import annotations

import copy
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from attrs import evolve

from agentdescent._abilities.strategies import packed
from agentdescent._contracts.artifact import Artifact
from agentdescent._contracts.errors import ConfigError
from agentdescent._engine.settings import Settings
from agentdescent._engine.setup import seed_of


def artifact_as(
    settings: Settings, strategy: Any, state: Mapping[str, str], rendered: str
) -> Artifact | None:
    """`None` if this strategy cannot give that very text."""
    found = []
    for given in (rendered, state):
        with suppress(ConfigError, LookupError, ValueError):  # It may be another strategy's.
            # A strategy may remember the layout of the text that it parsed.
            artifact, _ = seed_of(evolve(settings, initial_state=given), copy.copy(strategy))
            found += [artifact] * (artifact.render() == rendered)
    return max(found, key=lambda each: packed(each.strategy, each.state) == state, default=None)
