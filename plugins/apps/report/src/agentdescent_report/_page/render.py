"""Fills the templates."""

from __future__ import annotations

from datetime import timedelta
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from agentdescent import EvolutionResult, StoredRun
from agentdescent_report._page.changes import LINE_CHARS, diff_lines, other_evidence
from agentdescent_report._page.chart import chart, score_changes, thinned
from agentdescent_report._page.lineage import lineage
from agentdescent_report._page.room import Room
from agentdescent_report._refusals import advice, reasons, refusals
from agentdescent_report._text import money, printable
from agentdescent_report._verdict import verdict


def render(run: StoredRun, title: str, number: int | None) -> str:
    """`number` is that of a finished result, or `None` for the best so far."""
    result, room = run.results[number - 1] if number else run.result, Room()
    headline, _, sentence = verdict(result).partition(": ")
    lines, changes = diff_lines(result), score_changes(result)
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
        "other_evidence": other_evidence(result, lines),
        "refusals": refusals(result),
        "reasons": reasons(result),
        "lineage": lineage(result),
        **_examples(result),
    }
    return _environment(room).get_template("page.html", globals=view).render()


def _examples(result: EvolutionResult) -> dict[str, Any]:
    """The test tasks whose score moved, with the largest moves first."""
    cases = sorted(result.test_cases, key=lambda case: -abs(case.final.reward - case.seed.reward))
    return {
        "fixed": [case for case in cases if case.final.reward > case.seed.reward],
        "broken": [case for case in cases if case.final.reward < case.seed.reward],
    }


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
        "number": lambda number: f"{number:,}",
        "counted": lambda number, noun: f"{number:,} {noun}{'' if number == 1 else 's'}",
        "score": lambda score: "–" if score is None else f"{score:.3f}",
        "signed": lambda change: f"{change:+.3f}",
        "duration": lambda s: f"{s:.1f} s" if s < 60 else str(timedelta(seconds=round(s))),
    }
    return environment
