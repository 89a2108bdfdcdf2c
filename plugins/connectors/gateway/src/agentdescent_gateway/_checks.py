"""Stops a run whose agent does not use the gateway, or whose edits could never reach the model."""

from __future__ import annotations

import threading
from collections.abc import Collection, Iterable, Mapping
from difflib import SequenceMatcher

from agentdescent import BackendError, Unmeasured
from agentdescent_gateway._swap import WHOLE

_TASKS_FOR_A_CLEAR_FAULT = 3
_TASKS_FOR_AN_UNSEEN_TEXT = 20
"""An agent may need a prompt for only some of its tasks."""
_NEARLY_THE_SAME = 0.8
_MOST_WORDS, _MOST_TEXTS, _SHOWN = 1000, 500, 300
_BYPASSED = (
    "the agent sent no request through the gateway in its first rollouts, so its spending is "
    "unseen and no edit can reach it. It must take its address and key from OPENAI_BASE_URL and "
    "OPENAI_API_KEY, or from their ANTHROPIC_ twins; in Python, from endpoint()"
)
_STALE = (
    "the agent sent the token of a finished rollout. Each rollout has its own, so the agent must "
    "make its client anew for each task"
)
_CACHED = (
    "the agent sent no request for tasks that took some before, so no edit can reach them. "
    "If it keeps a cache of the model's replies, turn that off"
)


class Checks:
    """Shared by a run's rollouts, from any thread. Each check ends once it has been passed."""

    def __init__(self, seed: Mapping[str, str], optional: Collection[str], tasks: int) -> None:
        self.bad_token = False
        """Whether a request has been refused for its token."""
        self.stale_tokens = 0
        """How many of those had the token of a finished rollout."""
        self._asking: set[str] = set()
        """The tasks for which the agent has sent requests."""
        self._unseen = {name: text for name, text in seed.items() if name not in optional}
        self._nearest: dict[str, tuple[float, str]] = {}
        self._compared: set[str] = set()
        self._tasks = tasks
        self._used = False
        self._running = 0
        self._silent: set[str] = set()
        self._finished: set[str] = set()
        self._changed = threading.Condition()

    def rollout_began(self) -> None:
        with self._changed:
            self._running += 1

    def saw_request(self, task: str) -> None:
        self._asking.add(task)
        if not self._used:
            with self._changed:
                self._used = True
                self._changed.notify_all()

    def saw_texts(self, parts: Iterable[str]) -> None:
        if self._unseen:
            with self._changed:
                for name in parts:
                    self._unseen.pop(name, None)

    def rollout_ended(self) -> None:
        with self._changed:
            self._running -= 1
            self._changed.notify_all()

    def check_used(self, task: str, failure: BaseException | None, stale_before: int) -> None:
        """For a rollout that made no request. It counts only if the agent needed none."""
        with self._changed:
            self._changed.wait_for(lambda: self._used or not self._running)
            if self.stale_tokens > stale_before:
                cause = _STALE
            elif not self._used:
                other_key = ". Its requests came with another key, perhaps from a .env file"
                cause = _BYPASSED + other_key * self.bad_token
            elif task in self._asking and not failure:
                cause = _CACHED
            else:
                return
            self._silent.add(task)
            enough = len(self._silent) >= min(_TASKS_FOR_A_CLEAR_FAULT, self._tasks)
        ending = f". It ended with: {failure}" if failure else ""
        raise (BackendError if enough else Unmeasured)(cause + ending)

    def check_texts(self, task: str, others: Collection[str]) -> None:
        """For a rollout that made requests, in which `others` were the texts that held no part."""
        with self._changed:
            if not self._unseen:
                return
            self._finished.add(task)
            unseen, finished = dict(self._unseen), len(self._finished)
            new = [text for text in others if text not in self._compared][:_MOST_TEXTS]
            self._compared.update(new)
        for name, seed in unseen.items():
            likeness, nearest = max(
                [self._nearest.get(name, (0.0, "")), *((_likeness(seed, t), t) for t in new)]
            )
            self._nearest[name] = likeness, nearest
            near = likeness >= _NEARLY_THE_SAME
            enough = _TASKS_FOR_A_CLEAR_FAULT if near else _TASKS_FOR_AN_UNSEEN_TEXT
            if finished >= min(enough, self._tasks):
                raise BackendError(_unseen(name, seed, nearest, finished))


def _likeness(seed: str, text: str) -> float:
    ours, theirs = seed.split()[:_MOST_WORDS], text.split()[:_MOST_WORDS]
    return SequenceMatcher(None, ours, theirs).ratio()


def _unseen(name: str, seed: str, nearest: str, tasks: int) -> str:
    what = "the artifact's text" if name == WHOLE else f"the text of the part {name!r}"
    ours, theirs = seed.split(), nearest.split()
    same = next((i for i, (a, b) in enumerate(zip(ours, theirs, strict=False)) if a != b), 0)
    start = max(0, same - 8)  # a long text is shown from just before the two differ
    shown = ["... " * bool(start) + " ".join(words[start:])[:_SHOWN] for words in (ours, theirs)]
    return (
        f"no request in {tasks} tasks held {what}, so no edit to it would reach the model.\n"
        f"  Looked for: {shown[0]}\n  Nearest seen: {shown[1] or '(nothing like it)'}\n"
        "Make it the text that the agent sends. If the agent needs it only for rare tasks, "
        f'set gateway = {{ optional = ["{name}"] }}'
    )
