"""Prints a plan, from the data that `plan --json` gives."""

from __future__ import annotations

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from agentdescent.chat import parts_of
from agentdescent_cli._planning.gain import CHURN
from agentdescent_cli._terminal.text import Row, clip, count, facts, heading, near, say
from agentdescent_report import money

_CONFLICTS_SHOWN = 5
_LONGEST_TURN, _LONGEST_CELL = 1500, 300


def print_plan(data: dict[str, Any], run_command: str, verbose: bool) -> None:
    """The texts come first, so that the summary is what stays on the screen."""
    _print_request(data["first_request"], verbose)
    if data["tried"]:
        _print_tried(data["tried"], verbose)
    say()
    facts(
        [
            *_data_rows(data),
            *(("Part", f"{name}: {_where(**at)}") for name, at in data.get("parts", {}).items()),
            *(("Left out", f"{name} ({what})") for name, what in data["left_out"].items()),
            *_method_rows(data["policies"], verbose),
            *_cost_rows(data),
            ("Smallest gain", _gain(data["smallest_gain"], data["splits"]["test"])),
            *(("Warning", warning) for warning in data["warnings"]),
            ("Next", run_command),
        ]
    )


def _print_request(request: dict[str, Any], whole: bool) -> None:
    if request["messages"] is None:
        say(f"The solver gets the artifact and an input, such as that of {request['task']}", "bold")
        say(_shortened(str(request["input"]), whole))
        return
    say(f"The request for {request['task']}, under the seed", "bold")
    if isinstance(model := request["model"], dict):
        say(", ".join(f"{k} = {v}" for k, v in model.items() if v is not None and v != {}))
    for turn in request["messages"]:
        say(f"[{turn['role']}]", "cyan")
        for part in parts_of(turn) if turn.get("content") else ():
            say(_shortened(part["text"], whole) if "text" in part else "(an image)")
        for call in turn.get("tool_calls") or ():
            say(_shortened(json.dumps(call["function"], ensure_ascii=False), whole))
    if request["tools"]:
        say("[tools]", "cyan")
        say(_shortened(json.dumps(request["tools"], ensure_ascii=False), whole))


def _print_tried(tried: dict[str, Any], whole: bool) -> None:
    for row in tried["rows"]:
        heading(f"{row['id']} scored {row['score']:.3g}")
        cells = {"Input": row["input"], "Expected": row["expected"], "Output": row["output"]}
        cells["Feedback"] = row["feedback"] or None
        facts(
            (name, _shortened(str(text), whole, _LONGEST_CELL))
            for name, text in cells.items()
            if text is not None
        )
    if tried["edit"]:
        heading("The reflector's reply to these rows, which is not kept")
        say(_shortened(tried["edit"], whole))


def _shortened(text: str, whole: bool, longest: int = _LONGEST_TURN) -> str:
    """Its two ends, since a template's question and a reply's answer come last."""
    if whole or len(text) <= longest + 100:
        return text
    gap = f" [... {len(text) - longest:,} more characters; --verbose shows them ...] "
    return text[: longest // 2] + gap + text[-longest // 2 :]


def _data_rows(data: dict[str, Any]) -> Iterator[Row]:
    splits, conflicts, alike = data["splits"], data["conflicts"], data["near_duplicates"]
    if data["pooled"]:
        searched = f"{splits['train'] + splits['held_out']:,} pooled for the search"
    else:
        searched = f"{splits['train']:,} train, {splits['held_out']:,} held out"
    yield "Rows", f"{searched}, {splits['test']:,} test"
    yield "Duplicates", f"{data['duplicates']:,}"
    sides = {"test": alike["test"], "held-out": alike["held_out"]}
    if found := " and ".join(count(n, f"{side} row") for side, n in sides.items() if n):
        yield "Near-duplicates", f"{found} nearly like a row that the search learns from"
        yield "", "{!r} and {!r}".format(*(clip(text, 60) for text in alike["examples"][0]))
        yield "", 'they inflate the gain; group = "COLUMN" under [data] keeps related rows together'
    else:
        yield "Near-duplicates", "none across the splits"
    yield "Conflicts", f"{count(len(conflicts), 'input')} with more than one answer"
    for conflict in conflicts[:_CONFLICTS_SHOWN]:
        yield "", f"{clip(conflict['input'], 60)!r}: {clip(' | '.join(conflict['answers']))}"


def _where(file: str | None, pointer: str | None, text: str | None) -> str:
    if file is None:
        return "in the config"
    within = f"{clip(text, 40)!r} in " if text else f"{pointer} in " if pointer else ""
    return within + near(Path(file))


def _method_rows(policies: dict[str, Any], verbose: bool) -> list[Row]:
    if verbose:
        return [(seat.capitalize(), _policy(tree)) for seat, tree in policies.items()]
    optimizer, strategy = (policies[seat]["name"] for seat in ("aggregator", "strategy"))
    return [("Optimizer", f"{optimizer}, with the strategy {strategy}")]


def _policy(tree: dict[str, Any]) -> str:
    options = ", ".join(f"{key} = {clip(value, 40)}" for key, value in tree["options"].items())
    own = tree["name"] + (f" ({options})" if options else "")
    return f"{own}, around {_policy(tree['inner'])}" if "inner" in tree else own


def _cost_rows(data: dict[str, Any]) -> Iterator[Row]:
    cost, tried, stored = data["cost"], data["tried"], data["stored"]
    budgets = ", ".join(f"{name} = {value:,}" for name, value in data["budgets"].items())
    yield "Budget", f"{budgets or 'none'} (the least that works is {data['least_calls']:,} calls)"
    if tried:
        scored = f"{count(len(tried['rows']), 'row')} scored {tried['score']:.3f} on average"
        yield "Tried", f"{scored}, for {tried['text']}"
    yield "Cost", cost["text"]
    for assumption in cost["assumptions"]:
        yield "", f"if {assumption}"
    if cost["assumptions"] and not tried:
        yield "", "--try 5 pays for five rows and, with prices, one edit, and narrows this"
    if reused := data["reused"]:
        taken = (
            f"{count(reused['rollouts'], 'answer')} and {count(reused['proposals'], 'proposal')}"
        )
        rescored = f"; {reused['rescored']:,} need a new score" * bool(reused["rescored"])
        yield "Reused", f"{taken} from {near(Path(reused['run']))}{rescored}"
    if stored:
        spent = f"{count(stored['calls'], 'call')} (cost {money(stored['cost'])})"
        if stored["status"] == "finished":
            yield (
                "Stored run",
                f"finished after {spent}; run pays for more only if a limit is raised",
            )
        else:
            yield "Stored run", f"stopped after {spent}, which the cost includes; run resumes it"


def _gain(gain: float | None, rows: int) -> str:
    if not gain:
        return "none can be shown on so few test rows"
    return (
        f"{gain:+.3f} can be shown, which is {round(gain * rows):,} more of the {rows:,} test rows "
        f"right, if {2 * CHURN:.0%} of answers also change by chance"
    )
