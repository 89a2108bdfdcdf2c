"""Fusion by a model."""

from typing import TYPE_CHECKING

from agentdescent._plugins.exports import lazy_exports

__all__: list[str] = []

if TYPE_CHECKING:
    from agentdescent_reflective import MERGE_PROMPT as MERGE_PROMPT
    from agentdescent_reflective import KeepContradictions as KeepContradictions
    from agentdescent_reflective import ReflectiveFusion as ReflectiveFusion
    from agentdescent_reflective import reflective_merge as reflective_merge
else:
    __getattr__ = lazy_exports(__name__)
