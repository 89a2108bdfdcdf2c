"""What EvoSkill evolves: named skill documents under a fixed prompt."""

import re
from collections.abc import Mapping

from attrs import define

from agentdescent import BaseStrategy, ProposalRefused
from agentdescent_portkit import option

BASE = "_base"
NAME = re.compile(r"[^\W_][\w .-]{0,79}")


@define(eq=False, slots=False)
class SkillLibrary(BaseStrategy):
    """A base prompt that never changes, followed by one `## Skill: name` section for each skill.

    A proposal is a skill's name on its first line and then its whole document.

    Args:
        base: The prompt to begin with.
        max_chars: A cap on the rendering.
    """

    instructions = "Reply with a skill's short name on the first line, and then its whole document."

    base: str = ""
    max_chars: int | None = option(None, least=1)

    def initial(self) -> dict[str, str]:
        return self.parse(self.base)

    def parse(self, text: str) -> dict[str, str]:
        return {BASE: text} if text else {}

    def render(self, state: Mapping[str, str]) -> str:
        sections = [f"## Skill: {name}\n{state[name]}" for name in skill_names(state)]
        return "\n\n".join([state[BASE], *sections] if BASE in state else sections)

    def edits(self, state: Mapping[str, str], proposal: str) -> dict[str, str | None]:
        heading, _, document = proposal.strip().partition("\n")
        name = heading.removeprefix("## Skill:").strip()
        if not NAME.fullmatch(name) or not document.strip():
            raise ProposalRefused("not-a-skill", "a short name and then a document are needed")
        return {name: document.strip()}


def skill_names(state: Mapping[str, str]) -> list[str]:
    return sorted(name for name in state if name != BASE)
