"""Which of a stored run's results a command takes, and what to say of the others."""

from __future__ import annotations

from pathlib import Path

from attrs import frozen

from agentdescent import Alternative, ConfigError, EvolutionResult, StoredRun


@frozen
class Chosen:
    """`number` counts finished results from 1, and is `None` for a best so far."""

    result: EvolutionResult
    number: int | None
    note: str | None


def choose_result(stored: StoredRun, run: Path, number: int | None = None) -> Chosen:
    """The result of that number, or else the one that the run stands at."""
    total = len(stored.results)
    if number is None:
        if not total or stored.status == "running":
            return Chosen(stored.result, None, None)
        number = total
    if not 1 <= number <= total:
        has = {0: "has not finished", 1: "has only result 1"}.get(total)
        raise ConfigError(
            f"there is no result {number}: the run in {run} {has or f'has results 1 to {total}'}"
        )
    return Chosen(stored.results[number - 1], number, _note(stored, number))


def choose_alternative(result: EvolutionResult, run: Path, name: str) -> Alternative:
    if name not in result.alternatives:
        stored = ", ".join(result.alternatives) or "none"
        raise ConfigError(f"there is no alternative {name!r}: the run in {run} has {stored}")
    return result.alternatives[name]


def _note(stored: StoredRun, number: int) -> str | None:
    which = f"this is finished result {number} of {len(stored.results)}"
    if stored.status == "finished":
        return which if number < len(stored.results) else None
    later = "stopped before it finished" if stored.status == "stopped" else "is in progress"
    return f"a later attempt {later}; {which}, and its bill leaves that attempt out"
