"""The prompt by which a run of format 1 stored each reply. It is never sent.

Such a run replays only while this, the layout of rollouts and its strategy's instructions stay
exactly as they are. Later formats know a request by what it shows.
"""

from __future__ import annotations

from collections.abc import Sequence

from agentdescent._contracts.artifact import Artifact
from agentdescent._contracts.tasks import Rollout
from agentdescent._engine.reflection.layout import lay_out
from agentdescent._engine.reflection.prompt import rules_of, shown_text

_PROMPT = """\
An assistant works from the text between the <artifact> tags. Improve that text, so that the \
assistant does better on new tasks like those below.

<artifact>
{}
</artifact>

{}

Work out what went wrong, and mend the cause. Do not quote these tasks or their answers.
{}"""


def format1_prompt(artifact: Artifact, failures: Sequence[Rollout], longest: int | None) -> str:
    return _PROMPT.format(shown_text(artifact), lay_out(failures, longest), rules_of(artifact))
