"""A user's type checker sees the keywords of the entry points."""

import re

from mypy import api

PROGRAM = """\
from agentdescent import DefaultAcceptance, Task, evaluate, evolve, plan

tasks = [Task("1", "one")]
evolve(tasks, max, run=max, max_calls=10).rendered.upper()
plan(tasks=tasks, reward=max, run=max, max_calls=10).least_calls + 1
evolve(tasks, max, run=max, max_call=10)
plan(tasks, max, run=max, max_call=10)
evaluate(tasks, max, run=max, rounds=3)
evolve(tasks, max, run=max, max_calls="ten")
"""


def test_a_misspelt_or_mistyped_keyword_fails_mypy(tmp_path):
    report, _, _ = api.run(["--cache-dir", str(tmp_path), "-c", PROGRAM])
    errors = re.findall(r"<string>:(\d+): error: .*\[([\w-]+)\]", report)
    assert errors == [("6", "call-arg"), ("7", "call-arg"), ("8", "call-arg"), ("9", "arg-type")]
    assert 'did you mean "max_calls"' in report
