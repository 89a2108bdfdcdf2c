"""Tasks from CSV, TSV, JSON, JSON Lines and xlsx files."""

from agentdescent_data._reading import read_table
from agentdescent_data._table import Table, fold
from agentdescent_data._tasks import read_tasks, split_tasks

__all__ = ["Table", "fold", "read_table", "read_tasks", "split_tasks"]
