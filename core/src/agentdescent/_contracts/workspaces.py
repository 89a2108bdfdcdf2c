"""An answer that comes with the directory in which it was made."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Self

from agentdescent._contracts.encoding import cut

_MOST_NAMES = 200
_SHORTEST_SHARE = 1000
_LONGEST_READ = 1 << 22


class WorkspaceOutput(str):
    """A solver's answer, whose `workspace` lasts until the answer has been scored.

    `written` lists the files that the solver made or changed there, and `deleted` those that it
    removed. Only the text is stored, so it is never scored again in a later process.
    """

    workspace: Path
    written: Sequence[str]
    deleted: Sequence[str]
    _release: Callable[[bool], None]

    def __new__(
        cls,
        text: str,
        workspace: Path,
        written: Sequence[str] = (),
        deleted: Sequence[str] = (),
        release: Callable[[bool], None] = lambda failed: None,
    ) -> Self:
        output = super().__new__(cls, text)
        output.workspace, output.written, output.deleted = workspace, written, deleted
        output._release = release
        return output

    def __reduce__(self) -> tuple[Any, ...]:
        return str, (str(self),)  # A copy has no claim on the workspace.

    def with_text(self, text: str) -> Self:
        """Another answer for the same workspace. A solver that trims an answer returns this."""
        return type(self)(text, self.workspace, self.written, self.deleted, self._release)

    def release(self, failed: bool = False) -> None:
        """Give up the workspace. A run does this itself, and a second call does nothing."""
        self._release(failed)

    def read(self, names: Sequence[str], max_chars: int) -> dict[str, str]:
        """The text of these files for a model to read, in about `max_chars`, with cuts marked."""
        texts, left = {}, max_chars
        shown = sorted(names[:_MOST_NAMES], key=self._size)
        for count, name in enumerate(shown):
            share = min(left, max(_SHORTEST_SHARE, left // (len(shown) - count)))
            texts[name] = cut(self._text(name), share) if share > 1 else "[not shown]"
            left -= len(texts[name])
        more = {"...": f"[{len(names) - len(shown)} more files]"} if names[_MOST_NAMES:] else {}
        return dict(sorted(texts.items())) | more

    def _size(self, name: str) -> int:
        return (self.workspace / name).stat().st_size if self._is_own(name) else 0

    def _is_own(self, name: str) -> bool:
        """A link that the solver made must not bring a file from elsewhere into a prompt."""
        real = Path(os.path.realpath(self.workspace / name))
        inside = real.is_relative_to(os.path.realpath(self.workspace))
        return inside and os.access(real, os.R_OK) and real.is_file()

    def _text(self, name: str) -> str:
        if not self._is_own(name):
            return "[not a readable file in the workspace]"
        if (size := self._size(name)) > _LONGEST_READ:
            return f"[a file of {size:,} bytes, too large to show]"
        data = (self.workspace / name).read_bytes()
        if b"\0" in data or data.startswith(b"%PDF"):
            return f"[a binary file of {size:,} bytes]"
        return data.decode(errors="replace")
