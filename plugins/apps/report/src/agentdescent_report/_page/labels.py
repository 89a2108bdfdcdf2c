"""For classification: which labels are taken for which, before and after."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

from agentdescent import Rollout
from agentdescent.traces import text_of
from agentdescent_report._page.examples import Example

_LONGEST_LABEL = 80
_MOST_LABELS = 500
_ORNAMENTS = " \t\r\n.\"'`*"

Pair = tuple[int, int]


class Labels:
    """Labels go by their place in `names`. The place after the last is for any other answer."""

    def __init__(self, examples: Sequence[Example], solved: float) -> None:
        expected = [example.task.expected for example in examples]
        names = sorted({text_of(value) for value in expected if _is_label(value)})
        usable = all(map(_is_label, expected)) and 2 <= len(names) <= _MOST_LABELS
        self.names = names if usable else []
        self.other = len(self.names)
        self._solved = solved
        self._places = {name: place for place, name in enumerate(self.names)}
        self._folded = {_folded(name): place for name, place in self._places.items()}
        longest_first = sorted(filter(None, self._folded), key=len, reverse=True)
        self._mention = re.compile(rf"(?<!\w)(?:{'|'.join(map(re.escape, longest_first))})(?!\w)")
        self.before = self._tally([r for example in examples for r in example.before])
        self.after = self._tally([r for example in examples for r in example.after])
        mistakes = [pair[1] for pair in (self.before + self.after).elements() if pair[0] != pair[1]]
        repeated = len(names) <= len(examples) / 2
        # With many labels and few rows, the sign is that wrong answers are other rows' labels.
        words = not any(re.fullmatch(r"[-+\d.,/ ]+", name) for name in names)
        swapped = words and 2 * mistakes.count(self.other) < len(mistakes)
        self.is_classification = usable and (repeated or swapped)

    def expected(self, example: Example) -> int | None:
        return self._places.get(text_of(example.task.expected))

    def answers(self, example: Example) -> list[int]:
        return sorted({self._answer(rollout) for rollout in (*example.before, *example.after)})

    def confused(self) -> list[Pair]:
        """Each expected label with a wrong answer to it, the commonest under the result first."""
        pairs = {pair for pair in (*self.before, *self.after) if pair[0] != pair[1]}
        return sorted(pairs, key=lambda pair: (-self.after[pair], -self.before[pair], pair))

    def _tally(self, rollouts: Sequence[Rollout]) -> Counter[Pair]:
        if not self.names:
            return Counter()
        return Counter((self._places[text_of(r.task.expected)], self._answer(r)) for r in rollouts)

    def _answer(self, rollout: Rollout) -> int:
        """The scorer decides what is right. A wrong answer counts as the one label in it."""
        expected = self._places[text_of(rollout.task.expected)]
        if rollout.reward >= self._solved:
            return expected
        named = {self._folded[m] for m in self._mention.findall(_folded(text_of(rollout.output)))}
        return named.pop() if len(named) == 1 and expected not in named else self.other


def _is_label(value: Any) -> bool:
    return isinstance(value, str | int) and 0 < len(str(value).strip()) <= _LONGEST_LABEL


def _folded(text: str) -> str:
    return text.casefold().strip(_ORNAMENTS) or text
