"""Advice on a result that differs from the seed: whether to ship it."""

from __future__ import annotations

import math
from collections.abc import Iterator
from statistics import fmean, pstdev

from attrs import evolve

from agentdescent import EvolutionResult
from agentdescent_report._advice.step import Commands, NextStep
from agentdescent_report._records import Records
from agentdescent_report._text import counted

_Z_FOR_POWER = 1.96 + 0.84
"""A 95% interval clears zero four times in five, once the gain is this many standard errors."""
_TRIGGERS = {
    "missed": ("Missed triggers", "like those that it missed"),
    "false_trigger": ("False triggers", "that come close to the skill and should not trigger it"),
}
_MANY_LOOKS = 3
_FEWEST_NEW_ROWS = 20
_MOST_ROWS_WORTH_ASKING = 5000


def broken_constraints(records: Records, commands: Commands) -> Iterator[NextStep]:
    if broken := [check.detail for check in records.result.constraints if check.held is False]:
        yield NextStep(
            "constraint",
            f"Do not apply it as it is: on the test, the constraint {'; '.join(broken)}. Add rows "
            "like those on which it broke, and start a run that reuses this one.",
            commands.reuse(),
        )


def decision(records: Records, commands: Commands) -> Iterator[NextStep]:
    result, where = records.result, ""
    if name := _deciding_comparison(records):
        compared = records.comparisons[name]
        result = evolve(result, test=compared.test, test_cases=compared.test_cases)
        where = f"This goes by the {counted(len(compared.test_cases), 'new row')} of {name}. "
    for step in _decision(result, records.solved_threshold, commands):
        yield evolve(step, text=where + step.text)


def worn_test(records: Records, commands: Commands) -> Iterator[NextStep]:
    test = records.result.test
    if test and test.looks >= _MANY_LOOKS and not _deciding_comparison(records):
        yield NextStep(
            "looks",
            f"{test.looks:,} results have been scored on these test rows, and the best of several "
            "is partly luck. Confirm the gain on new rows.",
            commands.compare(),
        )


def triggers(records: Records, commands: Commands) -> Iterator[NextStep]:
    """A description can gain on one kind of mistake by making more of the other."""
    if "false_trigger" not in (metrics := records.result.metrics):
        return
    found = []
    for name, (kind, remedy) in _TRIGGERS.items():
        if (score := metrics.get(name)) and score.final.mean:
            rates = f"{score.seed.mean:.0%} to {score.final.mean:.0%}"
            found += [f"{kind} went from {rates}: add queries {remedy}."]
    if found:
        text = f"{' '.join(found)} Then start a run that reuses this one."
        yield NextStep("triggers", text, commands.reuse())


def _deciding_comparison(records: Records) -> str | None:
    """The largest that proves a loss, or else the largest with as many rows as the test."""
    tests = {name: result.test for name, result in records.comparisons.items() if result.test}
    losses = [name for name, test in tests.items() if test.interval[1] < 0]
    large = [name for name, test in tests.items() if test.n >= len(records.result.test_cases)]
    return max(losses or large, key=lambda name: tests[name].n, default=None)


def _decision(result: EvolutionResult, solved: float, commands: Commands) -> Iterator[NextStep]:
    if (test := result.test) is None:
        yield NextStep(
            "untested",
            "No test row was scored, so the gain may be only what the search fitted. Score the "
            "seed and the result on rows that it never saw before you apply it.",
            commands.compare(),
        )
    elif test.interval[0] > 0:
        if not any(check.held is False for check in result.constraints):
            yield NextStep("better", _better(result), commands.apply())
    elif test.interval[1] < 0:
        text = f"Keep the seed: the loss is larger than chance explains.{_overfit(result)} Add "
        text += "rows like those that got worse, and start a run that reuses this one."
        yield NextStep("worse", text, commands.reuse())
    elif test.seed >= solved:
        text = "Keep the seed for now: it already solves every test row, so this test cannot show "
        text += "a gain. Compare the two on harder rows."
        yield NextStep("easy-test", text, commands.compare())
    elif test.gain > 0 and (rows := _rows_needed(result)) <= _MOST_ROWS_WORTH_ASKING:
        yield NextStep(
            "small-test",
            f"A test of {counted(test.n, 'row')} has too few to tell a gain of "
            f"{test.gain:+.3f} from chance. If it is as large as it looks, about {rows:,} new "
            "rows would show it four times in five. Score the seed and the result on them, which "
            "needs no new search.",
            commands.compare(),
        )
    else:
        moved = "fell" if test.gain < 0 else "hardly moved" if test.gain else "did not move"
        text = f"Keep the seed for now: the test score {moved}.{_overfit(result)} Add rows like "
        text += "those that are still wrong, and start a run that reuses this one."
        yield NextStep("no-gain", text, commands.reuse())


def _better(result: EvolutionResult) -> str:
    worse = sum(case.final_reward < case.seed_reward for case in result.test_cases)
    rows = f" and the {counted(worse, 'row').removeprefix('1 ')} that got worse" if worse else ""
    return f"The gain is larger than chance explains. Read the changes{rows}, and then apply it."


def _overfit(result: EvolutionResult) -> str:
    if (gain := (result.final_reward or 0) - (result.seed_reward or 0)) <= 0:
        return ""
    quotes = f", and {len(result.memorized):,} of them quote a row" if result.memorized else ""
    return (
        f" The search's own score rose by {gain:.3f}, so the edits may fit only the rows that it "
        f"saw{quotes}."
    )


def _rows_needed(result: EvolutionResult) -> int:
    """Rounded up to two figures. The changes are padded as the test's own interval pads them."""
    changes = [case.final_reward - case.seed_reward for case in result.test_cases]
    if not changes or (gain := fmean(changes)) <= 0:
        return _MOST_ROWS_WORTH_ASKING + 1
    spread, rows = pstdev(changes), _FEWEST_NEW_ROWS
    while rows <= _MOST_ROWS_WORTH_ASKING:
        if gain * rows >= _Z_FOR_POWER * math.sqrt(rows * spread**2 + 2):
            break
        rows += max(10, 10 ** (len(str(rows)) - 2))
    return rows
