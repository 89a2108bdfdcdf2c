"""Advice for a search that found too little."""

from __future__ import annotations

from collections.abc import Iterator

from agentdescent import EvolutionResult
from agentdescent_report._advice.refusals import NO_EFFECT, NO_GAIN, reasons, refusals, remedy
from agentdescent_report._advice.step import Commands, NextStep
from agentdescent_report._records import Records
from agentdescent_report._text import counted, quoted

_BUDGETS = {"max_calls", "max_cost", "max_tokens", "max_seconds", "max_rollouts", "rounds"}
_EXHAUSTED = "the reflector gave nothing new"
_FEW_ROWS = 30
_FEW_EDITS = 5
_LATE = 2 / 3


def solved_already(records: Records, commands: Commands) -> Iterator[NextStep]:
    result = records.result
    if (result.seed_reward or 0) >= records.solved_threshold:
        rows = "row that it was scored on" if result.pooled else "held-out row"
        text = f"The seed already solves every {rows}. Add rows that it gets wrong"
        yield NextStep("solved", f"{text}, and start a run that reuses this one.", commands.reuse())


def unusable_edits(records: Records, commands: Commands) -> Iterator[NextStep]:
    """Most edits were turned down for a fault of their own, before any score could judge them."""
    if (kind := _commonest(records.result)) and kind not in {*NO_GAIN, *NO_EFFECT, "no-change"}:
        yield _refused(records.result, kind, commands)


def useless_edits(records: Records, commands: Commands) -> Iterator[NextStep]:
    if kind := _commonest(records.result):
        yield _refused(records.result, kind, commands)


def repeating_reflector(records: Records, commands: Commands) -> Iterator[NextStep]:
    result = records.result
    if (result.final_reward or 0) >= records.solved_threshold:
        return
    replies = [str(p.reply).strip() for p in records.evidence.proposals if p.reply]
    distinct = len(set(replies))
    if len(replies) >= _FEW_EDITS and 3 * distinct <= len(replies):
        seen = f"its {len(replies):,} replies held {counted(distinct, 'different text')}"
    elif any(warning.startswith(_EXHAUSTED) for warning in result.warnings):
        seen = "it stopped giving new edits, and was asked no more"
    else:
        return
    yield NextStep(
        "repeats",
        f"The reflector repeats itself: {seen}. A larger budget will not help. Use a stronger "
        "reflector, raise its temperature, or have the scorer say why an answer is wrong. Then "
        "start a run that reuses this one.",
        commands.reuse(),
    )


def few_rows(records: Records, commands: Commands) -> Iterator[NextStep]:
    if records.run and (rows := _searched_rows(records)) < _FEW_ROWS:
        yield NextStep(
            "few-rows",
            f"The search had only {counted(rows, 'row')}, which is too few to tell a general rule "
            f"from a lucky one. Add rows until it has {_FEW_ROWS} at the very least, and start a "
            "run that reuses this one.",
            commands.reuse(),
        )


def spent_budget(records: Records, commands: Commands) -> Iterator[NextStep]:
    """A limit ended the search while it had tried little, or was still finding edits."""
    result = records.result
    if result.stop_reason not in _BUDGETS or (result.final_reward or 0) >= records.solved_threshold:
        return
    commits = [decision.calls for decision in result.decisions if decision.version is not None]
    counts = refusals(result)
    unchecked = counts.pop("edit-unchecked", 0)
    tried = max(sum(counts.values()) + len(commits), len(result.explanation) - unchecked)
    if unchecked:
        when = f"with {counted(unchecked, 'edit')} not yet measured"
    elif commits and result.state != result.seed_state and commits[-1] >= _LATE * _spent(result):
        when = "while the search was still keeping edits"
    elif tried < _FEW_EDITS and _had_more_to_try(records):
        when = "before the search had tried more than a few edits"
    else:
        return
    yield NextStep(
        "budget",
        f"{limit(records)} ran out {when}. Raise it and start the run again: it goes on from "
        "where it stopped, and pays for no stored answer twice.",
        commands.resume(),
    )


def uncommitted(records: Records, commands: Commands) -> Iterator[NextStep]:
    if other := records.result.alternatives.get("uncommitted"):
        yield NextStep(
            "uncommitted",
            f"The best candidate was not committed: {quoted(other.reason, 160)}. Read it, and "
            "score it on the test rows.",
            commands.show("--alternative", "uncommitted") + commands.score("uncommitted"),
        )


def no_edits(records: Records, commands: Commands) -> Iterator[NextStep]:
    yield NextStep(
        "no-edits",
        f"The search ended ({records.result.stop_reason}) with no edit to keep or to refuse. Check "
        "that the seed fails some training rows, since edits are written for failures.",
        commands.try_rows(),
    )


def limit(records: Records) -> str:
    """The limit that ended the search, with its value if the run has not been continued since."""
    name, run = records.result.stop_reason, records.run
    latest = run and run.status == "finished" and records.number == len(run.results)
    value = run.limits.get(name) if run and latest else None
    return f"The limit {name}" if value is None else f"The limit {name} = {value:,}"


def _refused(result: EvolutionResult, kind: str, commands: Commands) -> NextStep:
    counts, example = refusals(result), reasons(result).get(kind)
    text = f"The commonest refusal was {kind} ({counts[kind]:,} of {sum(counts.values()):,})"
    text += f", as in {quoted(example, 160)}. " if example else ". "
    return NextStep(
        "refusals", text + (remedy(kind) or "Read the reasons."), commands.show("--all")
    )


def _commonest(result: EvolutionResult) -> str | None:
    """The commonest refusal, apart from those that have advice of their own."""
    others = ("solver-", "unmeasured", "edit-unchecked")
    return next((kind for kind in refusals(result) if not kind.startswith(others)), None)


def _had_more_to_try(records: Records) -> bool:
    """Whether rows were still to be run, or edits to be judged. With no evidence it assumes so."""
    if not records.searched or len(records.rollouts) < len(records.searched):
        return True
    return not records.result.decisions and any(p.edits for p in records.evidence.proposals)


def _searched_rows(records: Records) -> int:
    sizes = records.run.sizes if records.run else {}
    return sizes.get("train", 0) + sizes.get("held_out", 0)


def _spent(result: EvolutionResult) -> int:
    """The calls of the search, without those of the test."""
    return max((row.calls for row in result.history), default=result.calls)
