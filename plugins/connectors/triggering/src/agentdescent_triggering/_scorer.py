"""Scores a choice against a case's `should_trigger`."""

from __future__ import annotations

from typing import Any

from agentdescent import ConfigError, Score, Task, Unmeasured

TRIGGERED, NOT_TRIGGERED = "triggered", "not triggered"

_TRUTHS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
_MISSED = "The skill should have been chosen for this request, and was not."
_FALSE_TRIGGER = "The skill was chosen, though this request is not for it."


class TriggerScorer:
    """Gives 1 if the skill was chosen exactly when the task's `expected` is true.

    A task that should trigger has the metric `missed`, and any other has `false_trigger`. An output
    is `triggered` or `not triggered`, or true or false. Any other is unmeasured.
    """

    def check(self, task: Task) -> None:
        _should_trigger(task)

    def __call__(self, task: Task, output: Any) -> Score:
        wanted = _should_trigger(task)
        said = str(output).partition(":")[0].strip().lower()
        triggered = (_TRUTHS | {TRIGGERED: True, NOT_TRIGGERED: False}).get(said)
        if triggered is None:
            raise Unmeasured(f"{str(output)[:200]!r} does not say whether the skill was chosen")
        is_wrong = triggered != wanted
        metric, fault = ("missed", _MISSED) if wanted else ("false_trigger", _FALSE_TRIGGER)
        return Score(float(not is_wrong), fault if is_wrong else "", {metric: float(is_wrong)})


def _should_trigger(task: Task) -> bool:
    if (wanted := _TRUTHS.get(str(task.expected).strip().lower())) is None:
        raise ConfigError(
            f"task {task.id!r} must expect true or false, for whether the skill should trigger, "
            f"not {task.expected!r}"
        )
    return wanted
