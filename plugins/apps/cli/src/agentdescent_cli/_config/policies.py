"""The [policies] and [pipeline] tables."""

from __future__ import annotations

from typing import Any

from agentdescent import AggregatorConfig, ConfigError, Policies
from agentdescent_cli._config.data import read_file
from agentdescent_cli._config.schema import Config

# What evolve() uses when it is given no AggregatorConfig.
_ENGINE_THRESHOLDS: dict[str, Any] = {"batch_trigger": 2, "max_wait_rounds": 1}


def build_policies(config: Config) -> Policies:
    """The policies as named, under `credit` unless they ask for the pipeline or another."""
    named = _with_tasks(config, config.policies)
    policies = Policies(**named)
    if not config.pipeline and policies.suit("credit"):
        return Policies(aggregator="credit", **named)
    return policies


def build_thresholds(config: Config) -> AggregatorConfig | None:
    if not config.pipeline:
        return None
    try:
        return AggregatorConfig(**_ENGINE_THRESHOLDS | config.pipeline)
    except ValueError as error:
        raise ConfigError(f"[pipeline] {error}") from error


def _with_tasks(config: Config, value: Any) -> Any:
    """A table in which each `tasks = "FILE"` has become that file's tasks."""
    if isinstance(value, list):
        return [_with_tasks(config, item) for item in value]
    if not isinstance(value, dict):
        return value
    return {
        key: read_file(config, item)
        if key == "tasks" and isinstance(item, str)
        else _with_tasks(config, item)
        for key, item in value.items()
    }
