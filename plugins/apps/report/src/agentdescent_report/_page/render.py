"""Fills the templates."""

from __future__ import annotations

import base64
import hashlib
from collections.abc import Iterable
from datetime import timedelta
from functools import partial
from importlib.resources import files
from pathlib import Path

from jinja2 import BytecodeCache, Environment, PackageLoader, StrictUndefined
from jinja2.bccache import Bucket
from markupsafe import Markup

from agentdescent import Task
from agentdescent.traces import text_of
from agentdescent_report._advice.refusals import reasons, refusals
from agentdescent_report._advice.steps import steps_for
from agentdescent_report._page import content
from agentdescent_report._page.artifact import downloads
from agentdescent_report._page.changes import (
    alternative_diffs,
    other_evidence,
    result_diffs,
)
from agentdescent_report._page.chart import chart, score_changes, thinned
from agentdescent_report._page.evidence import Witnesses
from agentdescent_report._page.examples import examples_of, grouped
from agentdescent_report._page.interval import bars
from agentdescent_report._page.labels import Labels
from agentdescent_report._page.lineage import lineage
from agentdescent_report._page.room import MEGABYTES, Room
from agentdescent_report._records import Records
from agentdescent_report._text import counted, money, printable, quantity
from agentdescent_report._verdict import verdict


def render(records: Records, title: str, tasks: Iterable[Task], config: Path | None) -> str:
    result, run, number = records.result, records.run, records.number
    assert run is not None
    room, given = Room(), content.Given(tasks)
    headline, _, sentence = verdict(result).partition(": ")
    diffs, changes, examples = result_diffs(records), score_changes(result), examples_of(records)
    unfolded = alternative_diffs(records, "unfolded") if "unfolded" in result.alternatives else []
    points = thinned(changes)
    room.note(len(points), len(changes), "points of the chart, evenly spread")
    tests = {"": result.test} if result.test else {}
    script = files(__package__).joinpath("templates/script.js").read_text(encoding="utf-8")
    view = {
        "title": title,
        "run": run,
        "result": result,
        "number": number,
        "superseded": bool(number and (number < len(run.results) or run.status != "finished")),
        "unchanged": result.rendered == result.seed_rendered,
        "room": room,
        "megabytes": MEGABYTES,
        "headline": headline,
        "sentence": sentence,
        "next_steps": steps_for(records, config),
        "bars": bars(tests | {name: c.test for name, c in records.comparisons.items() if c.test}),
        "chart": points and chart(result, points),
        "diffs": diffs,
        "seed_state": records.seed_state,
        "unfolded": unfolded,
        "other_evidence": other_evidence(result, diffs + unfolded),
        "alternatives": [name for name in result.alternatives if name != "unfolded"],
        "alternative_diffs": partial(alternative_diffs, records),
        "witnesses": Witnesses(records, given),
        "downloads": downloads(records),
        "examples": examples,
        "groups": grouped(examples, records.solved_threshold),
        "solved": records.solved_threshold,
        "labels": Labels(examples, records.solved_threshold),
        "picture": partial(content.picture, room, given),
        "own_score": "Search" if result.pooled else "Held-out",
        "refusals": refusals(result),
        "reasons": reasons(result),
        "lineage": lineage(result),
        "script": Markup(script),
        "script_hash": base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    }
    environment = _environment(room)
    environment.globals |= view
    return environment.get_template("page.html").render()


class _Compiled(BytecodeCache):
    """Each page has its own environment, and compiling takes longer than a small page does."""

    def __init__(self) -> None:
        self._code: dict[str, bytes] = {}

    def load_bytecode(self, bucket: Bucket) -> None:
        bucket.bytecode_from_string(self._code.get(bucket.key, b""))

    def dump_bytecode(self, bucket: Bucket) -> None:
        self._code[bucket.key] = bucket.bytecode_to_string()


_COMPILED = _Compiled()


def _environment(room: Room) -> Environment:
    environment = Environment(
        loader=PackageLoader(__package__),
        bytecode_cache=_COMPILED,
        autoescape=True,
        finalize=lambda value: value if isinstance(value, Markup) else printable(value),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "clip": room.clip,
        "whole": lambda value: content.verbatim(room.clip(value)),
        "preview": _preview,
        "answer_text": content.answer_text,
        "columns": content.columns,
        "measures": content.measures,
        "steps": content.steps,
        "turns": content.turns,
        "money": money,
        "quantity": quantity,
        "counted": counted,
        "number": lambda number: f"{number:,}",
        "score": lambda score: "–" if score is None else f"{score:.3f}",
        "reward": lambda reward: f"{reward:.2g}" if not 0.995 <= reward < 1 else "0.99",
        "signed": lambda change: f"{change:+.3f}",
        "duration": lambda s: f"{s:.1f} s" if s < 60 else str(timedelta(seconds=round(s))),
    }
    return environment


def _preview(value: object, length: int) -> Markup:
    """The start of a text that the page also has whole."""
    line = " ".join(text_of(value)[: 4 * length].split())
    return content.verbatim(line if len(line) <= length else f"{line[:length]}…")
