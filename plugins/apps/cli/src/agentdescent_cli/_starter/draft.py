"""What every first config has, whatever it is for."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

import tomli_w
from attrs import frozen

from agentdescent_cli._terminal.text import Row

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


@frozen
class Draft:
    """A config's text, and what `init` says of it. `starter` is a first prompt for `artifact`."""

    text: str
    artifact: Path
    rows: int
    inputs: list[str]
    expected: str | None
    scorer: str
    facts: list[Row]
    notes: list[str]
    has_model: bool = True
    starter: str | None = None


def line(key: str, value: Any) -> str:
    """A key in TOML, with a list on one line."""
    if isinstance(value, list):
        return f"{key} = [{', '.join(line('', item).partition(' = ')[2] for item in value)}]"
    return tomli_w.dumps({key: value}).strip()


def relative(path: Path, folder: Path) -> str:
    return Path(os.path.relpath(path.resolve(), folder.resolve())).as_posix()
