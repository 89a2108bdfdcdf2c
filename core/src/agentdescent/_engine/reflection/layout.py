"""How rollouts are laid out, for core's prompt and for an optimizer's own."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from agentdescent._contracts.encoding import cut
from agentdescent._contracts.tasks import Rollout
from agentdescent.traces import shorten, text_of

_LONGEST_TRACE = 5000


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


def _parts(rollout: Rollout, longest: int | None = None) -> list[tuple[str, str]]:
    expected = rollout.task.expected
    steps = shorten(rollout.trace, min(longest or _LONGEST_TRACE, _LONGEST_TRACE))
    return [
        ("Input", cut(str(rollout.task.prompt), longest)),
        ("Steps", "".join(f"\n- {text_of(step)}" for step in steps)),
        ("Output", cut(str(rollout.output), longest) or "(none)"),
        ("Expected", "" if expected is None else cut(str(expected), longest)),
        ("Score", f"{rollout.reward:g}"),
        ("Metrics", ", ".join(f"{name} {value:g}" for name, value in rollout.metrics.items())),
        ("Feedback", cut(rollout.feedback, longest)),
    ]
