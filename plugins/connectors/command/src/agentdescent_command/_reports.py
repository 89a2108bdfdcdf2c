"""The file in which a command reports its steps and its spending, apart from its answer."""

from __future__ import annotations

import json
import math
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from agentdescent import ContractError, nearest_choice, report_trace, report_usage

VARIABLE = "AGENTDESCENT_REPORT"
_NOT_SPACE = re.compile(r"\S")
_AMOUNTS: dict[str, Any] = {"input_tokens": round, "output_tokens": round, "cost": float}
_FIELDS = ("trace", *_AMOUNTS)


def read_reports(path: Path, limit: int, cut_short: bool) -> None:
    """Pass on the file's steps, and the sum of its amounts."""
    if not path.is_file():
        return
    if path.stat().st_size > limit:
        raise ContractError(f"the command wrote over max_output ({limit:,} bytes) to {VARIABLE}")
    spent: dict[str, Any] = {}
    for report in map(_checked, _values(path.read_text("utf-8-sig", "replace"), cut_short)):
        steps = report.pop("trace", [])
        report_trace(*steps if isinstance(steps, list) else [steps])
        spent |= {name: spent.get(name, 0) + _AMOUNTS[name](n) for name, n in report.items()}
    if spent:
        report_usage(**spent)


def _values(text: str, cut_short: bool) -> Iterator[Any]:
    """JSON values one after another. A command that was `cut_short` may leave half of one."""
    decoder, position = json.JSONDecoder(), 0
    while start := _NOT_SPACE.search(text, position):
        try:
            value, position = decoder.raw_decode(text, start.start())
        except (ValueError, RecursionError) as error:
            if cut_short:
                return
            raise _malformed(text[position:], f"it is not JSON ({error})") from error
        yield value


def _checked(report: Any) -> dict[str, Any]:
    if not isinstance(report, dict):
        raise _malformed(report, 'each must be an object, such as {"trace": ["a step"]}')
    for name, value in report.items():
        if name not in _FIELDS:
            raise _malformed(report, f"it has no field {name!r}; {nearest_choice(name, _FIELDS)}")
        if name in _AMOUNTS and not (isinstance(value, int | float) and 0 <= value < math.inf):
            raise _malformed(report, f"{name} must be a number of 0 or more")
    return report


def _malformed(report: Any, cause: str) -> ContractError:
    return ContractError(f"the command wrote {str(report)[:200]!r} to {VARIABLE}, but {cause}")
