"""The files that hold parts, as they are now, and their bytes with other texts in place."""

from __future__ import annotations

import codecs
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from itertools import combinations
from pathlib import Path

from attrs import Factory, define

from agentdescent import ConfigError
from agentdescent_cli._config.schema import read_text
from agentdescent_cli._left_out import LeftOut
from agentdescent_cli._parts import javascript_strings, json_strings, python_strings, yaml_strings
from agentdescent_cli._parts.literal import (
    Literal,
    Piece,
    Quoting,
    Splice,
    literal_of,
    newline_of,
    respelled,
    spliced,
)
from agentdescent_cli._parts.passage import Passage, find_passage
from agentdescent_cli._parts.places import Place

Reader = Callable[[str], list[Literal]]


def _as_one_text(source: str) -> list[Literal]:
    newline = newline_of(source)
    quoting = Quoting(r"\r\n", lambda unit: "\n", lambda text, strict: text.replace("\n", newline))
    return [literal_of(source, [Piece(0, len(source), quoting)])]


_READERS: dict[str, Reader] = {
    ".py": python_strings.literals,
    ".json": json_strings.literals,
    **dict.fromkeys((".js", ".mjs", ".cjs", ".ts", ".mts", ".cts"), javascript_strings.literals),
    **dict.fromkeys((".jsx", ".tsx"), partial(javascript_strings.literals, jsx=True)),
    **dict.fromkeys((".md", ".markdown", ".txt", ".rst", ".prompt", ".j2", ".jinja"), _as_one_text),
}


@define
class PartFile:
    """`passages` has each of the file's parts, by name."""

    path: Path
    source: str
    reader: Reader
    literals: list[Literal]
    passages: dict[str, Passage] = Factory(dict)

    def around(self, name: str) -> str:
        """What else is in a part's string, with every part cut out of it."""
        literal = self.passages[name].literal
        inside = [each for each in self.passages.values() if each.literal is literal]
        return spliced(literal.value, [each.splice("\0") for each in inside])

    def with_texts(self, texts: Mapping[str, str]) -> bytes:
        """The file with these texts. It is read again, to see that no other string has changed."""
        splices: dict[int, list[Splice]] = defaultdict(list)
        for name, passage in self.passages.items():
            if texts[name] != passage.text:
                splices[passage.literal.start].append(passage.splice(texts[name]))
        wanted = [spliced(each.value, splices.get(each.start, ())) for each in self.literals]
        changed = [each for each in self.literals if each.start in splices]
        mark = codecs.BOM_UTF8 if self.path.read_bytes().startswith(codecs.BOM_UTF8) else b""
        for strict in (False, True):
            edits = (respelled(self.source, each, splices[each.start], strict) for each in changed)
            source = spliced(self.source, [splice for own in edits for splice in own])
            with suppress(ConfigError, UnicodeEncodeError):
                if [each.value for each in self.reader(source)] == wanted:
                    return mark + source.encode()
        raise ConfigError(
            f"{self.path} would not read back as it should with a new text for "
            f"{', '.join(self.passages)}, so nothing was written"
        )


def open_files(
    places: Mapping[str, Place],
    left_out: LeftOut,
    versions: Mapping[str, Sequence[str]] | None = None,
) -> list[PartFile]:
    """The files of these parts. `versions` has the other texts that a passage may have by now."""
    by_file: dict[str, dict[str, Place]] = defaultdict(dict)
    for name, place in places.items():
        if place.file is not None:
            by_file[place.file][name] = place
    return [_open(Path(file), own, left_out, versions or {}) for file, own in by_file.items()]


def open_field(path: Path, pointer: str) -> PartFile:
    """A JSON or YAML file with one part, which has the pointer as its name."""
    source = read_text(path)
    reader = yaml_strings.literals if is_yaml(path) else json_strings.literals
    with _naming(f"[artifact] pointer, in {path}"):
        file = PartFile(path, source, reader, reader(source))
        file.passages[pointer] = _writable(_locate(file, Place(str(path), pointer), ()))
    return file


def is_yaml(path: Path) -> bool:
    return path.suffix.lower() in (".yaml", ".yml")


def texts_in(files: Sequence[PartFile]) -> dict[str, str]:
    return {name: passage.text for file in files for name, passage in file.passages.items()}


def _open(
    path: Path, places: dict[str, Place], left_out: LeftOut, versions: Mapping[str, Sequence[str]]
) -> PartFile:
    with _naming(f"part {next(iter(places))}"):
        if what := left_out.holds(path):
            raise ConfigError(f"{path} holds {what}, so it cannot hold a part")
        source = read_text(path)
    reader = _reader(path, places)
    with _naming(f"part {next(iter(places))}, in {path}"):
        file = PartFile(path, source, reader, reader(source))
    for name, place in places.items():
        with _naming(f"part {name}, in {path}"):
            file.passages[name] = _writable(_locate(file, place, versions.get(name, ())))
    for (name, one), (other_name, other) in combinations(file.passages.items(), 2):
        if one.overlaps(other):
            raise ConfigError(f"the parts {name} and {other_name} overlap in {path}")
    return file


def _writable(passage: Passage) -> Passage:
    if refusal := passage.literal.refusal:
        raise ConfigError(f"a new text could not be written back safely, as {refusal}")
    if not passage.text.strip():
        raise ConfigError("it is empty; give it some text to begin with")
    return passage


def _reader(path: Path, places: dict[str, Place]) -> Reader:
    reader = _READERS.get(path.suffix.lower())
    if whole := [name for name, place in places.items() if place == Place(place.file)]:
        if others := [name for name in places if name != whole[0]]:
            raise ConfigError(f"the parts {whole[0]} and {others[0]} overlap in {path}")
        if reader not in (None, _as_one_text):
            key = "pointer" if reader is json_strings.literals else "text"
            raise ConfigError(
                f"part {whole[0]} is all of {path}, which edits to prose would break; "
                f"name one of its strings with `{key}`"
            )
        return _as_one_text
    if any(place.pointer is not None for place in places.values()):
        if not is_yaml(path):
            return json_strings.literals
        if quoted := [name for name, place in places.items() if place.pointer is None]:
            raise ConfigError(f"part {quoted[0]}: in {path}, name a string with `pointer`")
        return yaml_strings.literals
    if reader is None:
        raise ConfigError(
            f"part {next(iter(places))}: a new text could not be written back safely into {path}, "
            f"as quoting is known only for {' '.join(_READERS)}; move the text to a file of its "
            "own, name it with `pointer` if it is in YAML, or give `text` alone and copy the "
            "result by hand"
        )
    return reader


def _locate(file: PartFile, place: Place, versions: Sequence[str]) -> Passage:
    if place.pointer is not None:
        find = yaml_strings.pointed_at if is_yaml(file.path) else json_strings.pointed_at
        return Passage.whole(find(file.source, file.literals, place.pointer))
    if place.text is None:
        return Passage.whole(file.literals[0])
    # One version may hold another, so the longest is looked for first.
    for text in sorted(versions, key=len, reverse=True):
        with suppress(ConfigError):
            return find_passage(file.source, file.literals, text)
    return find_passage(file.source, file.literals, place.text)


@contextmanager
def _naming(where: str) -> Iterator[None]:
    try:
        yield
    except ConfigError as error:
        raise ConfigError(f"{where}: {error}") from error
