"""The file or directory that a run's result belongs to, as it stands now."""

from __future__ import annotations

from itertools import product
from pathlib import Path

from attrs import evolve, frozen

from agentdescent import ConfigError, EvolutionResult, StoredRun
from agentdescent_cli._config.schema import load_config
from agentdescent_cli._left_out import LeftOut, path_of, same_file, without
from agentdescent_cli._project import first_config, readable_config
from agentdescent_cli._source import Content, Source, digest_of, source_of


@frozen
class Target:
    """`now` is what the source holds, and `new` is the result.

    `spared` names the files that the result changes but that are left out of the artifact.
    """

    source: Source
    now: Content
    new: Content
    has_changed: bool
    spared: list[str]


def present_source(stored: StoredRun, config: Path) -> Source:
    """The run's source in the project whose config is now at `config`."""
    source = Source(**stored.metadata["source"])
    if source.kind == "parts":
        return _present_parts(source, config, _is_original(stored, config))
    if _is_original(stored, config):
        return source
    named = source_of(load_config(config))
    if named is None or named.kind != source.kind:
        raise ConfigError(f"the run began from a {source.kind}, but {config} names none")
    return evolve(source, path=named.path)


def read_target(stored: StoredRun, result: EvolutionResult, run: Path, config: Path) -> Target:
    """A source that holds another of the run's results has not changed: no edit would be lost."""
    source = present_source(stored, config)
    if source.kind == "file":
        left_out = LeftOut(Path(source.path), readable_config(config))
        if what := left_out.holds(Path(source.path)):
            raise ConfigError(f"{source.path} holds {what}, so it was left alone")
        now = source.read(left_out)
        applied = any(now == other.rendered for other in stored.results)
        has_changed = not applied and digest_of(now) != stored.metadata["source_digest"]
        return Target(source, now, result.rendered, has_changed, [])
    # If the run does not list what it left out, only the config can say where the data is.
    known = stored.metadata.get("left_out")
    loaded = readable_config(config) if known is not None else load_config(config)
    left_out = LeftOut(Path(source.path), loaded, run, known)
    now = source.read(left_out)
    seed, state = result.seed_state, result.state
    new = without(state, left_out.names)
    edited = {key: "" for key in {**seed, **state} if seed.get(key) != state.get(key)}
    spared = {path_of(key) for key in edited.keys() - without(edited, left_out.names).keys()}
    states = (seed, *(other.state for other in stored.results))
    has_changed = all(now != without(each, left_out.names) for each in states)
    return Target(source, now, new, has_changed, sorted(spared))


def check_not_shared(stored: StoredRun, config: Path, source: Source, paths: list[Path]) -> None:
    """Refuse to reach the original's files from a copy, by a link or by a path in its config."""
    if _is_original(stored, config) or not first_config(stored).exists():
        return
    began = Source(**stored.metadata["source"])
    if source.kind == "parts":
        files = [Path(place.file) for place in began.places.values() if place.file]
        pairs = list(product(paths, [*files, first_config(stored)]))
    else:
        paths = [Path(source.path), *paths]
        pairs = [(path, began.path / path.relative_to(source.path)) for path in paths]
    for path, original in pairs:
        if same_file(path, original):
            raise ConfigError(
                f"{path} also belongs to the project that this one was copied from, "
                f"{first_config(stored).parent}, so nothing was written; give the copy its own, "
                f"or add --config {config} to change it for both"
            )


def _present_parts(source: Source, config: Path, is_original: bool) -> Source:
    """A copy has its own files. In any project, a text that had no file may have been given one."""
    loaded = readable_config(config) if is_original else load_config(config)
    named = source_of(loaded) if loaded and loaded.has_parts else None
    now, parts = named.parts or {} if named else {}, dict(source.parts or {})
    for name, place in parts.items():
        if place["file"] and is_original:
            continue
        if name in now:
            parts[name] = now[name]
        elif place["file"]:
            raise ConfigError(f"the run began with a part {name}, but {config} names none")
    return evolve(source, path=str(config.parent.resolve()), parts=parts)


def _is_original(stored: StoredRun, config: Path) -> bool:
    began = first_config(stored)
    return config.name == began.name and same_file(config.parent, began.parent)
