"""Tasks from CSV, TSV, JSON, JSON Lines and xlsx files."""

from agentdescent_data._chat import holds_messages
from agentdescent_data._reading import read_table
from agentdescent_data._table import Table, fold
from agentdescent_data._tasks import read_tasks, split_tasks

__all__ = ["Table", "fold", "holds_messages", "read_table", "read_tasks", "split_tasks"]
