"""Puts a request to a chooser that knows the candidate skill and its rivals."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from typing import Any, Literal

from agentdescent import (
    ConfigError,
    Rendered,
    Task,
    Unmeasured,
    UnusableReply,
    report_trace,
)
from agentdescent.abilities import HasWarnings, IsPriced, declared
from agentdescent.chat import require_plain
from agentdescent_files import Skill, parse_skill
from agentdescent_triggering._choosers import AgentChooser, ChatChooser, EmbeddingChooser
from agentdescent_triggering._rivals import read_rivals
from agentdescent_triggering._scorer import NOT_TRIGGERED, TRIGGERED


class TriggerSolver:
    """Says whether the artifact, a skill's folder, is chosen for a task's prompt.

    The output is `triggered`, or begins with `not triggered`. If the chooser fails, times out or
    gives no clear choice, the task is unmeasured.

    Args:
        model: The chooser, unless there is a `command`: a chat model, or the router.
        rivals: Folders that are the user's other skills, or that hold them.
        min_similarity: For the router, the cosine similarity under which it chooses no skill.
        command: The user's agent as the chooser. It runs in a fresh directory.
        skill_path: Where in that directory the agent looks for skills, such as `.claude/skills`.
        stdin: As for the solver `command`, as are `timeout` and `cwd`. The default is `prompt`.
    """

    def __init__(
        self,
        model: Any = None,
        *,
        rivals: Sequence[str | os.PathLike[str]] = (),
        min_similarity: float | None = None,
        command: Sequence[str] | None = None,
        skill_path: str | None = None,
        stdin: Literal["json", "prompt", "none"] | None = None,
        timeout: float | None = None,
        cwd: str | os.PathLike[str] | None = None,
    ) -> None:
        options = {"skill_path": skill_path, "stdin": stdin, "timeout": timeout}
        given: dict[str, Any] = {name: v for name, v in options.items() if v is not None}
        self._rivals = read_rivals(rivals)
        self._own_name: str | None = None
        self._chooser = _chooser(model, min_similarity, command, given, cwd)
        self._needs_rivals = isinstance(self._chooser, EmbeddingChooser) and min_similarity is None
        self.model = None if command else model
        self.metered = isinstance(self._chooser, ChatChooser)
        self.priced: bool | None = declared(self.model, IsPriced)
        self.warnings: Sequence[str] = declared(self.model, HasWarnings, ())
        agent = self._chooser.solver if isinstance(self._chooser, AgentChooser) else None
        self.source_files = agent.source_files if agent else []

    @property
    def identity(self) -> dict[str, Any]:
        """The chooser and the rivals, which must be the same when a run is resumed."""
        rivals = {name: skill.description for name, skill in sorted(self._rivals.items())}
        # The skill's own folder may lie among them. It is never used, and `apply` changes it.
        rivals = {name: text for name, text in rivals.items() if name != self._own_name}
        return {"trigger": self._chooser.identity, "rivals": rivals}

    def check_run(
        self, seed: Rendered, tasks: Sequence[Task], budgets: Mapping[str, float | None]
    ) -> None:
        own = _skill_of(seed)
        self._own_name = own.name
        if self._needs_rivals and not self._rivals.keys() - {own.name}:
            raise ConfigError(
                "an embedding model chooses the nearest skill, and there is only one; "
                "name some rivals, or set min_similarity"
            )
        for task in tasks:
            require_plain(task, "the solver 'trigger'")
        if isinstance(self._chooser, AgentChooser):
            self._chooser.solver.check_run(seed, tasks, budgets)

    def __call__(self, rendered: Rendered, task: Task) -> str:
        own = _skill_of(rendered)
        skills = self._rivals | {own.name: own}  # The seed may lie among the rivals.
        try:
            chosen = self._chooser([*skills.values()], task)
        except UnusableReply as failure:
            # A score of 0 would count a crash or a timeout against the description.
            if failure.cause == "empty":  # The engine tries this again before it gives up.
                raise
            raise Unmeasured(f"the chooser failed: {failure}") from failure
        if own.name in chosen:
            return TRIGGERED
        report_trace(*(f"It chose {name}: {skills[name].description}" for name in chosen))
        return f"{NOT_TRIGGERED}: it chose {', '.join(chosen) or 'no skill'}"


def _chooser(
    model: Any,
    min_similarity: float | None,
    command: Sequence[str] | None,
    options: dict[str, Any],
    cwd: str | os.PathLike[str] | None,
) -> AgentChooser | ChatChooser | EmbeddingChooser:
    embeds = command is None and hasattr(model, "similarities")
    if min_similarity is not None and not (embeds and -1 <= min_similarity <= 1):
        raise ConfigError("min_similarity is for the router as the chooser, and is from -1 to 1")
    if command is not None:
        if "skill_path" not in options:
            raise ConfigError(
                "a command needs skill_path, the folder in which the agent looks for skills"
            )
        return AgentChooser(command, cwd=cwd, **options)
    if options:
        raise ConfigError(f"{', '.join(options)} would have no effect without a command")
    if embeds:
        return EmbeddingChooser(model, min_similarity)
    if not callable(model):
        raise ConfigError("the solver 'trigger' needs a model or a command, to choose a skill")
    return ChatChooser(model)


def _skill_of(rendered: Rendered) -> Skill:
    if "SKILL.md" not in rendered.state:
        raise ConfigError("the solver 'trigger' needs a skill's directory as the artifact")
    return parse_skill(rendered.state["SKILL.md"])
