"""A gate that protects task suites outside the target."""

from typing import TYPE_CHECKING

from agentdescent._plugins.exports import lazy_exports

__all__: list[str] = []

if TYPE_CHECKING:
    from agentdescent_capability_guard import CapabilityGuard as CapabilityGuard
    from agentdescent_capability_guard import CapabilityReport as CapabilityReport
    from agentdescent_capability_guard import CapabilitySuite as CapabilitySuite
else:
    __getattr__ = lazy_exports(__name__)
