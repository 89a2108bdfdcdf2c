"""The versions from the seed to the result."""

from __future__ import annotations

from attrs import frozen

from agentdescent import EvolutionResult


@frozen
class Step:
    """One commit. Each of `edits` is `added`, `changed` or `removed`, with the text concerned.

    `score` is the search's own, and is known for the version with which a round ended.
    """

    version: int
    message: str
    calls: int | None
    score: float | None
    edits: list[tuple[str, str]]


def lineage(result: EvolutionResult) -> list[Step]:
    """Every commit, newest first."""
    decisions = {d.version: d for d in result.decisions if d.version is not None}
    scores = _scores(result)
    state: dict[str, str | None] = {}
    steps: list[Step] = []
    for entry in reversed(result.ledger_log):
        edits = [_edit(state.get(key), value) for key, value in entry.ops.items()]
        state |= entry.ops
        decision = decisions.get(entry.version)
        calls = decision.calls if decision else None
        steps.append(Step(entry.version, entry.message, calls, scores.get(entry.version), edits))
    return steps[::-1]


def _edit(old: str | None, new: str | None) -> tuple[str, str]:
    if new is None:
        return "removed", old or ""
    return "added" if old is None else "changed", new


def _scores(result: EvolutionResult) -> dict[int, float | None]:
    last_of_round = {d.round: d.version for d in result.decisions if d.version is not None}
    scores: dict[int, float | None] = {
        last_of_round[row.round]: row.held_out_reward
        for row in result.history
        if row.round in last_of_round
    }
    if log := result.ledger_log:
        scores |= {log[0].version: result.final_reward, log[-1].version: result.seed_reward}
    return scores
