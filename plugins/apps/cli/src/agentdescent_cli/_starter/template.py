"""The commented config for a file of examples."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from agentdescent_cli._config.data import default_rows
from agentdescent_cli._starter.draft import HEADER, MODEL, Draft, line, relative
from agentdescent_cli._starter.examples import Examples
from agentdescent_cli._terminal.text import count, near

_SEARCH_IN_GATES, _LEAST_SEARCH = 8, 200

_TEMPLATE = """\
{header}
[data]
{data}
test = {test} # rows that the search never sees; or a share, or another file
# The search learns from all the other rows. To keep some for judging its result only:
# held_out = {held_out}

[artifact]
{artifact}
# The optimizer chooses how to edit it. To add worked examples instead of rewriting it:
# strategy = "examples"

[model]
{model}

[score]
# {description}. `agentdescent plugins --seat scorer` lists the scorers.
{score}

[run]
max_calls = {max_calls} # never passed; {test_calls} of them test the seed and the result
max_concurrency = 8 # calls in flight at once
# max_cost = 5.00 # in dollars; it needs prices
"""


def examples_draft(found: Examples, data: Path, prompt: Path, folder: Path, is_new: bool) -> Draft:
    """The config, with its paths from `folder`. A prompt that `is_new` gets a starter's text."""
    test, held_out = (default_rows(split, found.rows) for split in ("test", "held_out"))
    inputs, expected, kind = found.columns["input"], found.columns["expected"], found.kind
    columns = found.columns | {"input": inputs if len(inputs) > 1 else inputs[0]}
    calls = 2 if kind.scorer == "judge" else 1
    text = _TEMPLATE.format(
        header=HEADER,
        data=_lines(path=relative(data, folder), **columns),
        test=test,
        held_out=held_out,
        artifact=_lines(file=relative(prompt, folder), template=found.template),
        model=MODEL,
        description=f"The answers are {kind.description}",
        score=_lines(name=kind.scorer, **kind.options),
        max_calls=calls * (2 * test + max(_LEAST_SEARCH, _SEARCH_IN_GATES * held_out)),
        test_calls=calls * 2 * test,
    )
    facts = [
        ("Data", f"{count(found.rows, 'row')}: the answers are {kind.description}"),
        ("Input", ", ".join(inputs)),
        *([("Expected", expected)] if expected else []),
        ("Scorer", kind.scorer),
        ("Prompt", near(prompt) + " (a starter: make it your own)" * is_new),
    ]
    return Draft(
        text=text,
        artifact=prompt,
        rows=found.rows,
        inputs=inputs,
        expected=expected,
        scorer=kind.scorer,
        facts=facts,
        notes=found.notes,
        starter=kind.prompt if is_new else None,
    )


def _lines(**values: Any) -> str:
    return "\n".join(line(key, value) for key, value in values.items() if value)
