"""`agentdescent skill`."""

from __future__ import annotations

from importlib.resources import files
from pathlib import Path

import click

from agentdescent import ConfigError
from agentdescent_cli._commands.common import PATH, json_option
from agentdescent_cli._terminal.text import near, print_json, say

_PATH = "agentdescent/SKILL.md"


@click.command()
@click.argument("directory", type=PATH, required=False)
@json_option
def skill(directory: Path | None, as_json: bool) -> None:
    """Print the skill that teaches a coding agent these commands, or put it in DIRECTORY.

    DIRECTORY is where your agent looks for skills, such as .claude/skills.
    """
    content = files("agentdescent_cli").joinpath(f"skills/{_PATH}").read_bytes()
    path = directory and directory / _PATH
    if path and not (path.is_file() and path.read_bytes() == content):
        if path.exists() or path.is_symlink():
            raise ConfigError(f"{path} exists already, and differs; remove it to get this version")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
    if as_json:
        print_json({"path": path and str(path), "text": content.decode()})
    elif path:
        say(f"The skill is in {near(path)}")
    else:
        click.echo(content, nl=False)
