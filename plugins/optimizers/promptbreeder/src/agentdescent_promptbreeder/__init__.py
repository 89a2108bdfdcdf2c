"""PromptBreeder (Fernando et al., arXiv:2309.16797): prompts and their mutators, bred together."""

from agentdescent import hookimpl
from agentdescent_promptbreeder._aggregator import PromptBreederPopulation
from agentdescent_promptbreeder._strategy import PromptUnit

__all__ = ["PromptBreederPopulation", "PromptUnit"]


@hookimpl
def agentdescent_aggregator() -> dict[str, type]:
    return {"promptbreeder": PromptBreederPopulation}


@hookimpl
def agentdescent_strategy() -> dict[str, type]:
    return {"prompt-unit": PromptUnit}
