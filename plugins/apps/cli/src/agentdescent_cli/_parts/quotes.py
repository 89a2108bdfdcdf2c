"""Keeps the config's quotes in step with the files, so that it still finds its parts."""

from __future__ import annotations

import codecs
import re
import tomllib
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import tomli_w

from agentdescent import ConfigError
from agentdescent_cli._config.schema import read_text
from agentdescent_cli._parts.literal import newline_of, spliced

_TOKEN = re.compile(
    r"""#[^\n]*|"{3}(?:\\.|[^\\])*?"{3,5}|'{3}.*?'{3,5}|"(?:\\.|[^\\"])*"|'[^']*'""", re.DOTALL
)


def requoted(config: Path, texts: Mapping[str, str]) -> bytes:
    """The config with a new `text` for each of these parts, and all else as it is."""
    source = read_text(config)
    for name, text in texts.items():
        source = _with_text(source, name, text, config)
    has_mark = config.read_bytes().startswith(codecs.BOM_UTF8)
    return source.encode("utf-8-sig" if has_mark else "utf-8", "replace")


def _with_text(source: str, name: str, text: str, config: Path) -> str:
    wanted = tomllib.loads(source)
    wanted["artifact"]["parts"][name]["text"] = text
    spelled = tomli_w.dumps({"x": text}, multiline_strings="\r" not in text).removeprefix("x = ")
    spelled = spelled.rstrip("\n").replace("\n", newline_of(source))
    # The parser gives no positions, so each string is tried until the right one has changed.
    for token in _TOKEN.finditer(source):
        changed = spliced(source, [(*token.span(), spelled)])
        with suppress(tomllib.TOMLDecodeError):
            if tomllib.loads(changed) == wanted:
                return changed
    raise ConfigError(f"cannot update the text of part {name} in {config}, so nothing was written")
