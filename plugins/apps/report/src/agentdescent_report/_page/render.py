"""Fills the templates."""

from __future__ import annotations

from collections.abc import Iterable
from datetime import timedelta
from functools import partial
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from agentdescent import EvolutionResult, StoredRun, Task, TestCase
from agentdescent_report._advice.refusals import reasons, refusals
from agentdescent_report._advice.steps import advice
from agentdescent_report._page.changes import (
    LINE_CHARS,
    alternative_lines,
    other_evidence,
    result_lines,
)
from agentdescent_report._page.chart import chart, score_changes, thinned
from agentdescent_report._page.lineage import lineage
from agentdescent_report._page.room import Room
from agentdescent_report._page.traces import other_traced, steps
from agentdescent_report._text import money, printable, quantity
from agentdescent_report._verdict import verdict


def render(
    run: StoredRun, run_dir: Path, title: str, number: int | None, tasks: Iterable[Task]
) -> str:
    """`number` is that of a finished result, or `None` for the best so far."""
    result, room = run.results[number - 1] if number else run.result, Room()
    headline, _, sentence = verdict(result).partition(": ")
    lines, changes = result_lines(result), score_changes(result)
    unfolded = alternative_lines(result, "unfolded") if "unfolded" in result.alternatives else []
    points = thinned(changes)
    room.note(len(points), len(changes), "points of the chart, evenly spread")
    view = {
        "title": title,
        "run": run,
        "result": result,
        "number": number,
        "superseded": bool(number and (number < len(run.results) or run.status != "finished")),
        "room": room,
        "headline": headline,
        "sentence": sentence,
        "advice": advice(result),
        "chart": points and chart(result, points),
        "lines": lines,
        "line_chars": LINE_CHARS,
        "unfolded": unfolded,
        "other_evidence": other_evidence(result, lines + unfolded),
        "alternatives": [name for name in result.alternatives if name != "unfolded"],
        "alternative_lines": partial(alternative_lines, result),
        "flagged_tasks": {task.id: task for task in tasks if task.id in result.flagged},
        "own_score": "Search" if result.pooled else "Held-out",
        "refusals": refusals(result),
        "reasons": reasons(result),
        "lineage": lineage(result),
        "traced": other_traced(run, result, run_dir),
        **_examples(result),
    }
    return _environment(room).get_template("page.html", globals=view).render()


def _examples(result: EvolutionResult) -> dict[str, Any]:
    """The test tasks whose score moved, with the largest moves first."""
    cases = sorted(result.test_cases, key=lambda case: -abs(case.final_reward - case.seed_reward))
    return {
        "fixed": [case for case in cases if case.final_reward > case.seed_reward],
        "broken": [case for case in cases if case.final_reward < case.seed_reward],
    }


def _telling(case: TestCase) -> TestCase:
    """The sample that moved furthest in the way that the task did."""
    way = case.final_reward - case.seed_reward
    return max((case, *case.repeats), key=lambda one: way * (one.final.reward - one.seed.reward))


def _environment(room: Room) -> Environment:
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        finalize=lambda value: value if isinstance(value, Markup) else printable(value),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "clip": room.clip,
        "money": money,
        "quantity": quantity,
        "steps": steps,
        "telling": _telling,
        "number": lambda number: f"{number:,}",
        "counted": lambda number, noun: f"{number:,} {noun}{'' if number == 1 else 's'}",
        "score": lambda score: "–" if score is None else f"{score:.3f}",
        "signed": lambda change: f"{change:+.3f}",
        "duration": lambda s: f"{s:.1f} s" if s < 60 else str(timedelta(seconds=round(s))),
    }
    return environment
