"""A gate that commits whatever the strategy validates."""

from agentdescent import AcceptDecision, MergeContext, hookimpl

__all__ = ["AcceptAnyCompiling"]


class AcceptAnyCompiling:
    """Accepts every candidate, a worse one too. The strategy's validator and the audit remain."""

    def accept(self, ctx: MergeContext) -> AcceptDecision:
        gain = ctx.rate(ctx.cand_counts) - ctx.rate(ctx.base_counts)
        return AcceptDecision(
            True, "committed", f"ungated, held-out {gain:+.3f}", observed_delta=gain
        )


@hookimpl
def agentdescent_acceptance() -> dict[str, type]:
    return {"accept-any": AcceptAnyCompiling}
