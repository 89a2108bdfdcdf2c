"""The commented config that `init` writes."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

import tomli_w

from agentdescent_cli._config.data import default_rows
from agentdescent_cli._starter.examples import Examples

_SEARCH_IN_GATES, _LEAST_SEARCH = 8, 200

HEADER = "# Paths are relative to this file. `agentdescent plan` checks it without a call.\n"
MODEL = """\
provider = "openai" # any OpenAI-compatible server; or "anthropic"
name = "gpt-4.1-mini"
base_url = "https://api.openai.com/v1" # for Ollama: "http://127.0.0.1:11434/v1"
api_key_env = "OPENAI_API_KEY" # the variable whose key is sent to base_url; "" sends none
max_tokens = 8192 # for each reply, with room for a model that reasons first
# temperature = 0 # makes scores steadier, but models that reason refuse it
# input_price = 0.40 # dollars for a million tokens; with prices, the bill has a cost
# output_price = 1.60"""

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


def config_text(found: Examples, data: Path, artifact: Path, folder: Path) -> str:
    test, held_out = (default_rows(split, found.rows) for split in ("test", "held_out"))
    inputs, kind = found.columns["input"], found.kind
    columns = found.columns | {"input": inputs if len(inputs) > 1 else inputs[0]}
    calls = 2 if kind.scorer == "judge" else 1
    return _TEMPLATE.format(
        header=HEADER,
        data=keys(path=relative(data, folder), **columns),
        test=test,
        held_out=held_out,
        artifact=keys(file=relative(artifact, folder)),
        model=MODEL,
        description=f"The answers are {kind.description}",
        score=keys(name=kind.scorer, **kind.options),
        max_calls=calls * (2 * test + max(_LEAST_SEARCH, _SEARCH_IN_GATES * held_out)),
        test_calls=calls * 2 * test,
    )


def keys(**values: Any) -> str:
    """Lines of TOML, without the keys that have no value."""
    return tomli_w.dumps({key: value for key, value in values.items() if value}).strip()


def relative(path: Path, folder: Path) -> str:
    return Path(os.path.relpath(path.resolve(), folder.resolve())).as_posix()
