"""Which tasks read alike."""

from __future__ import annotations

import math
import re
from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from agentdescent._contracts.chat.turns import transcript
from agentdescent._contracts.tasks import Task

__all__ = ["TaskSimilarity"]

# Chinese and Japanese have no spaces, so each of their characters counts as a word.
_WORD = re.compile(r"[\u3040-\u9fff]|[^\W\u3040-\u9fff]+")
_CHARACTERS_READ = 2000
_LONGEST_LABEL = 80


class TaskSimilarity:
    """The TF-IDF cosine of tasks' prompts. A short `expected` that tasks share counts for half.

    The end of a task's history counts with its prompt. It needs no model, and its memory grows in
    line with the text.
    """

    def __init__(self, tasks: Sequence[Task]) -> None:
        words = [set(_WORD.findall(_text(t).casefold())) for t in tasks]
        counts = Counter(word for found in words for word in found)
        labels = Counter(map(_label, tasks))
        self._vectors: list[dict[str, float]] = []
        postings: defaultdict[str, list[tuple[int, float]]] = defaultdict(list)
        for index, (task, found) in enumerate(zip(tasks, words, strict=True)):
            vector = _unit({word: math.log(len(tasks) / counts[word]) for word in sorted(found)})
            if (label := _label(task)) and labels[label] > 1:
                vector = _unit(vector | {label: 1.0})
            self._vectors.append(vector)
            for term, weight in vector.items():
                postings[term].append((index, weight))
        self._postings = {
            term: (np.array([i for i, _ in found]), np.array([weight for _, weight in found]))
            for term, found in postings.items()
        }

    def to(self, index: int) -> NDArray[np.float64]:
        """How like the task at this index each task is, from 0 to 1."""
        similarity = np.zeros(len(self._vectors))
        for term, weight in self._vectors[index].items():
            tasks, weights = self._postings[term]
            similarity[tasks] += weight * weights
        return np.minimum(similarity, 1.0)


def _text(task: Task) -> str:
    earlier = " ".join(transcript(turn for turn in task.history if turn["role"] != "system"))
    return f"{earlier[-_CHARACTERS_READ:]} {str(task.prompt)[:_CHARACTERS_READ]}"


def _label(task: Task) -> str:
    """A term that no word can equal, or nothing if the task has no short answer."""
    text = str(task.expected) if isinstance(task.expected, str | int) else ""
    return f"={text}" if 0 < len(text) <= _LONGEST_LABEL else ""


def _unit(vector: dict[str, float]) -> dict[str, float]:
    length = math.hypot(*vector.values())
    return {term: weight / length for term, weight in vector.items() if weight}
