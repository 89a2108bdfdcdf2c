"""The three ways to choose among skills. Each gives the names chosen, and may give none."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Callable, Sequence
from pathlib import PurePosixPath
from typing import Any, Protocol

from agentdescent import ConfigError, Task, Unmeasured, call_model, report_usage
from agentdescent.abilities import identity_of
from agentdescent.workspaces import WorkspaceOutput
from agentdescent_command import CommandSolver
from agentdescent_files import Files, Skill

_QUESTION = """\
You are an assistant that can load a skill before it begins on a request. These are your skills:

{skills}

<request>
{request}
</request>

Do not carry out the request. Reply only with the name of the one skill that you would load for \
it, or with "none" if you would load none."""
_STAND_IN = """\
{front_matter}

This copy of the skill only records that it was chosen. Do not work on the request. Reply with \
exactly this word, and nothing else: {word}
"""


class Embedder(Protocol):
    """A model that compares texts, as the router does."""

    def similarities(self, text: str, others: Sequence[str]) -> list[float]: ...


class ChatChooser:
    def __init__(self, model: Callable[[str], Any]) -> None:
        self._model, self.identity = model, {"chat": identity_of(model)}

    def __call__(self, skills: Sequence[Skill], task: Task) -> list[str]:
        # Models favour some places in a list, so each request has its own order.
        ordered = sorted(skills, key=lambda skill: _digest(f"{task.prompt} {skill.name}"))
        listed = "\n".join(f"- {s.name}: {' '.join(s.description.split())}" for s in ordered)
        reply = call_model(self._model, _QUESTION.format(skills=listed, request=task.prompt))
        names = {skill.name for skill in skills}
        # A model that explains itself names its choice on the first line or on the last.
        lines = reply.strip().lower().splitlines()
        for line in (*lines[:1], *lines[-1:]):
            words = re.findall(r"[\w-]+", line.rpartition(":")[2].lstrip("- "))
            if len(words) == 1 and words[0] in (*names, "none"):
                return [name for name in words if name in names]
        raise Unmeasured(f"the chooser replied {reply[:200]!r}, and not with a name or none")


class EmbeddingChooser:
    def __init__(self, model: Embedder, min_similarity: float | None) -> None:
        self._model, self._least = model, min_similarity
        self.identity = {"embedding": identity_of(model), "min_similarity": min_similarity}

    def __call__(self, skills: Sequence[Skill], task: Task) -> list[str]:
        report_usage(cost=0.0)
        scores = self._model.similarities(task.prompt, [skill.description for skill in skills])
        best, name = max(zip(scores, (skill.name for skill in skills), strict=True))
        return [name] if self._least is None or best >= self._least else []


class AgentChooser:
    """Runs the user's agent among copies of the skills, whose bodies ask it to print a word.

    That needs no knowledge of the agent's logs, and spares it the work that the request asks for.
    """

    def __init__(self, command: Sequence[str], skill_path: str, **options: Any) -> None:
        path = PurePosixPath(skill_path)
        if not path.name or path.is_absolute() or ".." in path.parts or skill_path[0] == "~":
            raise ConfigError(
                'skill_path must be a folder inside the workspace, such as ".claude/skills", '
                f"not {skill_path!r}"
            )
        # The whole folder of skills takes the place of the command's artifact.
        given: dict[str, Any] = {"stdin": "prompt", **options, "skill_path": str(path.parent)}
        self.solver = CommandSolver(command, workspace=True, artifact_name=path.name, **given)
        self.identity = {"agent": identity_of(self.solver)}

    def __call__(self, skills: Sequence[Skill], task: Task) -> list[str]:
        words = {skill.name: f"chosen{_digest(skill.name)[:10]}" for skill in skills}
        copies = {
            f"{s.name}/SKILL.md": _STAND_IN.format(front_matter=s.front_matter, word=words[s.name])
            for s in skills
        }
        output = self.solver(Files().render(copies), task)
        if isinstance(output, WorkspaceOutput):
            output.release()
        if not output.strip():
            raise Unmeasured("the agent printed nothing")
        return [name for name, word in words.items() if word in output]


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()
