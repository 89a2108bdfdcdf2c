"""Tasks from CSV, TSV, JSON, JSON Lines and xlsx files."""

from agentdescent_data._reading import read_table
from agentdescent_data._table import Table
from agentdescent_data._tasks import read_tasks, split_tasks

__all__ = ["Table", "read_table", "read_tasks", "split_tasks"]
