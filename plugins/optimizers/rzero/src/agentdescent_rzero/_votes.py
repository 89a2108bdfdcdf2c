"""What the solver's repeated answers say about a question, and what they earn the challenger."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

from attrs import evolve, frozen

from agentdescent import Rollout, Task
from agentdescent_portkit import similarity

NEAR_DUPLICATE = 0.8


@frozen
class Vote:
    """One question's outputs. `pattern` finds the answer in each; without it, the last line is."""

    task: Task
    outputs: Sequence[Any]
    pattern: str | None = None

    @property
    def label(self) -> str:
        """The majority's answer, as first written. The earliest wins a tie."""
        answers = [answer for output in self.outputs if (answer := self._answer(output))]
        counts = Counter(map(_normal, answers))
        return max(answers, key=lambda answer: counts[_normal(answer)], default="")

    @property
    def agreement(self) -> float:
        """The share of the outputs that give the majority's answer."""
        return sum(map(self.agrees, self.outputs)) / len(self.outputs)

    def agrees(self, output: Any) -> bool:
        answer = self._answer(output)
        return bool(answer) and _normal(answer) == _normal(self.label)

    def dissent(self) -> Rollout:
        """The first output that disagrees, as a failure on the task under the majority's label."""
        output = next(output for output in self.outputs if not self.agrees(output))
        feedback = f"The expected answer is a majority vote, which {self.agreement:.0%} gave."
        task = evolve(self.task, expected=self.label)
        return Rollout(task, "" if output is None else output, 0.0, feedback)

    def _answer(self, output: Any) -> str:
        text = "" if output is None else str(output).strip()
        if self.pattern is None:
            return text.rpartition("\n")[2].strip()
        found = [match[min(1, match.re.groups)] for match in re.finditer(self.pattern, text)]
        return (found[-1] or "").strip() if found else ""


def challenger_rewards(votes: Sequence[Vote]) -> list[float]:
    """For each question min(p, 1 − p), less the share of the batch that nearly repeats it."""
    rewards = []
    for vote in votes:
        others = (other.task.prompt for other in votes if other is not vote)
        repeats = sum(similarity(vote.task.prompt, other) > NEAR_DUPLICATE for other in others)
        rewards.append(max(0.0, min(vote.agreement, 1 - vote.agreement) - repeats / len(votes)))
    return rewards


def _normal(answer: str) -> str:
    return " ".join(answer.casefold().split()).rstrip(".")
