"""Several named texts as one, from which each can be read again exactly."""

from __future__ import annotations

import re
from collections.abc import Mapping
from functools import cached_property
from types import MappingProxyType

from agentdescent import ConfigError, Rendered

NAME = r"\w[\w-]*"
BORDER = re.compile(rf"\n</part>\n\n<part ({NAME})>\n")


class RenderedParts(Rendered):
    """The rendering of `Parts`. `RenderedParts(result.rendered).parts` reads a result."""

    @property
    def parts(self) -> Mapping[str, str]:
        """Each part's text, by its name."""
        return MappingProxyType(self._parts)

    @cached_property
    def _parts(self) -> dict[str, str]:
        before, *found = BORDER.split(f"\n</part>\n\n{self}")
        if before or not found or not found[-1].endswith("\n</part>"):
            raise ConfigError(f"{self[:60]!r} is not made of parts; give Parts a text for each")
        found[-1] = found[-1].removesuffix("\n</part>")
        return dict(zip(found[::2], found[1::2], strict=True))


def joined(texts: Mapping[str, str]) -> str:
    return "\n\n".join(f"<part {name}>\n{text}\n</part>" for name, text in texts.items())
