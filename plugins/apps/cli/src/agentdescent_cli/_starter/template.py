"""The commented config that `init` writes."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

import tomli_w

from agentdescent_cli._config.data import default_rows
from agentdescent_cli._starter.guess import Guess

_SEARCH_IN_GATES, _LEAST_SEARCH = 8, 200
_EXAMPLES_A_LABEL, _FEWEST_EXAMPLES, _MOST_EXAMPLES = 4, 12, 80

_TEMPLATE = """\
# Paths are relative to this file. `agentdescent plan` checks it without a call.

[data]
{data}
test = {test} # rows that the search never sees; or a share, or another file
# The search learns from all the other rows. To keep some for judging its result only:
# held_out = {held_out}

[artifact]
{artifact}
# "document" has a model rewrite the prompt block by block; "examples" adds worked examples.
strategy = {strategy}

[model]
provider = "openai" # any OpenAI-compatible server; or "anthropic"
name = "gpt-4.1-mini"
base_url = "https://api.openai.com/v1" # for Ollama: "http://127.0.0.1:11434/v1"
temperature = 0
max_tokens = {max_tokens} # for each reply; a model that reasons needs more
# The key is read from OPENAI_API_KEY, or from the variable that api_key_env names.
# input_price = 0.40 # dollars for a million tokens; with prices, the bill has a cost
# output_price = 1.60

[score]
name = "{scorer}" # {description}; `agentdescent plugins --seat scorer` lists others

[run]
max_calls = {max_calls} # never passed; {test_calls} of them test the seed and the result
max_concurrency = 8 # calls in flight at once
# max_cost = 5.00 # in dollars; it needs prices
"""


def config_text(found: Guess, folder: Path, artifact: Path, has_prompt: bool) -> str:
    test, held_out = (default_rows(split, len(found.answers)) for split in ("test", "held_out"))
    by_example = bool(found.labels) and not has_prompt
    cap = min(_MOST_EXAMPLES, max(_FEWEST_EXAMPLES, _EXAMPLES_A_LABEL * len(found.labels)))
    return _TEMPLATE.format(
        data=_keys(
            path=_relative(found.path, folder),
            input=found.inputs if len(found.inputs) > 1 else found.inputs[0],
            expected=found.expected,
            encoding=None if found.encoding == "utf-8" else found.encoding,
            sheet=found.sheet,
        ),
        test=test,
        held_out=held_out,
        artifact=_keys(file=_relative(artifact, folder)),
        strategy=f'{{ name = "examples", max_examples = {cap} }}' if by_example else '"document"',
        max_tokens=32 if by_example else 2048,
        scorer=found.scorer,
        description=found.description,
        max_calls=2 * test + max(_LEAST_SEARCH, _SEARCH_IN_GATES * held_out),
        test_calls=2 * test,
    )


def _keys(**values: Any) -> str:
    return tomli_w.dumps({key: value for key, value in values.items() if value}).strip()


def _relative(path: Path, folder: Path) -> str:
    return Path(os.path.relpath(path.resolve(), folder.resolve())).as_posix()
