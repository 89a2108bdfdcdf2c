"""EvoSkill (sentient-agi/EvoSkill): a library of skills, grown on a top-K frontier."""

from agentdescent import hookimpl
from agentdescent_evoskill._aggregator import TopKFrontierAggregator
from agentdescent_evoskill._frontier import FrontierBest
from agentdescent_evoskill._strategy import SkillLibrary

__all__ = ["FrontierBest", "SkillLibrary", "TopKFrontierAggregator"]


@hookimpl
def agentdescent_aggregator() -> dict[str, type]:
    return {"evoskill": TopKFrontierAggregator}


@hookimpl
def agentdescent_strategy() -> dict[str, type]:
    return {"skill-library": SkillLibrary}
