"""The rows whose label the reflector doubted. A result has only their ids."""

from __future__ import annotations

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from agentdescent import ConfigError, EvolutionResult, Task

_FILE = "flagged.json"


def save_flagged(result: EvolutionResult, tasks: Iterable[Task], run_dir: Path) -> None:
    """Copy the rows into the run directory, since their owner is about to change the data."""
    rows = {t.id: {"input": t.prompt, "label": t.expected} for t in tasks if t.id in result.flagged}
    if rows:
        text = json.dumps(_read(run_dir) | rows, indent=2)  # an earlier result may need others
        (draft := run_dir / f"{_FILE}.new").write_text(text, encoding="utf-8")
        draft.replace(run_dir / _FILE)


def saved_tasks(run_dir: Path) -> list[Task]:
    return [Task(id_, row["input"], expected=row["label"]) for id_, row in _read(run_dir).items()]


def flagged_rows(result: EvolutionResult, run_dir: Path) -> list[dict[str, Any]]:
    """`input` and `label` are `None` for a row that `run` has not copied."""
    saved, unknown = _read(run_dir), {"input": None, "label": None}
    return [
        {"id": id_, **saved.get(id_, unknown), "reason": reason}
        for id_, reason in result.flagged.items()
    ]


def _read(run_dir: Path) -> dict[str, dict[str, Any]]:
    if not (path := run_dir / _FILE).exists():
        return {}
    try:
        rows = json.loads(path.read_bytes())
        return {id_: {"input": row["input"], "label": row["label"]} for id_, row in rows.items()}
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise ConfigError(f"{path} is damaged; delete it, and `run` writes it again") from error
