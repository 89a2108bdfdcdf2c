"""The three plain strategies."""

from __future__ import annotations

from collections.abc import Sequence

from agentdescent._contracts.edits import Ops
from agentdescent._contracts.errors import ConfigError, ProposalRefused
from agentdescent._contracts.tasks import State
from agentdescent._strategies.base import BaseStrategy, check_cap, rule_id

_PREAMBLE = "_preamble"


def _keys(state: State) -> list[str]:
    return sorted(key for key in state if key != _PREAMBLE)


class _Playbook(BaseStrategy):
    """Entries under a title, or under the text that the run began with."""

    def __init__(self, title: str = "# Playbook", max_chars: int | None = None) -> None:
        self.title = title
        self.max_chars = check_cap(max_chars)

    def initial(self) -> dict[str, str]:
        return {}

    def parse(self, text: str) -> dict[str, str]:
        return {_PREAMBLE: text} if text.strip() else {}

    def _page(self, state: State, entries: list[str]) -> str:
        top = state.get(_PREAMBLE, self.title)
        return "\n".join([top.removesuffix("\n"), *entries]) if entries else top


class AppendRules(_Playbook):
    """A list of rules that only grows. Each rule has its own key, so none contradict."""

    instructions = "Reply with one new, general rule to add to the list, and nothing else."

    def render(self, state: State) -> str:
        return self._page(state, [f"- {state[key]}" for key in _keys(state)])

    def edits(self, state: State, proposal: str) -> Ops:
        key = rule_id(proposal)
        return {key: proposal.strip()} if proposal.strip() and key not in state else {}


class KeyedRules(_Playbook):
    """One rule for each category. A proposal is `category: text`, and replaces that rule."""

    def __init__(
        self, categories: Sequence[str], title: str = "# Playbook", max_chars: int | None = None
    ) -> None:
        if isinstance(categories, str) or not categories:
            raise ConfigError("categories must be a list of at least one name")
        super().__init__(title, max_chars)
        self.categories = list(categories)

    @property
    def instructions(self) -> str:
        return (
            "Reply with `category: text` and nothing else. The text replaces that category's "
            f"section. The categories are: {', '.join(self.categories)}"
        )

    def render(self, state: State) -> str:
        return self._page(state, [f"\n## {key}\n{state[key]}" for key in _keys(state)])

    def edits(self, state: State, proposal: str) -> Ops:
        text = proposal.strip()
        # Longest first, since a category may hold a colon and begin with another.
        for category in sorted(self.categories, key=lambda c: (-len(c), not text.startswith(c))):
            name, rest = text[: len(category)], text[len(category) :].lstrip()
            if name.casefold() == category.casefold() and rest.startswith(":"):
                return {category: rule} if (rule := rest[1:].strip()) else {}
        raise ProposalRefused("unknown-category", f"no category begins {text[:60]!r}")


class SingleSlot(BaseStrategy):
    """One text, which each proposal replaces whole."""

    instructions = "Reply with the whole improved text, and nothing else."

    def __init__(
        self,
        initial_value: str = "",
        key: str = "value",
        min_chars: int = 1,
        max_chars: int | None = None,
    ) -> None:
        self.initial_value = initial_value
        self.key = key
        self.min_chars = min_chars
        self.max_chars = check_cap(max_chars)

    def initial(self) -> dict[str, str]:
        return self.parse(self.initial_value)

    def parse(self, text: str) -> dict[str, str]:
        return {self.key: text} if text else {}

    def render(self, state: State) -> str:
        return state.get(self.key, "")

    def edits(self, state: State, proposal: str) -> Ops:
        text = proposal.strip()
        if len(text) < self.min_chars:
            raise ProposalRefused("too-short", f"the text needs {self.min_chars} characters")
        return {} if text == self.render(state).strip() else {self.key: text}
