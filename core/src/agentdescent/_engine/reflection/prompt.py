"""Core's one reflection prompt."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence

from attrs import frozen

from agentdescent._abilities.lookup import declared, supports
from agentdescent._abilities.strategies import (
    HasInstructions,
    HasMaxChars,
    SupportsFocus,
    SupportsShow,
    SupportsSplit,
)
from agentdescent._contracts.artifact import Artifact
from agentdescent._contracts.encoding import cut, is_json
from agentdescent._contracts.tasks import Rollout, Task
from agentdescent._engine.reflection.layout import block, history_of, images_of, lay_out

_LONGEST_PART = 600
"""The limit on each part of the background. Failures are cut only if the model cannot take them."""
_MOST_COLUMNS = 12
_SHORTEST_QUOTE = 20

_OPENING = """\
An assistant works from the text between the <artifact> tags. Improve that text, so that the \
assistant does better on new tasks like those below.

<artifact>
{artifact}
</artifact>"""
_COLUMNS = "The data has more columns for these tasks, which the assistant may not have seen."
_NEAR = "Similar tasks failed too, perhaps under another version of the text."
_SUCCESSES = "These nearby tasks went well, and must still go well after your edit."
_LABELS = "The right answers in the data are these labels: "
_REFUSED = "These edits were refused. Learn from the reasons, and do not just offer them again."
_METHOD = """\
Work out what went wrong: what does the text leave out, blur or get wrong, so that the assistant \
answered as it did? Mend that cause.
- Write for the whole kind of task, and name what tells it apart from those that it is confused \
with. Do not quote these tasks, and write no rule that only one of them would ever meet.
- Where the form of the reply allows, sharpen the line that is at fault before you add another. \
Keep its list marker and every word that needs no change, and contradict no other line.
- Use few words, and the voice, terms and format of the text. Its owner should take your words for \
their own. Never mention these tasks, scores or edits in it."""
_SEVERAL = """\
- Give each cause its own small edit, in the place where it belongs. Begin with the one \
that explains most."""
_DECLINE = """\
If no change to the text would help on new tasks, do not force one. Reply only with \
<no-edit>the reason</no-edit>."""
_FLAG = """\
If the expected answer of a numbered task is plainly a mistake in the data, and not just a \
convention that the text has yet to state, write no edit for that task. Add \
<wrong-label task="N">the reason</wrong-label> to your reply, beside any edit or alone, whatever \
form is asked for below."""


@frozen
class Background:
    """What a reflector is shown beside the failures that it is asked about."""

    near_failures: Sequence[Rollout] = ()
    successes: Sequence[Rollout] = ()
    labels: Sequence[str] = ()
    refused: Sequence[tuple[str, str]] = ()
    """Each edit in words, with the reason."""


def reflection_prompt(
    artifact: Artifact,
    failures: Sequence[Rollout],
    background: Background | None,
    longest: int | None,
) -> str:
    """The prompt, with each part of a task or an edit cut to `longest` characters."""
    labelled = any(rollout.task.expected is not None for rollout in failures)
    sections = [
        _OPENING.format(artifact=shown_text(artifact, failures)),
        lay_out(failures, longest),
        *(_background(failures, background, longest) if background else ()),
        f"{_METHOD}\n{_SEVERAL}" if supports(artifact.strategy, SupportsSplit) else _METHOD,
        f"{_DECLINE}\n{_FLAG}" if labelled else _DECLINE,
        rules_of(artifact),
    ]
    return "\n\n".join(sections)


def shown_text(artifact: Artifact, failures: Sequence[Rollout] = ()) -> str:
    strategy = artifact.strategy
    if supports(strategy, SupportsFocus):
        return strategy.focus(artifact.state, failures)
    return strategy.show(artifact.state) if supports(strategy, SupportsShow) else artifact.render()


def rules_of(artifact: Artifact) -> str:
    """The limits on an edit, and the form of the reply."""
    strategy, size, rules = artifact.strategy, len(artifact.render()), []
    shown = shown_text(artifact) if artifact.placeholders else ""
    if kept := [name for name in artifact.placeholders if name in shown]:
        rules.append(f"Keep these placeholders as they are: {', '.join(kept)}")
    if cap := declared(strategy, HasMaxChars):
        rules.append(f"The text may hold {cap} characters at most. It has {size} now.")
    rules.append(declared(strategy, HasInstructions, "Reply with your edit, and nothing else."))
    return "\n".join(rules)


def _background(
    failures: Sequence[Rollout], background: Background, longest: int | None
) -> Iterator[str]:
    # No tag or field here is one of a failure's, by which scripted reflectors find the failures.
    limit = min(longest or _LONGEST_PART, _LONGEST_PART)
    columns = enumerate((_columns(rollout.task) for rollout in failures), 1)
    refused = [[("Edit", edit), ("Reason", reason)] for edit, reason in background.refused]
    sections = {
        _COLUMNS: [block(f"columns {n}", parts, limit) for n, parts in columns if parts],
        _NEAR: [block("similar", _missed(r), limit) for r in background.near_failures],
        _SUCCESSES: [block("success", _solved(r), limit) for r in background.successes],
        _REFUSED: [block("refused", parts, limit) for parts in refused],
    }
    for heading, blocks in sections.items():
        if blocks:
            yield "\n".join([heading, *blocks])
    if background.labels:
        yield _LABELS + cut(json.dumps([*background.labels], ensure_ascii=False), longest)


def _solved(rollout: Rollout) -> list[tuple[str, str]]:
    task = rollout.task
    columns = "; ".join(f"{name} = {text}" for name, text in _columns(task))
    return [
        ("Earlier", history_of(task, _LONGEST_PART)),
        ("Given", str(task.prompt)),
        ("Pictures", images_of(task)),
        ("Columns", columns),
        ("Answered", str(rollout.output)),
    ]


def _missed(rollout: Rollout) -> list[tuple[str, str]]:
    expected = rollout.task.expected
    wanted = "" if expected is None else str(expected)
    return [*_solved(rollout), ("Wanted", wanted), ("Remark", rollout.feedback)]


def _columns(task: Task) -> list[tuple[str, str]]:
    """The task's inputs that are data, less what its prompt already says."""
    prompt, columns = str(task.prompt), []
    for name, value in task.inputs.items():
        text = str(value) if value is not None and is_json(value) else ""
        # A short value, such as "en", can be in the prompt by chance.
        quoted = text in prompt if len(text) >= _SHORTEST_QUOTE else f"{name}: {text}" in prompt
        if text.strip() and text != prompt and not quoted:
            columns.append((str(name), text))
    return columns[:_MOST_COLUMNS]
