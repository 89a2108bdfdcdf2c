"""Tasks that repeat others, exactly or nearly. Time grows in line with the number of tasks."""

from __future__ import annotations

import re
import string
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from itertools import chain
from unicodedata import normalize

import numpy as np
from numpy.typing import NDArray

from agentdescent import Task
from agentdescent.workspaces import files_of
from agentdescent_data._limits import in_bulk
from agentdescent_data._table import fold

_BATCH = 4096
_SPACES = "".join(filter(str.isspace, map(chr, range(0x3001)))).encode()
"""The bytes of every kind of space. Some are in letters too, which only makes outlines coarser."""
_NOT_LETTERS = (string.digits + string.punctuation + string.whitespace).encode()
# Chinese and Japanese have no spaces, so each of their characters counts as a word.
_WORD = re.compile(r"[\u3040-\u9fff]|[^\W\u3040-\u9fff]+")
_ID = re.compile(r"\b[a-z_]*\d\w*", re.ASCII)
_NUMBER = re.compile(r"\d+")
_OVERLAP = 0.8
"""The share of the longer task's words that the other must have."""
_MOST_BY_WORDS, _MOST_CANDIDATES = 10_000, 20


def copies(tasks: Sequence[Task]) -> list[list[int]]:
    """The places of each set of two or more tasks that ask the same."""
    _, outline, counts = np.unique(
        _outlines(tasks, _SPACES), return_inverse=True, return_counts=True
    )
    found: dict[Hashable, list[int]] = defaultdict(list)
    for index in np.flatnonzero(counts[outline] > 1).tolist():
        found[fold(tasks[index].prompt), _context(tasks[index])].append(index)
    return [places for places in found.values() if len(places) > 1]


def _outlines(tasks: Sequence[Task], ignored: bytes) -> NDArray[np.int64]:
    """A hash of each prompt without its letter case and these bytes.

    Only tasks that share one need comparing. Many prompts are folded as one text, which is several
    times as quick as folding each.
    """
    hashes: list[int] = []
    for start in range(0, len(tasks), _BATCH):
        prompts = [str(task.prompt).replace("\0", "") for task in tasks[start : start + _BATCH]]
        hashes += map(hash, _stripped("\0".join(prompts), ignored).split(b"\0"))
    return np.array(hashes, dtype=np.int64)


def _stripped(text: str, ignored: bytes) -> bytes:
    return normalize("NFC", text).casefold().encode(errors="replace").translate(None, ignored)


def _context(task: Task) -> Hashable:
    """What a task has beside its prompt. Many may share a prompt, and differ by their files."""
    if task.meta and "files" in task.meta and (files := files_of(task)):
        return task.context_key, *files.items()
    return task.context_key


@in_bulk()
def duplicates(tasks: Sequence[Task]) -> list[list[Task]]:
    """The sets of two or more tasks whose inputs differ only in letter case or spacing."""
    return [[tasks[index] for index in places] for places in copies(tasks)]


@in_bulk()
def near_duplicates(tasks: Sequence[Task], others: Sequence[Task]) -> list[tuple[Task, Task]]:
    """Each of `tasks` that nearly repeats one of `others`, with that one.

    Two tasks are near if their inputs have the same letters, whatever their numbers and
    punctuation. Among the first 10,000 of each side, they are also near if they share four in five
    of their words, leaving aside those that most tasks have. Tasks with different numbers in their
    answers are never near, since one sum does not give away another.
    """
    pairs = dict(_by_words(tasks[:_MOST_BY_WORDS], others[:_MOST_BY_WORDS]))
    pairs |= _by_letters(tasks, others)
    return [(tasks[index], pairs[index]) for index in sorted(pairs)]


def _by_letters(tasks: Sequence[Task], others: Sequence[Task]) -> Iterator[tuple[int, Task]]:
    waiting: dict[bytes, dict[Hashable, list[int]]] = defaultdict(dict)
    for index, task in enumerate(tasks):
        if (letters := _letters(task)) or task.context_key:
            waiting[letters].setdefault(_rest(task), []).append(index)
    alike = np.isin(_outlines(others, _NOT_LETTERS), _outlines(tasks, _NOT_LETTERS))
    for other in map(others.__getitem__, np.flatnonzero(alike).tolist()):
        if unpaired := waiting.get(_letters(other)):
            yield from ((index, other) for index in unpaired.pop(_rest(other), ()))


def _letters(task: Task) -> bytes:
    return _stripped(str(task.prompt), _NOT_LETTERS)


def _rest(task: Task) -> Hashable:
    """What near tasks must share exactly."""
    return _context(task), *_NUMBER.findall(str(task.expected))


def _by_words(tasks: Sequence[Task], others: Sequence[Task]) -> Iterator[tuple[int, Task]]:
    ours, theirs = [*map(_words, tasks)], [*map(_words, others)]
    counts = Counter(chain.from_iterable([*ours, *theirs]))
    # Words that most tasks have are a template's, and would make every task near every other.
    template = {word for word, n in counts.items() if n > max(5, (len(ours) + len(theirs)) / 2)}
    having: dict[str, list[int]] = defaultdict(list)
    for index, words in enumerate(theirs):
        words.difference_update(template)
        for word in words:
            having[word].append(index)
    for index, words in enumerate(ours):
        words.difference_update(template)
        # A near task lacks few of the words, so it has one of the rarest that can be found at all.
        rarest = sorted(words & having.keys(), key=lambda word: (counts[word], word))[:3]
        for other in chain.from_iterable(having[word][:_MOST_CANDIDATES] for word in rarest):
            shared, most = len(words & theirs[other]), max(len(words), len(theirs[other]))
            if shared >= _OVERLAP * most and _rest(tasks[index]) == _rest(others[other]):
                yield index, others[other]
                break


def _words(task: Task) -> set[str]:
    return set(_WORD.findall(_ID.sub("", str(task.prompt).casefold())))
