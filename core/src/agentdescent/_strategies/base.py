"""What strategies share."""

from __future__ import annotations

import hashlib
import re
from abc import ABC, abstractmethod

from agentdescent._contracts.edits import Diff, Ops
from agentdescent._contracts.encoding import content_digest
from agentdescent._contracts.errors import ConfigError, ProposalRefused
from agentdescent._contracts.tasks import State

_FENCED = re.compile(r"(`{3,}|~{3,})[^\n`]*\n(.*?)\n?\1", re.DOTALL)


def rule_id(text: str) -> str:
    """A key for a text that ignores its letter case and the space around it."""
    normal = text.strip().lower().encode("utf-8", "surrogatepass")
    return "r" + hashlib.sha1(normal, usedforsecurity=False).hexdigest()[:10]


def unfence(reply: str) -> str:
    """A reply without the code fence around the whole of it. Inner fences stay."""
    match = _FENCED.fullmatch(reply.strip())
    if not match:
        return reply
    inner = [line.strip() for line in match[2].splitlines() if line.strip().startswith(match[1])]
    # A bare fence ahead of a tagged one closes the first line's block: these are two blocks.
    if inner and inner[0] == match[1] and (len(inner) % 2 or inner[1] != match[1]):
        return reply
    return match[2]


def diff_of(state: State, ops: Ops, author: str, base_version: int, target: str) -> Diff | None:
    changes = {key: value for key, value in ops.items() if state.get(key) != value}
    if not changes:
        return None
    return Diff(f"v{base_version}-{content_digest(changes)[:10]}", target, changes, author=author)


class BaseStrategy(ABC):
    """A strategy from three methods: `initial`, `render` and `edits`.

    `agentdescent.abilities` lists what else any strategy may have, such as `validate` and `parse`.
    """

    kind = "prose"
    max_chars: int | None = None
    """A cap on the rendering, which the engine tells the reflector and enforces."""

    @abstractmethod
    def initial(self) -> dict[str, str]: ...

    @abstractmethod
    def render(self, state: State) -> str: ...

    @abstractmethod
    def edits(self, state: State, proposal: str) -> Ops:
        """The ops that a proposal asks for. Raise `ProposalRefused` to have it counted."""

    def to_diff(
        self, state: State, proposal: str, author: str, base_version: int, target: str
    ) -> Diff | None:
        try:
            return diff_of(state, self.edits(state, proposal), author, base_version, target)
        except ProposalRefused:
            return None


def check_cap(max_chars: int | None) -> int | None:
    if max_chars is not None and max_chars < 1:
        raise ConfigError(f"max_chars must be at least 1, not {max_chars}")
    return max_chars
