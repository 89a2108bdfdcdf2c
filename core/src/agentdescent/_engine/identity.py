"""What a resumed run must share with the stored one, and what it may change."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from attrs import asdict

from agentdescent._abilities.lookup import supports
from agentdescent._abilities.strategies import WrapsSolver, packed
from agentdescent._contracts.artifact import Artifact
from agentdescent._contracts.encoding import content_digest, plain
from agentdescent._contracts.errors import ConfigError
from agentdescent._contracts.results import EvolutionResult
from agentdescent._engine.settings import Settings
from agentdescent._engine.setup import ENGINE_CONFIG, Setup
from agentdescent._engine.sources import as_first_stored, source_digests
from agentdescent._engine.splits import Splits
from agentdescent._engine.tasks import TaskIndex, digest_of
from agentdescent._plugins.describe import (
    arguments_of,
    defaults_of,
    describe,
    identity_of,
    qualified_name,
)
from agentdescent._store import format1

_BUDGETS = ("max_calls", "max_tokens", "max_cost", "max_seconds")
LIMITS = (*_BUDGETS, "rounds", "max_rollouts", "target_reward", "patience")
_SEARCH_OPTIONS = (
    *("artifact_id", "blast_radius", "seed", "asynchronous", "n_workers", "proposal_batch"),
    *("self_verify", "solved_threshold", "cheap_eval_tasks", "oracle_budget", "samples"),
)
_SCORING = ("solver", "scorer")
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
        callables = callables_record(self._callables, seed, settings)
        self.record: dict[str, Any] = {
            **callables,
            "identity": plain(self._identity() | callables["identity"]),
            "unset": sorted([*self._unset(), *callables["unset"]]),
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
        record = self.record
        record["filling"] = stored.get("filling", record["filling"])
        for role, digests in stored.get("sources", {}).items():
            record["sources"][role] = as_first_stored(digests, record["sources"][role])
        if stored_format == 1:
            named = self._setup.splits.by_name().items()
            data = {name: content_digest([*map(digest_of, tasks)]) for name, tasks in named}
            record = record | {"identity": record["identity"] | {"data": data}}
        changes = [
            change
            for path, change in _changes(stored, stored_format, record).items()
            if searched or not _within(path, ["constraints"])
        ]
        if change := _pooling_change(stored.get("split"), self.record["split"]):
            changes.insert(0, change)
        if changes:
            raise ConfigError(
                f"{where} holds a run with other settings: {'; '.join(changes[:6])}. "
                f"{self._advice(changes, stored_format, where)}"
            )

    def renamed_tasks(self) -> dict[str, str]:
        """Format 1's digests of the tasks that now have other ones, unless two tasks shared it."""
        renamed: dict[str, set[str]] = {}
        for digest, task in self._tasks.by_digest.items():
            renamed.setdefault(digest_of(task), set()).add(digest)
        return {old: new.pop() for old, new in renamed.items() if len(new) == 1 and old not in new}

    def _advice(self, changes: list[str], stored_format: int, where: object) -> str:
        holds_objects = any(
            digest != digest_of(task) for digest, task in self._tasks.by_digest.items()
        )
        if not (holds_objects and any(change.startswith("data.") for change in changes)):
            return (
                f"Restore them, or use a new run directory: --from {where} (reuse= in Python) "
                "starts one from all that this run has paid for"
            )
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
        bounds: dict[str, dict[str, float | str]] = {}
        for constraint in setup.constraints:
            bounds.setdefault(constraint.metric, {})[constraint.side] = constraint.bound
        return {
            "data": {
                name: content_digest([*map(self._tasks.digest, tasks)])
                for name, tasks in setup.splits.by_name().items()
            },
            "artifact": setup.seed.fingerprint,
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


def callables_record(
    callables: Mapping[str, Any], seed: Artifact, settings: Settings
) -> dict[str, Any]:
    """The parts of a run's record that say who solves, scores and proposes, by role.

    `sources` and `messages` are no part of the identity. They tell a later run what it can reuse.
    """
    arguments = {role: arguments_of(function) for role, function in callables.items()}
    identity = {role: identity_of(function) for role, function in callables.items()}
    solver = source_digests(given := settings.run or settings.agent.solve)
    if supports(seed.strategy, WrapsSolver):  # its wrapper may know the solver by its name alone
        solver["wrapped"] = content_digest(arguments_of(given))
    return {
        "identity": plain(identity | {"arguments": {r: a for r, a in arguments.items() if a}}),
        "unset": [f"{role}.{n}" for role, each in callables.items() for n in defaults_of(each)],
        # A list or dict that was empty at first, such as a cache, is one that the run fills.
        "filling": [
            f"arguments.{role}.{name}"
            for role, own in arguments.items()
            for name, value in own.items()
            if value in ([], {})
        ],
        "sources": {"solver": solver, "scorer": source_digests(callables["scorer"])},
        "messages": qualified_name(type(seed.render()).messages),
    }


def changed_callables(
    stored: Mapping[str, Any], stored_format: int, record: Mapping[str, Any]
) -> dict[str, str]:
    """For the solver and the scorer, one way in which it differs from a stored run's, if any."""
    return {
        role: change
        for path, change in reversed(_changes(stored, stored_format, record).items())
        for role in _SCORING
        if _within(path, [role, f"arguments.{role}"])
    }


def _changes(
    stored: Mapping[str, Any], stored_format: int, record: Mapping[str, Any]
) -> dict[str, str]:
    """What the user has changed, by its path in the identity."""
    before, after = dict(_leaves(stored["identity"])), dict(_leaves(record["identity"]))
    unset_now, unset_before = record["unset"], stored.get("unset", ())
    if stored_format == 1:
        after = {
            path: value
            for path, value in after.items()
            if path in before or not any(part in _NOT_IN_FORMAT_1 for part in path.split("."))
        }
        unset_before = [path for path in before if format1.is_default(path, before[path])]
    changes = {}
    for path in sorted(before.keys() | after.keys()):
        old, new = before.get(path), after.get(path)
        by_default = (old is None or _within(path, unset_before)) and (
            new is None or _within(path, unset_now)
        )
        if old != new and not by_default and not _within(path, stored.get("filling", ())):
            changes[path] = _change(path, old, new)
    return changes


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
