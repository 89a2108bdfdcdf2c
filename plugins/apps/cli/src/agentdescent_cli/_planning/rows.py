"""What is in the data that would mislead a run."""

from __future__ import annotations

from typing import Any

from agentdescent import Plan
from agentdescent_cli._config.data import Splits
from agentdescent_data import duplicates, near_duplicates

_PAIRS_KEPT = 5


def repeats(splits: Splits, plan: Plan) -> dict[str, Any]:
    """Inputs that are the same, and those that are nearly so on two sides of a split."""
    copies = duplicates([*splits.train, *splits.held_out, *splits.test])
    near = near_duplicates(plan.test, plan.train + plan.held_out)
    in_test = len(near)
    if not plan.pooled:
        near += near_duplicates(plan.held_out, plan.train)
    return {
        "duplicates": sum(len(tasks) - 1 for tasks in copies),
        "conflicts": [
            {"input": tasks[0].prompt, "answers": answers}
            for tasks in copies
            if len(answers := sorted({str(task.expected).strip() for task in tasks})) > 1
        ],
        "near_duplicates": {
            "test": in_test,
            "held_out": len(near) - in_test,
            "examples": [[task.prompt, other.prompt] for task, other in near[:_PAIRS_KEPT]],
        },
    }
