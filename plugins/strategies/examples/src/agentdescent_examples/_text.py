"""The artifact as text: an instruction, a heading, and one line of JSON for each example."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Mapping
from functools import lru_cache

from attrs import field, frozen

from agentdescent import ConfigError

_HEADING = "## Examples"
# A prompt may have this heading over examples in prose, which are then part of its instruction.
_SECTION = re.compile(rf'^{_HEADING}[ \t\r]*\n(?=\s*\{{\s*"input")', re.MULTILINE)
FORM = '{"input": "...", "output": "..."}'


@frozen
class Example:
    """An input and its right answer. `fields` fills the instruction's other placeholders."""

    input: str
    output: str
    fields: Mapping[str, str] = field(factory=dict, hash=False)


def read_examples(text: str) -> tuple[str, list[Example]]:
    """The instruction and the examples in an artifact's text.

    Raises `ConfigError`, naming the line, where one under the heading is not an example.
    """
    sections = list(_SECTION.finditer(text))
    if not sections:
        return text, []
    start, end = sections[-1].span()
    examples = []
    for number, line in enumerate(text[end:].split("\n"), text.count("\n", 0, end) + 1):
        if example := example_in(line):
            examples.append(example)
        elif line.strip():
            raise ConfigError(
                f"line {number} of the artifact is under {_HEADING!r}, so it must be {FORM}, "
                f"not {line[:80]!r}; other text goes above that heading"
            )
    return text[:start].removesuffix("\n").removesuffix("\n"), examples


def write(instruction: str, lines: Iterable[str]) -> str:
    if not (listed := "\n".join(lines)):
        return instruction
    above = f"{instruction}\n\n" if instruction else ""
    return f"{above}{_HEADING}\n{listed}\n"


def line_of(example: Example) -> str:
    fields = {"fields": dict(sorted(example.fields.items()))} if example.fields else {}
    data = {"input": example.input, "output": example.output, **fields}
    return json.dumps(data, ensure_ascii=False)


@lru_cache(maxsize=1 << 15)  # a run's artifacts share nearly all their lines
def example_in(line: str) -> Example | None:
    try:
        example = Example(**json.loads(line))
        values = [example.input, example.output, *example.fields.values()]
    except (AttributeError, RecursionError, TypeError, ValueError):
        return None
    is_text = all(isinstance(value, str) for value in values)
    return example if is_text and example.output.strip() else None
