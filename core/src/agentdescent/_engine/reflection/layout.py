"""How rollouts are laid out, for core's prompt and for an optimizer's own."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from agentdescent._contracts.chat.turns import transcript
from agentdescent._contracts.encoding import cut
from agentdescent._contracts.tasks import Rollout, Task
from agentdescent.traces import shorten, text_of

_LONGEST_TRACE = 5000
_LONGEST_HISTORY = 3000
_LONGEST_TOOL_LIST = 1000


def lay_out(rollouts: Sequence[Rollout], longest: int | None = None) -> str:
    """The rollouts as text, with each part cut to `longest` characters."""
    numbered = enumerate(rollouts, 1)
    return "\n\n".join(block(f"task {n}", _parts(r, longest), None) for n, r in numbered)


def longest_part(rollouts: Sequence[Rollout]) -> int:
    return max((len(text) for rollout in rollouts for _, text in _parts(rollout)), default=0)


def block(tag: str, parts: Iterable[tuple[str, str]], longest: int | None) -> str:
    """Named parts between tags. Empty ones are left out."""
    lines = [f"{name}: {cut(text, longest)}" for name, text in parts if text]
    return "\n".join([f"<{tag}>", *lines, f"</{tag}>"])


def history_of(task: Task, longest: int | None) -> str:
    """The earlier turns, of which the last ones and the errors are the last to be cut."""
    limit = min(longest or _LONGEST_HISTORY, _LONGEST_HISTORY)
    return "".join(f"\n- {turn}" for turn in shorten(transcript(task.history), limit))


def images_of(task: Task) -> str:
    return f"{len(task.images)}, which you cannot see" if task.images else ""


def _parts(rollout: Rollout, longest: int | None = None) -> list[tuple[str, str]]:
    task, expected = rollout.task, rollout.task.expected
    tools = ", ".join(tool["function"]["name"] for tool in task.tools)
    steps = shorten(rollout.trace, min(longest or _LONGEST_TRACE, _LONGEST_TRACE))
    return [
        ("Tools", cut(tools, min(longest or _LONGEST_TOOL_LIST, _LONGEST_TOOL_LIST))),
        ("History", history_of(task, longest)),
        ("Input", cut(str(task.prompt), longest)),
        ("Images", images_of(task)),
        ("Steps", "".join(f"\n- {text_of(step)}" for step in steps)),
        ("Output", cut(str(rollout.output), longest) or "(none)"),
        ("Expected", "" if expected is None else cut(str(expected), longest)),
        ("Score", f"{rollout.reward:g}"),
        ("Metrics", ", ".join(f"{name} {value:g}" for name, value in rollout.metrics.items())),
        ("Feedback", cut(rollout.feedback, longest)),
    ]
