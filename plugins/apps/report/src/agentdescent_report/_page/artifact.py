"""An artifact as the texts that its owner knows: one document, its parts, or a folder's files."""

from __future__ import annotations

import base64
import io
import tarfile
import tempfile
from collections.abc import Mapping
from pathlib import Path, PurePath

from attrs import frozen

from agentdescent import ConfigError, EvolutionResult
from agentdescent_document import RenderedParts
from agentdescent_files import Files, write_directory
from agentdescent_report._records import Records


@frozen
class Download:
    """A file to save, as a data URL. If it is text, the page shows it and can copy it.

    `has_mark` says that the file begins with a byte-order mark which is no part of the text.
    """

    title: str
    name: str
    url: str
    text: str | None
    has_mark: bool = False


def texts_of(result: EvolutionResult, state: Mapping[str, str], rendered: str) -> dict[str, str]:
    """Each text by its name, which is empty for an artifact that is one text."""
    if not _is_folder(result):
        try:
            return dict(RenderedParts(rendered).parts)
        except ConfigError:
            return {"": rendered}
    texts = {path: text for path, text in sorted(state.items()) if not path.startswith("/")}
    # Links, binary files and modes have no text of their own, but a change in them must show.
    others = {key: value for key, value in state.items() if key not in texts}
    notes = [
        f"{key.split('/', 2)[2]} is executable"
        if key.startswith("/executable/")
        else Files().render({key: value})
        for key, value in sorted(others.items())
    ]
    return texts | {"/": "\n".join(notes)} if notes else texts


def downloads(records: Records) -> list[Download]:
    """The result whole, and then each of its parts or text files."""
    result = records.result
    source = (records.run and records.run.metadata.get("source")) or {}
    is_whole = source.get("kind") in ("file", "directory") and not source.get("pointer")
    name = PurePath(source["path"]).name if is_whole else ""
    texts = texts_of(result, result.state, result.rendered)
    if _is_folder(result):
        archive = f"{name or 'result'}.tar.gz"
        whole = Download(
            "The whole folder", archive, _url(_archive(result, name or "result")), None
        )
        return [whole, *(_text(p, PurePath(p).name, t) for p, t in texts.items() if p != "/")]
    if "" in texts:
        saved_as = (records.run and records.run.metadata.get("saved_as")) or {}
        return [_text("The result in full", name or "result.txt", result.rendered, **saved_as)]
    return [_text(part, f"{part}.txt", text) for part, text in texts.items()]


def _is_folder(result: EvolutionResult) -> bool:
    """It goes by the rendering, which any strategy that is built on `Files` shares."""
    begins_so = result.rendered.startswith(("<file path=", "<link path=", "<binary path="))
    return begins_so and Files().render(result.state) == result.rendered


def _text(title: str, name: str, text: str, crlf: bool = False, bom: bool = False) -> Download:
    """`crlf` and `bom` say how the user's own file was saved, which the search did not see."""
    saved = text.replace("\r\n", "\n").replace("\n", "\r\n") if crlf else text
    data = saved.encode("utf-8-sig" if bom else "utf-8", "replace")
    return Download(title, name, _url(data), text, bom)


def _url(data: bytes) -> str:
    return f"data:application/octet-stream;base64,{base64.b64encode(data).decode()}"


def _archive(result: EvolutionResult, name: str) -> bytes:
    """A tar file, since a zip file would lose links and modes."""

    def anonymous(entry: tarfile.TarInfo) -> tarfile.TarInfo:
        entry.uid, entry.gid, entry.uname, entry.gname = 0, 0, "", ""
        return entry

    data = io.BytesIO()
    with tempfile.TemporaryDirectory() as scratch, tarfile.open(None, "w:gz", data) as archive:
        write_directory(result.state, folder := Path(scratch, "result"))
        archive.add(folder, name, filter=anonymous)
    return data.getvalue()
