"""A strategy whose artifact is a directory."""

from agentdescent import hookimpl
from agentdescent_files._disk import read_directory, write_directory
from agentdescent_files._reserved import reserving
from agentdescent_files._strategy import Files, RenderedFiles

__all__ = ["Files", "RenderedFiles", "read_directory", "reserving", "write_directory"]


@hookimpl
def agentdescent_strategy() -> dict[str, type[Files]]:
    return {"files": Files}
