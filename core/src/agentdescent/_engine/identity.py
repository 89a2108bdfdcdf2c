"""What a resumed run must share with the stored one, and what it may change."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any

from attrs import asdict

from agentdescent._contracts.encoding import content_digest, plain
from agentdescent._contracts.errors import ConfigError
from agentdescent._engine.blueprint import Blueprint
from agentdescent._engine.calls import TaskDigests
from agentdescent._plugins.describe import describe, identity_of

LIMITS = (
    *("max_calls", "max_tokens", "max_cost", "max_seconds"),
    *("rounds", "max_rollouts", "target_reward", "patience"),
)
_SEARCH_OPTIONS = (
    *("artifact_id", "blast_radius", "seed", "asynchronous", "n_workers", "proposal_batch"),
    *("self_verify", "solved_threshold", "cheap_eval_tasks", "oracle_budget"),
)


def run_record(blueprint: Blueprint, digests: TaskDigests) -> dict[str, Any]:
    """What is stored about a run before its first call."""
    settings, seed, splits = blueprint.settings, blueprint.seed, blueprint.splits.by_name()
    config = asdict(blueprint.config, recurse=False)
    region = config["trust_region_policy"]
    identity = {
        "data": {name: content_digest([*map(digests, tasks)]) for name, tasks in splits.items()},
        "artifact": seed.fingerprint,
        "solver": identity_of(blueprint.solver.run),
        "scorer": identity_of(blueprint.solver.reward),
        "proposer": identity_of(blueprint.propose or settings.propose_batch),
        "reflector": identity_of(settings.reflector),
        "policies": _without_versions(blueprint.policies),
        "agg_config": config | {"trust_region_policy": region and describe(region)["options"]},
        **{name: getattr(settings, name) for name in _SEARCH_OPTIONS},
    }
    return {
        "identity": plain(identity),
        "limits": plain({name: getattr(settings, name) for name in LIMITS}),
        "sizes": {name: len(tasks) for name, tasks in splits.items()},
        "metadata": plain(settings.metadata or {}),
        "policies": blueprint.policies,
        "seed_state": dict(seed.state),
        "seed_rendered": str(seed.render()),
    }


def check_same_run(stored: dict[str, Any], given: dict[str, Any], where: object) -> None:
    if changes := list(_changes(stored["identity"], given["identity"], "")):
        raise ConfigError(
            f"{where} holds a run with other settings: {'; '.join(changes)}. "
            "Restore them, or use a new run directory"
        )


def lifts(stored: dict[str, Any], given: dict[str, Any], stop_reason: str) -> bool:
    """Whether the limit that ended the stored search has been raised or removed."""
    if stop_reason not in LIMITS:
        return False
    before, after = stored["limits"], given["limits"]
    if before[stop_reason] is None:  # it was a default, which any new limit replaces
        return bool(before != after)
    return bool(
        (math.inf if after[stop_reason] is None else after[stop_reason]) > before[stop_reason]
    )


def _changes(before: Any, after: Any, path: str) -> Iterator[str]:
    if isinstance(before, dict) and isinstance(after, dict):
        for key in sorted(before.keys() | after.keys()):
            yield from _changes(before.get(key), after.get(key), f"{path}.{key}".lstrip("."))
    elif before != after:
        is_digest = path.startswith(("data", "artifact")) and path != "artifact_id"
        yield f"{path} changed" + ("" if is_digest else f" from {before!r:.80} to {after!r:.80}")


def _without_versions(tree: dict[str, Any]) -> dict[str, Any]:
    def bare(policy: dict[str, Any]) -> dict[str, Any]:
        inner = {"inner": bare(policy["inner"])} if "inner" in policy else {}
        return {"name": policy["name"], "options": policy["options"], **inner}

    return {seat: bare(policy) for seat, policy in tree.items()}
