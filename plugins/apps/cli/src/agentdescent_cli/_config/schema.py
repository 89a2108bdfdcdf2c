"""The tables of a config and their keys. Plugins and core check the options that are theirs."""

from __future__ import annotations

import tomllib
from collections.abc import Collection, Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from attrs import fields, frozen

from agentdescent import AggregatorConfig, ConfigError, Policies, nearest_choice

Table = dict[str, Any]
Kind = tuple[str, tuple[type, ...]]

_TEXT: Kind = ("text", (str,))
_SPLIT: Kind = ("a file, a number of rows or a share", (str, int, float))
_PLUGIN: Kind = ("a name or a table", (str, dict))
_CHECKED_BY_CORE: Kind = ("", (str, int, float, bool, list, dict))
_LIKE: dict[type, Kind] = {
    bool: ("true or false", (bool,)),
    int: ("a whole number", (int,)),
    float: ("a number", (int, float)),
}

BUDGETS = ("max_calls", "max_tokens", "max_cost", "max_seconds")
_RUN_KEYWORDS = (
    *BUDGETS,
    "rounds",
    "max_rollouts",
    "target_reward",
    "patience",
    "asynchronous",
    "n_workers",
    "max_concurrency",
    "retries",
    "outage_wait",
    "timeout",
    "seed",
    "shuffle",
    "samples",
    "proposal_batch",
    "self_verify",
    "solved_threshold",
    "cheap_eval_tasks",
    "oracle_budget",
    "artifact_id",
    "blast_radius",
)

KEYS: dict[str, dict[str, Kind]] = {
    "data": {
        "path": _TEXT,
        "input": ("a column or a list of columns", (str, list)),
        "expected": _TEXT,
        "history": _TEXT,
        "images": _TEXT,
        "tools": _TEXT,
        "files": _TEXT,
        "group": _TEXT,
        "variables": ("a column or a list of columns", (str, list)),
        "held_out": _SPLIT,
        "test": _SPLIT,
        "seed": _LIKE[int],
        "encoding": _TEXT,
        "sheet": _TEXT,
    },
    "artifact": {
        "file": _TEXT,
        "pointer": _TEXT,
        "text": _TEXT,
        "template": _TEXT,
        "directory": _TEXT,
        "parts": ("a table of parts by name", (dict,)),
        "strategy": _PLUGIN,
    },
    "policies": {f.name: _PLUGIN for f in fields(Policies) if f.name != "aggregator_factory"},
    "pipeline": {
        f.name: _LIKE[float if str(f.type) == "float" else type(f.default)]
        for f in fields(AggregatorConfig)
        if f.name != "trust_region_policy"
    },
    "run": dict.fromkeys(_RUN_KEYWORDS, _CHECKED_BY_CORE)
    | {"held_out_frac": ("a share", (float,)), "executor": _PLUGIN, "run_dir": _TEXT},
}
TABLES = (*KEYS, "model", "reflector", "solver", "score", "constraints")


@frozen
class Config:
    """A config whose keys are known and of the right kind. A table left out is empty."""

    path: Path
    data: Table
    artifact: Table
    model: Table
    reflector: Table
    solver: Table
    score: Table
    constraints: Table
    policies: Table
    pipeline: Table
    run: Table

    @property
    def folder(self) -> Path:
        return self.path.parent

    @property
    def has_parts(self) -> bool:
        return "parts" in self.artifact

    @property
    def run_dir(self) -> Path:
        return self.folder / str(self.run.get("run_dir", f"runs/{self.path.stem}"))


def load_config(path: Path) -> Config:
    try:
        document = tomllib.loads(read_text(path))
    except tomllib.TOMLDecodeError as error:
        raise ConfigError(f"{path} is not valid TOML: {error}") from error
    except RecursionError:
        raise ConfigError(f"{path} nests its tables too deeply to be read") from None
    check_tables(document)
    config = Config(path.absolute(), **{name: document.get(name, {}) for name in TABLES})
    _check_whole(config)
    return config


def check_tables(document: Mapping[str, Any]) -> None:
    """Check the names and kinds of a config's keys, or of a fragment's."""
    for name, table in document.items():
        if name not in TABLES:
            what = f"table [{name}]" if isinstance(table, dict) else f"top-level key {name!r}"
            raise ConfigError(f"the config has no {what}; {_advice(name, TABLES)}")
        if not isinstance(table, dict):
            raise ConfigError(f"{name} must be a table: write [{name}] above its keys")
        if name in KEYS:
            _check_table(name, table)


def read_text(path: Path) -> str:
    """A user's file, with its line endings as they are."""
    try:
        return path.read_bytes().decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise ConfigError(f"{path} is not UTF-8 text (byte {error.start}); save it so") from error
    except FileNotFoundError as error:
        raise no_such_path(path) from error
    except OSError as error:
        raise ConfigError(f"cannot read {path}: {error.strerror}") from error


def no_such_path(path: Path) -> ConfigError:
    beside = [entry.name for entry in path.parent.glob("*")]
    close = get_close_matches(path.name, beside, n=1)
    hint = f"; did you mean {str(path.with_name(close[0]))!r}?" if close else ""
    return ConfigError(f"{path.absolute()} does not exist{hint}")


def _check_table(name: str, table: Mapping[str, Any]) -> None:
    for key, value in table.items():
        if key not in KEYS[name]:
            raise ConfigError(f"[{name}] has no key {key!r}; {_advice(key, KEYS[name])}")
        wanted, types = KEYS[name][key]
        if type(value) not in types:
            raise ConfigError(f"[{name}] {key} must be {wanted or 'a plain value'}, not {value!r}")


def _advice(key: str, choices: Collection[str]) -> str:
    homes = [f"[{name}]" for name, keys in KEYS.items() if key in keys]
    return f"it belongs under {homes[0]}" if homes else nearest_choice(key, choices)


def _check_whole(config: Config) -> None:
    # A skill's cases name their own input.
    for key in ("path",) if config.data.get("path", "").endswith(".json") else ("path", "input"):
        if key not in config.data:
            raise ConfigError(f"[data] needs the key {key!r}")
    columns = config.data.get("input", "prompt")
    if not columns or not all(isinstance(column, str) for column in columns):
        raise ConfigError(f"[data] input must name at least one column, not {columns!r}")
    if not all(isinstance(column, str) for column in config.data.get("variables", ())):
        raise ConfigError(f"[data] variables must name columns, not {config.data['variables']!r}")
    seeds = [key for key in ("file", "text", "directory", "parts") if key in config.artifact]
    if len(seeds) > 1:
        raise ConfigError(f"[artifact] has both {seeds[0]} and {seeds[1]}; keep one")
    if "held_out" in config.data and "held_out_frac" in config.run:
        raise ConfigError("[data] held_out and [run] held_out_frac say the same thing; keep one")
    if not config.model and not config.solver:
        raise ConfigError("the config needs a [model], or a [solver], to run the artifact")
    _check_prompt(config)
    _check_parts(config)


def _check_prompt(config: Config) -> None:
    if "pointer" in config.artifact and "file" not in config.artifact:
        raise ConfigError(
            "[artifact] has a pointer, so it needs the JSON or YAML `file` to look in"
        )
    if (template := config.artifact.get("template")) not in (None, "jinja"):
        raise ConfigError(f'[artifact] template must be "jinja" or left out, not {template!r}')
    if template and config.solver:
        raise ConfigError(
            "[artifact] template is for a [model] alone, as a [solver] fills in the prompt itself"
        )


def _check_parts(config: Config) -> None:
    strategy = config.artifact.get("strategy", "parts" if config.has_parts else None)
    table = strategy if isinstance(strategy, dict) else {"name": strategy}
    fits = str(table.get("name")).rpartition(":")[2] == "parts"
    if fits and ("texts" in table or not config.has_parts):
        raise ConfigError("the strategy 'parts' takes its texts from [artifact.parts] only")
    if not config.has_parts:
        return
    if not config.artifact["parts"]:
        raise ConfigError('[artifact.parts] is empty; name a part, as in planner = "planner.md"')
    if not fits:
        raise ConfigError(
            f"[artifact.parts] needs the strategy 'parts', not {table.get('name')!r}; "
            "name that one, or none"
        )
    if not config.solver:
        raise ConfigError(
            "[artifact.parts] needs a [solver] that puts each part to use; "
            "a [model] alone takes one prompt"
        )
