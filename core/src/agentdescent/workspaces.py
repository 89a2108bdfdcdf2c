"""The files that a task comes with, and the directory in which a solver has worked on them."""

from agentdescent._contracts.task_files import TaskFiles, files_of
from agentdescent._contracts.workspaces import WorkspaceOutput

__all__ = ["TaskFiles", "WorkspaceOutput", "files_of"]
