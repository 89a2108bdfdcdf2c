"""Advice for a run whose scores may not mean what they seem to."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from agentdescent import Rollout
from agentdescent_report._advice.refusals import remedy
from agentdescent_report._advice.step import Commands, NextStep
from agentdescent_report._records import Records
from agentdescent_report._text import counted, quoted

_FEWEST_ANSWERS = 3
_NOTABLE_SHARE = 0.1


def unanswered(records: Records, commands: Commands) -> Iterator[NextStep]:
    """The solver often gave no answer, which scores 0 whatever the text says."""
    answers = _answers(records)
    problems = Counter(answer.problem for answer in answers if answer.problem)
    for kind, count in problems.most_common(1):
        if count >= _NOTABLE_SHARE * len(answers):
            example = next(answer.feedback for answer in answers if answer.problem == kind)
            yield NextStep(
                "no-answer",
                f"On {count:,} of {counted(len(answers), 'row')} there was no answer to score: "
                f"{quoted(example, 160)}. {remedy(kind) or 'Try the seed by hand.'}",
                commands.try_rows(),
            )


def strict_scorer(records: Records, commands: Commands) -> Iterator[NextStep]:
    """Most answers that scored 0 hold the expected one."""
    answers = _answers(records)
    labels = {str(answer.task.expected).casefold() for answer in answers}
    wrong = [answer for answer in answers if not answer.reward and not answer.problem]
    holding = [answer for answer in wrong if _holds_expected(answer, labels)]
    if len(holding) >= max(_FEWEST_ANSWERS, len(wrong) / 2):
        first = holding[0]
        yield NextStep(
            "scorer",
            f"The scorer may be rejecting right answers: {len(holding):,} of the {len(wrong):,} "
            f"that scored 0 contain the expected one, as {quoted(first.output)} does "
            f"{quoted(first.task.expected)}. Choose a scorer that finds the answer in a reply, or "
            "ask for the bare answer in the prompt. With a new scorer, a run that reuses this one "
            "scores the stored answers again without paying for them.",
            commands.try_rows() + commands.reuse(),
        )


def nothing_scored(records: Records, commands: Commands) -> Iterator[NextStep]:
    """No answer ever scored above 0, under any edit."""
    result = records.result
    tested = (result.test.seed, result.test.final) if result.test else ()
    if any((result.seed_reward, result.final_reward, *tested)):
        return
    # Without the stored rollouts, these are the signs that some edit did score.
    if result.alternatives or any(edit.fixed for edit in result.explanation):
        return
    if any(rollout.reward for rollout in records.evidence.rollouts):
        return
    answers, example = _answers(records), ""
    if answered := next((answer for answer in answers if not answer.problem), None):
        expected = answered.task.expected
        example = f" One answer was {quoted(answered.output)}"
        example += "." if expected is None else f", where {quoted(expected)} was expected."
    elif answers:
        return
    yield NextStep(
        "all-zero",
        f"Every answer scored 0, so the search could not tell a good edit from a bad one.{example} "
        "Check that the scorer accepts a right answer, and that it reads the right column. If it "
        "does, give the seed enough instructions to solve a few rows.",
        commands.try_rows(),
    )


def doubted_labels(records: Records, commands: Commands) -> Iterator[NextStep]:
    if flagged := list(records.result.flagged):
        more = f" and {len(flagged) - 3:,} more" if flagged[3:] else ""
        yield NextStep(
            "labels",
            f"The reflector doubts the label of {counted(len(flagged), 'row')}: "
            f"{', '.join(flagged[:3])}{more}. A wrong label teaches a wrong rule, and marks a "
            "right answer wrong. Correct those that are wrong, and start a run that reuses this "
            "one's stored answers.",
            commands.show() + commands.reuse(),
        )


def failed_calls(records: Records, commands: Commands) -> Iterator[NextStep]:
    """The run finished, but a failing service took a part of its budget or of its test."""
    result, failed = records.result, records.result.problems.get("unmeasured")
    missing = records.run.sizes["test"] - len(result.test_cases) if records.run else 0
    test = f"{counted(missing, 'test row')} went unmeasured"
    if failed and (missing or failed.count >= _NOTABLE_SHARE * len(records.searched)):
        yield NextStep(
            "outage",
            f"{counted(failed.count, 'call')} failed on every attempt"
            f"{f', and {test}' if missing else ''}: {quoted(failed.example, 160)}. Check the "
            "service, or lower max_concurrency. Then start a run that reuses this one, which pays "
            "only for what is missing.",
            commands.reuse(),
        )
    elif missing:
        yield NextStep(
            "budget",
            f"The budget ran out during the test, so {test}. Raise it and start the run again to "
            "complete the test.",
            commands.resume(),
        )


def _answers(records: Records) -> Sequence[Rollout]:
    """The result's answer to each test row, or else to each searched row that it was run on."""
    if cases := records.result.test_cases:
        return [case.final for case in cases]
    return [rollouts[-1] for rollouts in records.rollouts_of(records.final_state).values()]


def _holds_expected(answer: Rollout, labels: set[str]) -> bool:
    expected, output = answer.task.expected, answer.output
    if not isinstance(expected, str | int | float) or not isinstance(output, str):
        return False
    wanted, given = str(expected).strip().casefold(), output.strip().casefold()
    if not wanted or (given != wanted and given in labels):  # "not spam" holds "spam"
        return False
    # A lone letter or digit turns up by chance in a long reply, so it must end the reply.
    end = r"\W*\Z" if len(wanted) < 3 else r"(?!\w)"
    return wanted in given and bool(re.search(rf"(?<!\w){re.escape(wanted)}{end}", given))
