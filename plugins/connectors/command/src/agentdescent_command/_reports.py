"""The file in which a command reports its steps and its spending, apart from its answer."""

from __future__ import annotations

import json
import math
import re
from pathlib import Path
from typing import Any

from agentdescent import ContractError, nearest_choice, report_trace, report_usage

VARIABLE = "AGENTDESCENT_REPORT"
_NOT_SPACE = re.compile(r"\S")
_AMOUNTS = {"input_tokens": (int,), "output_tokens": (int,), "cost": (int, float)}
_FIELDS = ("trace", *_AMOUNTS)


def read_reports(path: Path, limit: int, cut_short: bool) -> None:
    """Pass on each object in the file. A command that was `cut_short` may leave half of one."""
    if not path.is_file():
        return
    if path.stat().st_size > limit:
        raise ContractError(f"the command wrote over max_output ({limit:,} bytes) to {VARIABLE}")
    text, decoder, position = path.read_text("utf-8-sig", "replace"), json.JSONDecoder(), 0
    while start := _NOT_SPACE.search(text, position):
        try:
            report, position = decoder.raw_decode(text, start.start())
        except (ValueError, RecursionError) as error:
            if cut_short:
                return
            raise _malformed(text[position:], f"it is not JSON ({error})") from error
        _pass_on(report)


def _pass_on(report: Any) -> None:
    if not isinstance(report, dict):
        raise _malformed(report, 'each must be an object, such as {"trace": ["a step"]}')
    for name, value in report.items():
        if name not in _FIELDS:
            raise _malformed(report, f"it has no field {name!r}; {nearest_choice(name, _FIELDS)}")
        if name in _AMOUNTS and not (isinstance(value, _AMOUNTS[name]) and 0 <= value < math.inf):
            raise _malformed(report, f"{name} must be an amount of 0 or more")
    if "trace" in report:
        steps = report.pop("trace")
        report_trace(*steps if isinstance(steps, list) else [steps])
    if report:
        report_usage(**report)


def _malformed(report: Any, cause: str) -> ContractError:
    return ContractError(f"the command wrote {str(report)[:200]!r} to {VARIABLE}, but {cause}")
