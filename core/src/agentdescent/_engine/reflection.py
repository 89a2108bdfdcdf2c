"""Core's one reflection prompt, and how rollouts are laid out for any prompt."""

from __future__ import annotations

from collections.abc import Sequence

from agentdescent._abilities.lookup import declared, supports
from agentdescent._abilities.strategies import HasInstructions, HasMaxChars, SupportsShow
from agentdescent._contracts.artifact import Artifact
from agentdescent._contracts.tasks import Rollout

_PROMPT = """\
An assistant works from the text between the <artifact> tags. Improve that text, so that the \
assistant does better on new tasks like those below.

<artifact>
{artifact}
</artifact>

{rollouts}

Work out what went wrong, and mend the cause. Do not quote these tasks or their answers.
{rules}"""


def reflection_prompt(artifact: Artifact, rollouts: str) -> str:
    strategy, rendered = artifact.strategy, artifact.render()
    rules = []
    if artifact.placeholders:
        rules.append(f"Keep these placeholders as they are: {', '.join(artifact.placeholders)}")
    if cap := declared(strategy, HasMaxChars):
        rules.append(f"The text may hold {cap} characters at most. It has {len(rendered)} now.")
    rules.append(declared(strategy, HasInstructions, "Reply with your edit, and nothing else."))
    shown = strategy.show(artifact.state) if supports(strategy, SupportsShow) else rendered
    return _PROMPT.format(artifact=shown, rollouts=rollouts, rules="\n".join(rules))


def lay_out(rollouts: Sequence[Rollout], longest: int | None = None) -> str:
    """The rollouts as text, with each part cut to `longest` characters."""
    blocks = []
    for number, rollout in enumerate(rollouts, 1):
        parts = [f"{name}: {_cut(text, longest)}" for name, text in _parts(rollout) if text]
        blocks.append(f"<task {number}>\n" + "\n".join(parts) + f"\n</task {number}>")
    return "\n\n".join(blocks)


def longest_part(rollouts: Sequence[Rollout]) -> int:
    return max((len(text) for rollout in rollouts for _, text in _parts(rollout)), default=0)


def _parts(rollout: Rollout) -> list[tuple[str, str]]:
    expected = rollout.task.expected
    return [
        ("Input", str(rollout.task.prompt)),
        ("Output", str(rollout.output) or "(none)"),
        ("Expected", "" if expected is None else str(expected)),
        ("Score", f"{rollout.reward:g}"),
        ("Feedback", rollout.feedback),
    ]


def _cut(text: str, longest: int | None) -> str:
    if longest is None or len(text) <= longest:
        return text
    half = longest // 2
    return f"{text[:half]}\n[... {len(text) - 2 * half} characters cut ...]\n{text[-half:]}"
