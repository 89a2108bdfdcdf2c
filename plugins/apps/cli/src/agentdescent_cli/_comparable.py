"""Whether two stored runs' test scores can be set side by side."""

from __future__ import annotations

from typing import Any

from agentdescent import StoredRun

_NOT_IN_FORMAT_1 = ("arguments", "base_url")


def same_test_rows(one: StoredRun, other: StoredRun) -> bool:
    if one.identity["data"]["test"] == other.identity["data"]["test"]:
        return True
    if _is_old(one) == _is_old(other) or one.sizes["test"] != other.sizes["test"]:
        return False
    # Format 1 digests a task that holds an object in another way, so the rows must decide.
    ours, theirs = _rows(one), _rows(other)
    alike = all(ours[name] == theirs[name] for name in ours.keys() & theirs.keys())
    return alike and len(ours | theirs) <= one.sizes["test"]


def same_scorer(one: StoredRun, other: StoredRun) -> bool:
    ours, theirs = _scorer(one), _scorer(other)
    if _is_old(one) != _is_old(other):
        return bool(_as_in_format_1(ours) == _as_in_format_1(theirs))
    return ours == theirs


def _is_old(run: StoredRun) -> bool:
    return run.format_version == 1


def _rows(run: StoredRun) -> dict[str, Any]:
    tasks = (case.final.task for case in run.results[-1].test_cases)
    return {task.id: (task.prompt, task.expected, task.meta) for task in tasks}


def _scorer(run: StoredRun) -> dict[str, Any]:
    arguments = run.identity.get("arguments", {}).get("scorer")
    return {"scorer": run.identity["scorer"], "arguments": arguments}


def _as_in_format_1(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    return {k: _as_in_format_1(v) for k, v in value.items() if k not in _NOT_IN_FORMAT_1}
