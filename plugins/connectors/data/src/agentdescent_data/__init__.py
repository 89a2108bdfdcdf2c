"""Tasks from CSV, TSV, JSON, JSON Lines, xlsx and Parquet files, and from data frames."""

from agentdescent_data._chat import holds_messages
from agentdescent_data._duplicates import duplicates, near_duplicates
from agentdescent_data._jinja import JinjaPrompt, with_jinja
from agentdescent_data._reading import read_table
from agentdescent_data._splitting import split_tasks, take_tasks
from agentdescent_data._table import Table, fold
from agentdescent_data._tasks import read_tasks

__all__ = [
    "JinjaPrompt",
    "Table",
    "duplicates",
    "fold",
    "holds_messages",
    "near_duplicates",
    "read_table",
    "read_tasks",
    "split_tasks",
    "take_tasks",
    "with_jinja",
]
