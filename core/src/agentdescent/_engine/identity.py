"""What a resumed run must share with the stored one, and what it may change."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from attrs import asdict

from agentdescent._abilities.strategies import packed
from agentdescent._contracts.encoding import content_digest, plain
from agentdescent._contracts.errors import ConfigError
from agentdescent._contracts.results import EvolutionResult
from agentdescent._engine.setup import ENGINE_CONFIG, Setup
from agentdescent._engine.splits import Splits
from agentdescent._engine.tasks import TaskIndex, digest_of
from agentdescent._plugins.describe import arguments_of, defaults_of, describe, identity_of
from agentdescent._store import format1

_BUDGETS = ("max_calls", "max_tokens", "max_cost", "max_seconds")
LIMITS = (*_BUDGETS, "rounds", "max_rollouts", "target_reward", "patience")
_SEARCH_OPTIONS = (
    *("artifact_id", "blast_radius", "seed", "asynchronous", "n_workers", "proposal_batch"),
    *("self_verify", "solved_threshold", "cheap_eval_tasks", "oracle_budget", "samples"),
)
_NOT_IN_FORMAT_1 = ("arguments", "base_url")


class RunIdentity:
    """The identity describes the whole run, and `unset` lists the paths in it that are defaults.

    Only what the user set is compared, so a release may add a setting or change a default.
    """

    def __init__(self, setup: Setup, tasks: TaskIndex) -> None:
        settings, seed, splits = setup.settings, setup.seed, setup.splits.by_name()
        self._setup, self._tasks = setup, tasks
        self._callables = {
            "solver": setup.solver.run,
            "scorer": setup.solver.reward,
            "proposer": setup.propose or settings.propose_batch,
            "reflector": settings.reflector,
        }
        self.limits = plain({name: getattr(settings, name) for name in LIMITS})
        self.record = {
            "identity": plain(self._identity()),
            "unset": sorted(self._unset()),
            "filling": [
                f"arguments.{role}.{name}"
                for role, function in self._callables.items()
                for name, value in arguments_of(function).items()
                if value in ([], {})
            ],
            "limits": self.limits,
            "sizes": {name: len(tasks) for name, tasks in splits.items()},
            "split": _origin(setup.splits),
            "metadata": plain(settings.metadata or {}),
            "policies": setup.description,
            "seed_state": packed(seed.strategy, seed.state),
            "seed_rendered": str(seed.render()),
        }

    def check_same(
        self, stored: dict[str, Any], stored_format: int, where: object, searched: bool
    ) -> None:
        """The constraints may change until the run has `searched` under them."""
        before, after = dict(_leaves(stored["identity"])), dict(_leaves(self.record["identity"]))
        unset_now, unset_before = self.record["unset"], stored.get("unset", ())
        if stored_format == 1:
            after = self._as_in_format_1(after, before)
            unset_before = [path for path in before if format1.is_default(path, before[path])]
        # A list or dict that was empty at first, such as a cache, is one that the run fills.
        filling = self.record["filling"] = stored.get("filling", self.record["filling"])
        changes = []
        for path in sorted(before.keys() | after.keys()):
            old, new = before.get(path), after.get(path)
            by_default = (old is None or _within(path, unset_before)) and (
                new is None or _within(path, unset_now)
            )
            may_change = _within(path, filling) or (not searched and _within(path, ["constraints"]))
            if old != new and not by_default and not may_change:
                changes.append(_change(path, old, new))
        if change := _pooling_change(stored.get("split"), self.record["split"]):
            changes.insert(0, change)
        if changes:
            raise ConfigError(
                f"{where} holds a run with other settings: {'; '.join(changes[:6])}. "
                f"{self._advice(changes, stored_format)}"
            )

    def renamed_tasks(self) -> dict[str, str]:
        """Format 1's digests of the tasks that now have other ones, unless two tasks shared it."""
        renamed: dict[str, set[str]] = {}
        for digest, task in self._tasks.by_digest.items():
            renamed.setdefault(digest_of(task), set()).add(digest)
        return {old: new.pop() for old, new in renamed.items() if len(new) == 1 and old not in new}

    def _advice(self, changes: list[str], stored_format: int) -> str:
        holds_objects = any(
            digest != digest_of(task) for digest, task in self._tasks.by_digest.items()
        )
        if not (holds_objects and any(change.startswith("data.") for change in changes)):
            return "Restore them, or use a new run directory"
        if stored_format == 1:
            return (
                "The release that stored it may have dropped tasks whose objects print alike as "
                "duplicates. open_run() still reads it; to search again, use a new run directory"
            )
        return (
            "Restore them, or use a new run directory. An object in a task counts by its content, "
            "unless it has an `identity` attribute"
        )

    def _identity(self) -> dict[str, Any]:
        setup, settings = self._setup, self._setup.settings
        config = asdict(setup.config, recurse=False)
        region = config["trust_region_policy"]
        arguments = {role: arguments_of(function) for role, function in self._callables.items()}
        bounds: dict[str, dict[str, float | str]] = {}
        for constraint in setup.constraints:
            bounds.setdefault(constraint.metric, {})[constraint.side] = constraint.bound
        return {
            "data": {
                name: content_digest([*map(self._tasks.digest, tasks)])
                for name, tasks in setup.splits.by_name().items()
            },
            "artifact": setup.seed.fingerprint,
            **{role: identity_of(function) for role, function in self._callables.items()},
            "arguments": {role: given for role, given in arguments.items() if given},
            "policies": {seat: _bare(policy) for seat, policy in setup.description.items()},
            "agg_config": config | {"trust_region_policy": region and describe(region)["options"]},
            **{name: getattr(settings, name) for name in _SEARCH_OPTIONS},
            **({"constraints": bounds} if bounds else {}),
        }

    def _unset(self) -> Iterator[str]:
        setup, settings = self._setup, self._setup.settings
        yield from (name for name in _SEARCH_OPTIONS if not settings.changed(name))
        for name, default in asdict(ENGINE_CONFIG, recurse=False).items():
            if getattr(setup.config, name) == default:
                yield f"agg_config.{name}"
        chosen = setup.policies.chosen | {"strategy": settings.strategy}
        for seat in setup.description:
            if chosen.get(seat) is None:
                yield f"policies.{seat}"
            else:
                yield from (f"policies.{seat}.options.{n}" for n in defaults_of(chosen[seat]))
        for role, function in self._callables.items():
            yield from (f"{role}.{name}" for name in defaults_of(function))

    def _as_in_format_1(self, leaves: dict[str, Any], stored: Mapping[str, Any]) -> dict[str, Any]:
        kept = {
            path: value
            for path, value in leaves.items()
            if path in stored or not any(part in _NOT_IN_FORMAT_1 for part in path.split("."))
        }
        for name, tasks in self._setup.splits.by_name().items():
            kept[f"data.{name}"] = content_digest([digest_of(t) for t in tasks])
        return kept


def lifts(before: Mapping[str, Any], after: Mapping[str, Any], result: EvolutionResult) -> bool:
    """Whether the limit that ended a stored search has been raised or removed."""
    if (limit := result.stop_reason) not in LIMITS:
        return False
    if before[limit] is None:  # it was a default, which any new limit replaces
        return before != after
    return _raised(before[limit], after[limit])


def has_more_budget(before: Mapping[str, Any], after: Mapping[str, Any]) -> bool:
    return any(before[name] and _raised(before[name], after[name]) for name in _BUDGETS)


def _raised(before: float, after: float | None) -> bool:
    return after is None or after > before


def _origin(splits: Splits) -> str:
    return "pooled" if splits.pooled else "given" if splits.given else "default"


def _pooling_change(before: str | None, after: str) -> str | None:
    """A split that nobody is known to have chosen may become a pool. Release 0.1.0 did not say."""
    if before == "given" and after == "pooled":
        return "it was given held_out, held_out_frac or a gate, and would now pool its tasks"
    if before == "pooled" and after != "pooled":
        return "it pooled its tasks, and would now hold out some that it has learnt from"
    return None


def _leaves(tree: Mapping[str, Any], path: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in tree.items():
        if isinstance(value, dict):
            yield from _leaves(value, f"{path}{key}.")
        else:
            yield f"{path}{key}", value


def _within(path: str, paths: Any) -> bool:
    return any(path == other or path.startswith(f"{other}.") for other in paths)


def _change(path: str, old: Any, new: Any) -> str:
    if path.startswith("arguments."):
        _, role, name = path.split(".", 2)
        path = f"the {role}'s argument {name}"
    elif path == "artifact" or path.startswith("data."):
        return f"{path} changed"
    return f"{path} changed from {old!r:.80} to {new!r:.80}"


def _bare(policy: dict[str, Any]) -> dict[str, Any]:
    """A policy without its distribution and version, so that an upgrade changes nothing."""
    inner = {"inner": _bare(policy["inner"])} if "inner" in policy else {}
    return {"name": policy["name"], "options": policy["options"], **inner}
