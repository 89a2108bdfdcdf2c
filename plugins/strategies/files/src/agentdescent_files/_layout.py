"""How a state describes a directory.

A text file is `path: text`. Everything else has a key that begins with a slash, as no path does.
"""

from __future__ import annotations

from collections.abc import Mapping
from fnmatch import fnmatchcase
from functools import lru_cache
from pathlib import PurePosixPath, PureWindowsPath

from agentdescent import ProposalRefused

State = Mapping[str, str]

BINARY = "/binary/"
EXECUTABLE = "/executable/"
LINK = "/link/"
DEFAULT_EXCLUDE = (
    ".DS_Store",
    ".agentdescent",
    ".env",
    ".env.*",
    ".git",
    ".hg",
    ".venv",
    "__pycache__",
    "node_modules",
)
_LONGEST_NAME = 255
_LONGEST_PATH = 800
_PATHS_CACHED = 1 << 14


def split_key(key: str) -> tuple[str, str]:
    """A key's kind, which is empty for a text file, and its path."""
    if not key.startswith("/"):
        return "", key
    kind = next((kind for kind in (BINARY, EXECUTABLE, LINK) if key.startswith(kind)), "")
    return kind, key.removeprefix(kind)


# Every edit checks all paths again, so the answers for each path are cached.
@lru_cache(maxsize=_PATHS_CACHED)
def is_excluded(path: str, patterns: tuple[str, ...]) -> bool:
    """Whether a pattern matches the path, a folder above it, or one of their names."""
    parts = path.casefold().split("/")  # `.GIT` is `.git` on some file systems.
    names = [*parts, *("/".join(parts[: end + 1]) for end in range(len(parts)))]
    return any(fnmatchcase(name, p.casefold().rstrip("/")) for name in names for p in patterns)


@lru_cache(maxsize=_PATHS_CACHED)
def check_path(path: str) -> None:
    parts = path.split("/")
    if ".." in parts or path.startswith("/") or PureWindowsPath(path).drive:
        raise ProposalRefused("unsafe-path", f"{path!r} leaves the directory")
    odd = any(mark in path for mark in '\\"') or any(letter < " " for letter in path)
    sizes = [len(part.encode(errors="replace")) for part in parts]
    too_long = max(sizes) > _LONGEST_NAME or sum(sizes) + len(sizes) > _LONGEST_PATH
    if odd or too_long or "" in parts or "." in parts:
        raise ProposalRefused("unsafe-path", f"{path[:200]!r} is not a plain relative path")


def check_layout(state: State) -> None:
    """Refuse a state that could not be written, or that would reach outside its directory."""
    kinds: dict[str, str] = {}
    for kind, path in map(split_key, state):
        check_path(path)
        if kind != EXECUTABLE and kinds.setdefault(path, kind) != kind:
            raise ProposalRefused("not-text", f"{path!r} is a link or a binary file")
    for path, kind in kinds.items():
        for folder in _folders_above(path):
            if folder in kinds:
                raise ProposalRefused("unsafe-path", f"{path!r} is under {folder!r}, not a folder")
        if kind == LINK and _leads_out(path, state[LINK + path]):
            raise ProposalRefused("unsafe-path", f"the link {path!r} leaves the directory")


@lru_cache(maxsize=_PATHS_CACHED)
def _folders_above(path: str) -> tuple[str, ...]:
    return tuple(map(str, PurePosixPath(path).parents))


def _leads_out(link: str, target: str) -> bool:
    # Only a leading `..` is safe. After a name, which may be a link too, it could lead anywhere.
    parts = PurePosixPath(target).parts
    climbs = parts.count("..")
    return target.startswith("/") or climbs > link.count("/") or ".." in parts[climbs:]
