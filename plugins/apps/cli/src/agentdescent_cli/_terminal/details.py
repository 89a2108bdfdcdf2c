"""The long parts of a result, as `show` prints them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, TypeVar

from agentdescent import EditEvidence, EvolutionResult
from agentdescent_cli._terminal.text import clip, heading, paragraph, say, table

T = TypeVar("T")

SHOWN = 25
_COLOURS = {"+": "green", "-": "red", "@": "cyan"}


def print_diff(lines: list[str]) -> None:
    if lines:
        heading("Diff from the seed")
    for line in lines:
        say(line, _COLOURS.get(line[:1], ""))


def print_evidence(result: EvolutionResult, everything: bool, of_folded: bool = False) -> None:
    """The edits kept and dropped, with the best last. `of_folded` says that a fold hid them."""
    ranked = sorted(result.explanation, key=lambda edit: (edit.effect or 0, len(edit.fixed)))
    kept = [edit for edit in ranked if edit.kept]
    title = "Edits kept, in the unfolded text" if of_folded else "Edits kept"
    if shown := _last(kept, title, everything):
        if of_folded:
            paragraph("The result rewrites these as one text. Its own lines have no estimates.")
        _print_edits(result, shown)
    if shown := _last([edit for edit in ranked if not edit.kept], "Edits dropped", everything):
        _print_edits(result, shown)


def print_flagged(rows: list[dict[str, Any]], everything: bool) -> None:
    if shown := _last(rows, "Rows whose label the reflector doubts", everything):
        known = any(row["input"] is not None for row in shown)
        keys = ("id", "input", "label", "reason") if known else ("id", "reason")
        cells = ([clip("" if row[key] is None else row[key], 300) for key in keys] for row in shown)
        table([key.capitalize() for key in keys], cells)


def print_decisions(result: EvolutionResult, everything: bool) -> None:
    if decisions := _last(result.decisions, "Decisions", everything):
        rows = ((f"{d.calls:,}", d.category, clip(d.reason, 300)) for d in decisions)
        table(["Calls", "Outcome", "Reason"], rows)


def _print_edits(result: EvolutionResult, edits: Sequence[EditEvidence]) -> None:
    """A column that the optimizer did not fill is left out."""
    strategy = result.policies.get("strategy", {}).get("name")
    has_parts, has_files = strategy == "parts", strategy == "folder"
    # The first version has the seed under the search's own keys, which may be finer.
    seed = result.seed_state | (result.ledger_log[-1].ops if result.ledger_log else {})
    columns: dict[str, list[Any]] = {
        "Part": [e.key.partition("/")[0] * has_parts for e in edits],
        "File": [e.key.partition("//")[0] * has_files for e in edits],
        "Effect": ["" if e.effect is None else f"{e.effect:+.3f}" for e in edits],
        "95% interval": [" to ".join(f"{end:+.3f}" for end in e.interval or ()) for e in edits],
        "Fixed": [len(e.fixed) for e in edits],
        "Broke": [len(e.broke) for e in edits],
        "Evidence": [e.reason.partition(":")[0] for e in edits],
        "Edit": [clip(e.value or f"(deleted) {seed.get(e.key, '')}") for e in edits],
    }
    filled = {title: cells for title, cells in columns.items() if any(cells)}
    table(list(filled), zip(*filled.values(), strict=True))


def _last(rows: Sequence[T], title: str, everything: bool) -> Sequence[T]:
    """The rows to print, under a heading that says what is left out."""
    shown = rows if everything else rows[-SHOWN:]
    if rows:
        part = f" ({len(shown)} of {len(rows):,}; --all shows the rest)"
        heading(title + part * (len(shown) < len(rows)))
    return shown
