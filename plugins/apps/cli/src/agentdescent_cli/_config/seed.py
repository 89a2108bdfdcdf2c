"""The [artifact] table: what a run begins with, and what is left out of it."""

from __future__ import annotations

from pathlib import Path

from attrs import Factory, frozen

from agentdescent import ConfigError
from agentdescent_cli._config.schema import Config
from agentdescent_cli._left_out import LeftOut, path_of, without
from agentdescent_cli._parts.copies import read_copies
from agentdescent_cli._parts.files import is_yaml, open_files, texts_in
from agentdescent_cli._parts.places import places_of
from agentdescent_cli._source import Content, Source, contexts_of, source_of
from agentdescent_cli._stored import stored_run
from agentdescent_document import Parts


@frozen
class Seed:
    """`left_out` maps each path that is no part of a directory artifact to what it holds.

    `leaked` lists such files that a resumed run has in its seed all the same. Parts have their
    rendering as `content`, and `contexts` for `apply` to compare.
    """

    content: Content | None
    left_out: dict[str, str] = Factory(dict)
    leaked: list[str] = Factory(list)
    contexts: dict[str, str] | None = None
    cautions: list[str] = Factory(list)

    @property
    def warnings(self) -> list[str]:
        if not self.leaked:
            return self.cautions
        return [
            f"this run began with {', '.join(self.leaked)} in its artifact and goes on that way, "
            "so its scores cannot be trusted; to leave that out, use a new run directory"
        ]


def read_seed(config: Config, run_dir: Path | None, instead: Path | None) -> Seed:
    """The config's artifact, or the file or directory `instead`."""
    if config.has_parts:
        return _read_parts(config, run_dir, instead)
    source = source_of(config) or _strategy_directory(config)
    known: dict[str, str] = {}
    if instead:
        # Another version of the directory may have its own, older data in the same places.
        known = LeftOut(Path(source.path), config).names if source else {}
        kind = "directory" if instead.is_dir() else "file"
        source = source_of(config, {kind: str(instead)})
    if source is None:
        return Seed(config.artifact.get("text"))
    stored = stored_run(run_dir) if source.kind == "directory" else None
    if stored:
        known = stored.metadata.get("left_out", {})
    left_out = LeftOut(path := Path(source.path), config, run_dir, known)
    if what := left_out.holds(path):
        raise ConfigError(f"{path} holds {what}, so it cannot be the artifact; name another")
    content = source.read(left_out)
    seed = Seed(content, dict(sorted(left_out.names.items())), cautions=_cautions(config, source))
    return _as_begun(seed, stored.result.seed_state) if stored else seed


def _cautions(config: Config, source: Source) -> list[str]:
    path = Path(source.path)
    has_fields = source.kind == "file" and (is_yaml(path) or path.suffix.lower() == ".json")
    if not has_fields or source.pointer is not None or config.solver:
        return []
    return [
        f"all of {path.name} is sent as the prompt; if the prompt is one of its fields, name that "
        'under [artifact], as in pointer = "/system"'
    ]


def _read_parts(config: Config, run_dir: Path | None, instead: Path | None) -> Seed:
    places = places_of(config)
    if instead:
        return Seed(_rendering(read_copies(instead, places)))
    files = open_files(places, LeftOut(config.folder, config, run_dir))
    texts = {name: place.text or "" for name, place in places.items()} | texts_in(files)
    return Seed(_rendering(texts), contexts=contexts_of(files))


def _rendering(texts: dict[str, str]) -> str:
    """The run's own strategy parses this, since its locks decide where the blocks are."""
    strategy = Parts(texts)
    return str(strategy.render(strategy.initial()))


def _strategy_directory(config: Config) -> Source | None:
    """The directory that a strategy for directories would read by its own option."""
    table = config.artifact.get("strategy")
    if "text" in config.artifact or not isinstance(table, dict):
        return None
    is_files = str(table.get("name")).rpartition(":")[2] in ("files", "folder", "description")
    if is_files and isinstance(table.get("directory"), str):
        return source_of(config, {"directory": table["directory"]})
    return None


def _as_begun(seed: Seed, begun: dict[str, str]) -> Seed:
    """Release 0.1.0 left nothing out, and its runs can resume only from the seed that they had."""
    rest = without(begun, seed.left_out)
    if rest == begun or rest != seed.content:
        return seed
    leaked = sorted({path_of(key) for key in begun.keys() - rest.keys()})
    return Seed(begun, leaked=leaked)
