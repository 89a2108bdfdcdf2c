"""Whether a file parses in the language that its name or its first line gives. None is run."""

from __future__ import annotations

import json
import re
import shutil
import subprocess
import tomllib
import warnings
from collections.abc import Callable
from functools import lru_cache, partial
from pathlib import PurePosixPath

import yaml

_INTERPRETER = re.compile(r"#![^\n]*?\b(python|bash|dash|zsh|ksh|sh)[0-9.]*(?!\S)")
_SHELL_SECONDS = 30


@lru_cache(maxsize=4096)  # An edit leaves most files as they were.
def syntax_error(path: str, text: str) -> str | None:
    """Why the text does not parse, or `None` if it does or its language is not known."""
    parse = _PARSERS.get(PurePosixPath(path).suffix.lower())
    if (named := _INTERPRETER.match(text)) and parse in (None, _PARSERS[".sh"]):
        parse = partial(compile_python, path) if named[1] == "python" else partial(_shell, named[1])
    try:
        if parse:
            parse(text.removeprefix("\ufeff"))
    except (SyntaxError, ValueError, yaml.YAMLError, RecursionError, MemoryError) as error:
        return " ".join(str(error).split()) or type(error).__name__
    return None


def compile_python(path: str, source: str) -> None:
    with warnings.catch_warnings(action="ignore"):
        compile(source.encode(), path, "exec", dont_inherit=True)


def _shell(name: str, text: str) -> None:
    """Only a shell knows its grammar. Where it is not installed, the script cannot run either."""
    if not (shell := shutil.which(name)):
        return
    # A script may turn extended patterns on, but under -n that line is not carried out.
    options = ["-O", "extglob"] if name == "bash" else []
    done = subprocess.run(
        [shell, *options, "-n"],
        input=text.encode(),
        capture_output=True,
        env={},
        timeout=_SHELL_SECONDS,
    )
    complaint = done.stderr.decode(errors="replace").replace(f"{shell}: ", "")
    # Bash only warns of a here-document that never ends.
    if done.returncode or "here-document" in complaint:
        raise SyntaxError(complaint)


_PARSERS: dict[str, Callable[[str], object]] = {
    ".json": json.loads,
    ".jsonl": lambda text: [json.loads(line) for line in text.split("\n") if line.strip()],
    ".toml": tomllib.loads,
    # Composing builds no objects, so a file may use tags of its own.
    **dict.fromkeys((".yaml", ".yml"), lambda text: [*yaml.compose_all(text, yaml.SafeLoader)]),
    **dict.fromkeys((".sh", ".bash"), partial(_shell, "bash")),
    ".zsh": partial(_shell, "zsh"),
}
