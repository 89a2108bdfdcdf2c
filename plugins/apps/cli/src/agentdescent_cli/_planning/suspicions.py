"""What a few tried rows suggest is wrong, before a run pays for hundreds."""

from __future__ import annotations

import re
from collections.abc import Iterator

from agentdescent import Rollout
from agentdescent_cli._config.schema import Config
from agentdescent_cli._planning.trial import Trial
from agentdescent_cli._terminal.text import clip, count
from agentdescent_data import fold
from agentdescent_scorers import final_answer, list_items

_ALWAYS_THERE = ("cost", "tokens", "seconds", "chars")


def suspicions(trial: Trial, config: Config) -> Iterator[str]:
    done = trial.evaluation
    answered = [rollout for rollout in done.rollouts if not rollout.problem]
    if holding := [r for r in answered if r.reward == 0 and _holds_the_answer(r)]:
        yield (
            f"the scorer may be at fault: the expected answer stands inside "
            f"{count(len(holding), 'output')} that scored 0, such as that of {holding[0].task.id}. "
            "If those are right, choose another scorer under [score], such as contains or numeric"
        )
    elif answered and not any(rollout.reward for rollout in done.rollouts):
        yield (
            "the scorer may be at fault: every score is 0. If any of these outputs is right, check "
            "[score], and the column that [data] expected names"
        )
    for cause, problem in done.problems.items():
        yield f"{cause} on {count(problem.count, 'row')}: {clip(problem.example, 200)}"
    if done.unmeasured:
        yield f"{done.unmeasured:,} of the rows could not be measured, or the budget ran out"
    for metric in config.constraints:
        if metric not in (*done.metrics, *_ALWAYS_THERE):
            yield f"no row gave the metric {metric!r}, and run refuses a constraint on such a one"
    if (reflection := trial.reflection) and reflection.error:
        yield f"the reflector's call failed: {clip(reflection.error, 300)}"
    elif reflection and reflection.added is None and not reflection.made_up:
        yield "no edit came of the reflector's reply; if that is usual, a run will gain nothing"


def _holds_the_answer(rollout: Rollout) -> bool:
    """Whether it stands there as whole words, or as a whole number: 12 is not in 12.5 or -12."""
    expected, output = rollout.task.expected, fold(str(rollout.output))
    answers = [] if expected is None else list_items(expected) or [str(expected)]
    return any(
        re.search(rf"(?<![\w-])(?<!\d[.,]){re.escape(text)}(?!\w|[.,]\d)", output)
        for answer in answers
        if (text := fold(final_answer(answer) or answer))
    )
