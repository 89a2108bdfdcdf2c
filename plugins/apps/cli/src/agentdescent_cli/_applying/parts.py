"""What a result of several parts asks of the files that they came from."""

from __future__ import annotations

from pathlib import Path

from attrs import frozen

from agentdescent import EvolutionResult, StoredRun
from agentdescent_cli._applying.changes import Changes
from agentdescent_cli._applying.overwrite import mode_of
from agentdescent_cli._config.schema import Config
from agentdescent_cli._left_out import LeftOut
from agentdescent_cli._parts.files import PartFile, open_files, texts_in
from agentdescent_cli._parts.places import Place, places_of
from agentdescent_cli._parts.quotes import requoted
from agentdescent_cli._source import Source, contexts_of
from agentdescent_document import RenderedParts


@frozen
class PartsTarget:
    """`now` and `new` have each part's text. `changed` names those that the user has edited."""

    source: Source
    config: Config | None
    files: list[PartFile]
    now: dict[str, str]
    new: dict[str, str]
    changed: list[str]

    @property
    def outdated(self) -> list[str]:
        return [name for name, text in self.new.items() if text != self.now[name]]

    @property
    def homeless(self) -> list[str]:
        """The parts with a new text and no file to write it to."""
        return [name for name in self.outdated if self.source.places[name].file is None]

    def changes(self) -> Changes:
        files = [file for file in self.files if file.passages.keys() & self.outdated]
        written = {file.path: file.with_texts(self.new) for file in files}
        if self.config and (quotes := self.quotes()):
            written[self.config.path.resolve()] = requoted(self.config.path, quotes)
        rewritten = {path: (data, mode_of(path)) for path, data in written.items()}
        return Changes(Path(self.source.path), rewritten)

    def quotes(self) -> dict[str, str]:
        """The new text of each part that the config finds by quoting the one in the file."""
        named = places_of(self.config) if self.config and self.config.has_parts else {}
        return {
            name: self.new[name]
            for name in self.outdated
            if (place := named.get(name, Place())).file == self.source.places[name].file
            and (place.text or "").split() == self.now[name].split()
        }


def read_parts_target(
    stored: StoredRun, result: EvolutionResult, source: Source, config: Config | None
) -> PartsTarget:
    """A part that holds another of the run's results has not changed: no edit would be lost."""
    renderings = (result.seed_rendered, result.rendered, *(r.rendered for r in stored.results))
    seed, new, *others = (dict(RenderedParts(text).parts) for text in renderings)
    versions = {name: [each[name] for each in (seed, new, *others)] for name in seed}
    files = open_files(source.places, LeftOut(Path(source.path), config), versions)
    now, before = seed | texts_in(files), stored.metadata["contexts"]
    # A text that was given alone may have had space around it, which stays out of a passage.
    for name in (name for name, place in source.places.items() if place.is_passage):
        new[name], versions[name] = new[name].strip(), [text.strip() for text in versions[name]]
    changed = [
        name
        for name, around in contexts_of(files).items()
        if now[name] not in versions[name] or before.get(name, around) != around
    ]
    return PartsTarget(source, config, files, now, new, changed)
