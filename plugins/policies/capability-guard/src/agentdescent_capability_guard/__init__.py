"""A gate that protects task suites outside the target."""

from agentdescent import hookimpl
from agentdescent_capability_guard._guard import CapabilityGuard, CapabilityReport
from agentdescent_capability_guard._suite import CapabilitySuite

__all__ = ["CapabilityGuard", "CapabilityReport", "CapabilitySuite"]


@hookimpl
def agentdescent_acceptance() -> dict[str, type]:
    return {"capability-guard": CapabilityGuard}
