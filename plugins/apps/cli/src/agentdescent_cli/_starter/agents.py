"""The coding agent that runs a skill."""

from __future__ import annotations

import os
import shlex
import shutil
from pathlib import Path

from attrs import frozen

from agentdescent import ConfigError


@frozen
class Agent:
    """Each command reads its prompt on standard input. Only `solve` may write files."""

    solve: list[str]
    reflect: list[str]
    skill_path: str = ".claude/skills"
    allow_scripts: str | None = None
    """What `solve` lacks to run a skill's scripts. It is for the user to give an agent a shell."""


_CLAUDE = ["claude", "--print", "--no-session-persistence"]
_CODEX = ["codex", "exec", "--skip-git-repo-check", "--ephemeral", "--sandbox"]
_GEMINI = ["gemini", "--skip-trust"]
KNOWN = {
    "claude": Agent(
        [*_CLAUDE, "--permission-mode", "acceptEdits"],
        [*_CLAUDE, "--tools", ""],
        allow_scripts='"--allowedTools", "Bash"',
    ),
    "codex": Agent(
        [*_CODEX, "workspace-write", "-"], [*_CODEX, "read-only", "-"], ".agents/skills"
    ),
    "gemini": Agent(
        [*_GEMINI, "--approval-mode", "auto_edit", "--prompt", "Do the task above."],
        [*_GEMINI, "--prompt", "Reply as the text above asks."],
        ".gemini/skills",
        allow_scripts="a flag that allows its shell tool",
    ),
}
USUAL = KNOWN["claude"]


def installed_agent() -> Agent | None:
    return next((agent for name, agent in KNOWN.items() if shutil.which(name)), None)


def named_agent(line: str, folder: Path) -> Agent:
    """A known agent by its name, or a command line whose files are then found from `folder`."""
    if line in KNOWN:
        return KNOWN[line]
    try:
        words = [_seen_from(folder, word) for word in shlex.split(line)]
    except ValueError as error:
        raise ConfigError(f"--agent is not a command line: {error}") from error
    if not words:
        raise ConfigError(f"--agent is blank; give a command line, or one of {', '.join(KNOWN)}")
    like = KNOWN.get(Path(words[0]).name, USUAL)
    return Agent(words, words, like.skill_path)


def _seen_from(folder: Path, word: str) -> str:
    if Path(word).is_absolute() or not os.path.isfile(word):  # noqa: PTH113 - it never raises
        return word
    path = Path(os.path.relpath(word, folder)).as_posix()
    return path if "/" in path else f"./{path}"
