"""An image that is known by its content, and read only when it is sent."""

from __future__ import annotations

import base64
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, ClassVar

from attrs import field, frozen

from agentdescent._contracts.chat.shapes import quoted
from agentdescent._contracts.encoding import digest, digest_bytes
from agentdescent._contracts.errors import ConfigError

Folder = str | os.PathLike[str] | None

_MOST_MEGABYTES = 20
_WEB = re.compile(r"https?://[^\s/]", re.I)
_DATA_URL = re.compile(r"data:[^,]*;base64,", re.I)
_SIGNATURES = {
    "image/png": rb"\x89PNG\r\n\x1a\n",
    "image/jpeg": rb"\xff\xd8\xff",
    "image/gif": rb"GIF8[79]a",
    "image/webp": rb"RIFF....WEBP",
}


@frozen(slots=False)
class Image:
    """A task's image. Make one with `Image.of`, or let `Task` do so.

    `source` is the file's absolute path or the http URL, and is empty for an image that was given
    as data. `digest` stands for the bytes, or for an http URL, which is never fetched.
    """

    source: str = field(eq=False)
    digest: str
    # Not a field, so that no stored record, printed task or prompt holds the bytes.
    _data: ClassVar[bytes | None] = None

    @classmethod
    def of(cls, image: Any, folder: Folder = ".") -> Image:
        """The image in some bytes, at a data or http URL, or in a file under `folder`.

        With no folder, a path is refused.

        Raises:
            ConfigError: It is missing, over 20 MB, or not a PNG, JPEG, GIF or WebP.
        """
        if isinstance(image, Image):
            return image
        if isinstance(image, Mapping) and image.keys() == {"source", "digest"}:  # as it is stored
            return cls(**image)
        if isinstance(image, str) and _WEB.match(image):
            return cls(image, digest(image))
        if isinstance(image, str) and image[:5].lower() == "data:":
            image = _decoded(image)
        if isinstance(image, bytes):
            _media_type(image, "the image's data")
            made = cls("", digest_bytes(image))
            object.__setattr__(made, "_data", image)
            return made
        if folder is None or not isinstance(image, str | os.PathLike) or "://" in str(image):
            kinds = "a data URL or an http URL"
            kinds = kinds if folder is None else f"a file's path, {kinds}"
            raise ConfigError(f"an image must be {kinds}, not {quoted(image)}")
        path = Path(folder, image).absolute()
        _media_type(data := _read(path), f"the image {path}")
        return cls(str(path), digest_bytes(data))

    @property
    def url(self) -> str:
        """The http URL, or else a data URL. A file is read now, and must not have changed."""
        if _WEB.match(self.source):
            return self.source
        data = _read(Path(self.source)) if self.source else self._data
        if data is None:
            raise ConfigError("a stored run does not keep an image's data; read the task again")
        if self.source and digest_bytes(data) != self.digest:
            raise ConfigError(f"the image {self.source} has changed since its task was made")
        return f"data:{_media_type(data, 'the image')};base64,{base64.b64encode(data).decode()}"


def _decoded(url: str) -> bytes:
    if not (start := _DATA_URL.match(url)):
        raise ConfigError(f"a data URL must begin like data:image/png;base64, not {quoted(url)}")
    try:
        return base64.b64decode("".join(url[start.end() :].split()), validate=True)
    except ValueError as error:
        raise ConfigError(f"the image's data is not base64 ({error})") from error


def _read(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(_MOST_MEGABYTES * 1_000_000 + 1)
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", error)
        raise ConfigError(f"cannot read the image {path!s:.300}: {cause}") from error


def _media_type(data: bytes, what: str) -> str:
    """It goes by the bytes, since a provider refuses an image whose stated type is wrong."""
    if len(data) > _MOST_MEGABYTES * 1_000_000:
        raise ConfigError(f"{what} is over the limit of {_MOST_MEGABYTES} MB; scale it down")
    for media_type, signature in _SIGNATURES.items():
        if re.match(signature, data, re.DOTALL):
            return media_type
    raise ConfigError(f"{what} is not a PNG, JPEG, GIF or WebP; convert it to one")
