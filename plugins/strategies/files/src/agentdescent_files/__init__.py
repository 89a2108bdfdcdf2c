"""Strategies whose artifact is a directory, such as a skill."""

from agentdescent import hookimpl
from agentdescent_files._description import Description
from agentdescent_files._disk import read_directory, write_directory
from agentdescent_files._folder.strategy import Folder
from agentdescent_files._reserved import reserving
from agentdescent_files._skill import Skill, parse_skill, read_skill
from agentdescent_files._strategy import Files, RenderedFiles

__all__ = [
    "Description",
    "Files",
    "Folder",
    "RenderedFiles",
    "Skill",
    "parse_skill",
    "read_directory",
    "read_skill",
    "reserving",
    "write_directory",
]


@hookimpl
def agentdescent_strategy() -> dict[str, type[Files]]:
    return {"files": Files, "folder": Folder, "description": Description}
