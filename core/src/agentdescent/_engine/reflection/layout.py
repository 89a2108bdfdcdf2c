"""How rollouts are laid out, for core's prompt and for an optimizer's own."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from agentdescent._contracts.tasks import Rollout


def lay_out(rollouts: Sequence[Rollout], longest: int | None = None) -> str:
    """The rollouts as text, with each part cut to `longest` characters."""
    numbered = enumerate(rollouts, 1)
    return "\n\n".join(block(f"task {n}", _parts(rollout), longest) for n, rollout in numbered)


def longest_part(rollouts: Sequence[Rollout]) -> int:
    return max((len(text) for rollout in rollouts for _, text in _parts(rollout)), default=0)


def block(tag: str, parts: Iterable[tuple[str, str]], longest: int | None) -> str:
    """Named parts between tags. Empty ones are left out."""
    lines = [f"{name}: {cut(text, longest)}" for name, text in parts if text]
    return "\n".join([f"<{tag}>", *lines, f"</{tag}>"])


def cut(text: str, longest: int | None) -> str:
    if longest is None or len(text) <= longest:
        return text
    half = longest // 2
    return f"{text[:half]}\n[... {len(text) - 2 * half} characters cut ...]\n{text[-half:]}"


def _parts(rollout: Rollout) -> list[tuple[str, str]]:
    expected = rollout.task.expected
    return [
        ("Input", str(rollout.task.prompt)),
        ("Output", str(rollout.output) or "(none)"),
        ("Expected", "" if expected is None else str(expected)),
        ("Score", f"{rollout.reward:g}"),
        ("Feedback", rollout.feedback),
    ]
