"""The part of a unit that the solver reads: task-prompts, then worked examples."""

from collections.abc import Mapping, Sequence

from attrs import define

from agentdescent import BaseStrategy
from agentdescent_portkit import option

_PROMPT = "prompt-"
_WORKING = "working-"


@define(eq=False, slots=False)
class PromptUnit(BaseStrategy):
    """Task-prompts under `prompt-1` and `prompt-2`, then correct workings from `working-1` on.

    They render in that order, as paragraphs. A proposal replaces the first task-prompt.

    Args:
        seed: The task-prompt to begin with.
        max_chars: A cap on the rendering.
    """

    instructions = "Reply with the whole improved instruction, and nothing else."

    seed: str = ""
    max_chars: int | None = option(None, least=1)

    def initial(self) -> dict[str, str]:
        return self.parse(self.seed)

    def parse(self, text: str) -> dict[str, str]:
        return state_of([text], [])

    def render(self, state: Mapping[str, str]) -> str:
        return "\n\n".join(filter(None, [*prompts_of(state), *workings_of(state)]))

    def validate(self, state: Mapping[str, str]) -> None:
        if unread := state.keys() - state_of(prompts_of(state), workings_of(state)).keys():
            raise ValueError(
                f"the keys are prompt-1, prompt-2, working-1 and on, not {min(unread)}"
            )

    def edits(self, state: Mapping[str, str], proposal: str) -> dict[str, str | None]:
        return {f"{_PROMPT}1": proposal.strip()} if proposal.strip() else {}


def state_of(prompts: Sequence[str], workings: Sequence[str]) -> dict[str, str]:
    kinds = (_PROMPT, prompts), (_WORKING, workings)
    return {f"{kind}{n}": text for kind, texts in kinds for n, text in enumerate(texts, 1)}


def prompts_of(state: Mapping[str, str]) -> list[str]:
    return _numbered(state, _PROMPT) or [""]


def workings_of(state: Mapping[str, str]) -> list[str]:
    return _numbered(state, _WORKING)


def _numbered(state: Mapping[str, str], kind: str) -> list[str]:
    return [state[key] for n in range(1, len(state) + 1) if (key := f"{kind}{n}") in state]
