"""SkillOpt (microsoft/SkillOpt): a few edits a step to one skill document, behind a strict gate."""

from agentdescent import hookimpl
from agentdescent_skillopt._aggregator import StrictGateAggregator
from agentdescent_skillopt._document import SkillDocument, apply_edit
from agentdescent_skillopt._schedule import edit_budget

__all__ = ["SkillDocument", "StrictGateAggregator", "apply_edit", "edit_budget"]


@hookimpl
def agentdescent_aggregator() -> dict[str, type]:
    return {"skillopt": StrictGateAggregator}


@hookimpl
def agentdescent_strategy() -> dict[str, type]:
    return {"skill-document": SkillDocument}
