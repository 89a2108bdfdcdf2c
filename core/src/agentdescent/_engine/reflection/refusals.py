"""The refused edits that a reflector is reminded of."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice, takewhile

from agentdescent._contracts.edits import Diff
from agentdescent._contracts.tasks import State, Task

_MOST_KEPT = 100
_MOST_SHOWN = 8
_LEFT_FOR_THE_ENGINE = 2
"""An optimizer's long list must not hide that the last replies were malformed."""
_LONGEST_WHOLE = 250
_CONTEXT = 40
_SHORTEST_QUOTE = 12


class Refusals:
    """An edit is a diff, or the text of a proposal that never became one."""

    def __init__(self, secret: Iterable[Task]) -> None:
        self._kept: dict[str, tuple[Diff | str, str, Sequence[Task]]] = {}
        texts = (str(task.prompt).strip().casefold() for task in secret)
        self._secret = [text for text in texts if len(text) >= _SHORTEST_QUOTE]

    def add(self, edit: Diff | str, reason: str, tasks: Sequence[Task]) -> None:
        key = edit if isinstance(edit, str) else repr(edit.ops)
        self._kept.pop(key, None)
        self._kept[key] = edit, reason, tasks
        if len(self._kept) > _MOST_KEPT:
            del self._kept[next(iter(self._kept))]

    def to_show(
        self,
        state: State,
        given: Sequence[tuple[Diff, str]],
        relevance: Callable[[Sequence[Task]], float],
    ) -> list[tuple[str, str]]:
        """The optimizer's own first, and then those that were written for the nearest tasks."""
        latest_first = reversed(self._kept.values())
        ranked = sorted(latest_first, key=lambda kept: -relevance(kept[2]))
        ours = [*islice(_in_words(state, (kept[:2] for kept in ranked)), _MOST_SHOWN)]
        room = _MOST_SHOWN - min(len(ours), _LEFT_FOR_THE_ENGINE)
        theirs = [(e, self._discreet(why)) for e, why in islice(_in_words(state, given), room)]
        return [*dict.fromkeys(theirs + ours)][:_MOST_SHOWN]

    def _discreet(self, reason: str) -> str:
        """An optimizer may pass on the words of a gate, which knows the held-out tasks."""
        folded = reason.casefold()
        return "it failed on held-out tasks" if any(s in folded for s in self._secret) else reason


def _in_words(state: State, refused: Iterable[tuple[Diff | str, str]]) -> Iterator[tuple[str, str]]:
    for edit, reason in refused:
        if isinstance(edit, str):
            yield edit.strip(), reason
        # One that the text holds by now was accepted later.
        elif changes := [(state.get(k), v) for k, v in edit.ops.items() if state.get(k) != v]:
            yield "\n".join(_change(old, new) for old, new in changes), str(reason)


def _change(old: str | None, new: str | None) -> str:
    if old is None or new is None:
        return f"delete «{old}»" if new is None else f"add «{new}»"
    if max(len(old), len(new)) > _LONGEST_WHOLE:  # of a long text, only the changed part is news
        old, new = old.strip(), new.strip()
        start = max(0, _shared(old, new) - _CONTEXT)
        end = max(0, _shared(old[start:][::-1], new[start:][::-1]) - _CONTEXT)
        old, new = (
            "..." * bool(start) + text[start : len(text) - end] + "..." * bool(end)
            for text in (old, new)
        )
    return f"write «{new}» in place of «{old}»"


def _shared(one: str, other: str) -> int:
    """How many characters the two begin with in common."""
    return sum(takewhile(bool, map(str.__eq__, one, other)))
