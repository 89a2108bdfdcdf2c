"""Checks that a plugin keeps its seat's contract, and builders for your own tests.

```py
@parametrize_with_checks("acceptance", "my-gate", MyGate(margin=0.1))
def test_conformance(policy, check):
    check(policy)
```
"""

from agentdescent.testing._builders import (
    make_artifact,
    make_card,
    make_context,
    make_selection_context,
    make_verifier,
)
from agentdescent.testing._check import Check, ConformanceError
from agentdescent.testing._suite import check_policy, checks_for, parametrize_with_checks
from agentdescent.testing._world import make_tasks

__all__ = [
    "Check",
    "ConformanceError",
    "check_policy",
    "checks_for",
    "make_artifact",
    "make_card",
    "make_context",
    "make_selection_context",
    "make_tasks",
    "make_verifier",
    "parametrize_with_checks",
]
