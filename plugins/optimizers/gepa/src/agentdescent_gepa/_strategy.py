"""What GEPA evolves: named instruction texts."""

from collections.abc import Mapping

from attrs import define

from agentdescent import BaseStrategy, ConfigError, ProposalRefused
from agentdescent_portkit import option

KEY = "instruction"


@define(eq=False, slots=False)
class InstructionSlot(BaseStrategy):
    """One instruction under the key `instruction`, or several by name. A proposal replaces one.

    Several texts render as `## name` sections, a solver finds each in `rendered.state`, and a
    proposal begins with the `## name` line of the one that it replaces.

    Args:
        seed: The text to begin with, or a table of texts by name.
        max_chars: A cap on the rendering.
    """

    instructions = (
        "Reply with the whole improved instruction, and nothing else. If the text is made of "
        "named instructions, rewrite one and keep its `## name` line."
    )

    seed: str | Mapping[str, str] = ""
    max_chars: int | None = option(None, least=1)

    def __attrs_post_init__(self) -> None:
        texts = self.seed.values() if isinstance(self.seed, Mapping) else [self.seed]
        if not all(isinstance(text, str) for text in texts):
            raise ConfigError(f"seed must be a text or a table of texts, not {self.seed!r}")

    def initial(self) -> dict[str, str]:
        return self.parse(self.seed) if isinstance(self.seed, str) else dict(self.seed)

    def parse(self, text: str) -> dict[str, str]:
        return {KEY: text}

    def render(self, state: Mapping[str, str]) -> str:
        if len(state) <= 1:
            return "".join(state.values())
        return "\n\n".join(f"## {name}\n{state[name]}" for name in sorted(state))

    def edits(self, state: Mapping[str, str], proposal: str) -> dict[str, str | None]:
        name, text = next(iter(state), KEY), proposal.strip()
        if len(state) > 1:
            heading, _, text = text.partition("\n")
            name, text = heading.removeprefix("## ").strip(), text.strip()
            if name not in state:
                raise ProposalRefused("unknown-component", f"no instruction is named {name[:60]!r}")
        return {name: text} if text and text != state.get(name, "").strip() else {}


def proposal_for(state: Mapping[str, str], name: str, text: str) -> str:
    return f"## {name}\n{text}" if len(state) > 1 else text
