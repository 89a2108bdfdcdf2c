"""The traces that the page shows."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from agentdescent import EvolutionResult, Rollout, StoredRun, read_evidence
from agentdescent.traces import is_error, shorten, text_of

_LONGEST = 4000
"""In characters, for one rollout."""
_LONGEST_ROLE = 20


class Step(NamedTuple):
    label: str
    text: str
    is_error: bool


def steps(trace: Sequence[Any]) -> list[Step]:
    return [Step(*_labelled(step), is_error(step)) for step in shorten(trace, _LONGEST)]


def other_traced(run: StoredRun, result: EvolutionResult, run_dir: Path) -> list[Rollout]:
    """The result's traced rollouts that are not among the examples, the lowest score first."""
    if result.test_cases:
        found = [case.final for case in result.test_cases if case.final_reward == case.seed_reward]
    else:
        found = _of_the_search(result, run_dir) if run.format_version > 1 else []
    return sorted((rollout for rollout in found if rollout.trace), key=lambda r: r.reward)


def _of_the_search(result: EvolutionResult, run_dir: Path) -> list[Rollout]:
    evidence = read_evidence(run_dir)
    traced = [rollout for rollout in evidence.rollouts if rollout.trace and not rollout.sample]
    for artifact in dict.fromkeys(rollout.artifact for rollout in reversed(traced)):
        if evidence.artifacts[artifact].state == result.state:
            return [rollout for rollout in traced if rollout.artifact == artifact]
    return []


def _labelled(step: Any) -> tuple[str, str]:
    """A message or an error reads better as text than as JSON. Nothing in a step is left out."""
    if isinstance(step, Mapping):
        role = step.get("role")
        if step.keys() == {"role", "text"} and isinstance(role, str) and len(role) <= _LONGEST_ROLE:
            return role, text_of(step["text"])
        if step.keys() == {"error"}:
            return "error", text_of(step["error"])
    return "", text_of(step)
