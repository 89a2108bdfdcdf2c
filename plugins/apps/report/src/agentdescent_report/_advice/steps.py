"""Puts the advice for a run in order, with the likeliest cause of its ending first."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from pathlib import Path

from agentdescent import EvolutionResult, StoredRun
from agentdescent_report._advice import measuring, searching, shipping
from agentdescent_report._advice.step import Commands, NextStep
from agentdescent_report._records import Records, open_records

Check = Callable[[Records, Commands], Iterator[NextStep]]
Find = Callable[..., list[NextStep]]

_NO_GAIN = ("no-gain", "untested")
_OUTAGE_MARKS = ("outage_wait", "times: ", "times in a row", "could be measured")


def next_steps(
    run_dir: str | os.PathLike[str],
    *,
    result: int | None = None,
    config: str | os.PathLike[str] | None = None,
) -> list[NextStep]:
    """What to do after a run, however it ended. There is at least one step, and the first leads.

    Args:
        run_dir: The directory of a run, finished or not.
        result: Which finished result, from 1, of a run that was continued. The default is the last.
        config: The config that the commands name, if it has moved since the run.
    """
    return steps_for(open_records(run_dir, result), None if config is None else Path(config))


def advice(result: EvolutionResult) -> str | None:
    """The first thing to try if the run kept no edit, and otherwise `None`.

    `next_steps` has advice for every ending, and knows more causes, since it reads the run.
    """
    if result.rendered != result.seed_rendered or result.seed_reward is None:
        return None
    return steps_for(Records(result), None)[0].text


def steps_for(records: Records, config: Path | None) -> list[NextStep]:
    commands, result, run = Commands(records, config), records.result, records.run
    steps = []
    if run and run.status != "finished":
        steps = [_unfinished(run, commands)]
        if records.number is None:  # any other advice would be about a result that is not final
            return steps
    elif not run and result.stop_reason in ("interrupted", "error", "stopped"):
        return [_stopped(result.stop_reason, result.error, commands)]
    if result.seed_reward is None:
        text = f"{searching.limit(records)} ran out before the seed was scored. Raise it and "
        return [*steps, NextStep("budget", f"{text}start the run again.", commands.resume())]

    def find(*checks: Check) -> list[NextStep]:
        return [step for check in checks for step in check(records, commands)]

    found = _unchanged(find) if result.rendered == result.seed_rendered else _changed(find, result)
    first_of_each: dict[str, NextStep] = {}
    for step in found:
        first_of_each.setdefault(step.cause, step)
    return [*steps, *first_of_each.values()]


def _unchanged(find: Find) -> list[NextStep]:
    if solved := find(searching.solved_already):
        return solved
    steps = find(measuring.failed_calls, measuring.doubted_labels)
    # Either of these would have starved any search, so what the search then did says nothing.
    if starved := find(measuring.unanswered, measuring.strict_scorer):
        return starved + steps
    if unusable := find(searching.unusable_edits):
        return steps + unusable + find(searching.uncommitted)
    steps += _barren(find) + find(searching.few_rows, searching.uncommitted)
    if not {"repeats", "all-zero"} & {step.cause for step in steps}:
        steps += find(searching.useless_edits)
    return (steps or find(searching.no_edits)) + find(shipping.triggers)


def _changed(find: Find, result: EvolutionResult) -> list[NextStep]:
    decided = find(shipping.broken_constraints, shipping.decision)
    doubts = find(measuring.unanswered, measuring.strict_scorer, measuring.failed_calls)
    data = find(measuring.doubted_labels, shipping.triggers)
    ending = decided[-1].cause
    if ending == "better":
        return decided + find(shipping.worn_test) + doubts + data + find(searching.spent_budget)
    if (result.final_reward or 0) <= (result.seed_reward or 0) and ending in _NO_GAIN:
        # A gate may pass a tie, so the search failed just as if it had kept nothing.
        return doubts + data + _barren(find) + decided + find(searching.few_rows)
    steps = doubts + decided + data + find(searching.few_rows)
    return steps + find(searching.spent_budget) if ending == "small-test" else steps


def _barren(find: Find) -> list[NextStep]:
    """Why a search found nothing. More budget is no cure for a reflector that repeats itself."""
    stuck = find(searching.repeating_reflector) or find(searching.spent_budget)
    return find(measuring.nothing_scored) + stuck


def _unfinished(run: StoredRun, commands: Commands) -> NextStep:
    if run.status == "running":
        text = "The run is still going. It has no test score until it ends, so look again then."
        return NextStep("running", text, commands.show())
    if run.stopped_by or run.results:
        return _stopped(run.stopped_by, run.error, commands)
    return _stopped(run.result.stop_reason, run.result.error, commands)  # an older release's


def _stopped(by: str | None, error: str | None, commands: Commands) -> NextStep:
    again = "start the run again" if commands.has_config else "call evolve() with the same run_dir"
    go_on = f"{again}: it goes on from where it stopped, and pays for no stored answer twice."
    if by == "interrupted":
        cause, text = "interrupted", f"The run was interrupted. To finish it, {go_on}"
    elif error and any(mark in error for mark in _OUTAGE_MARKS):
        cause = "outage"
        text = f"The run stopped because {error.rstrip('.')}. Once calls work again, {go_on}"
    elif error:
        cause = "error"
        text = f"The run stopped on an error: {error.rstrip('.')}. Once that is mended, {go_on}"
    else:
        cause = "killed"
        text = (
            f"The run's process was killed, or crashed, before it finished. To finish it, {go_on}"
        )
    return NextStep(cause, text, commands.resume())
