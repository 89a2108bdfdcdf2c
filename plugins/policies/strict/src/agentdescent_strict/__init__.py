"""A gate that commits strict held-out improvements only."""

from agentdescent import AcceptDecision, MergeContext, hookimpl

__all__ = ["StrictImprovement"]

_ROUNDING = 1e-12  # graded scores that tie can differ in their last digit


class StrictImprovement:
    """Commits a higher rate on the full held-out set, however slight, and refuses a tie."""

    def accept(self, ctx: MergeContext) -> AcceptDecision:
        before, after = ctx.rate(ctx.base_counts), ctx.rate(ctx.cand_counts)
        better = after - before > _ROUNDING
        return AcceptDecision(
            better,
            "committed" if better else "strict-gate",
            f"held-out {before:.3f} -> {after:.3f}",
            p_improve=float(better),
            observed_delta=after - before,
        )


@hookimpl
def agentdescent_acceptance() -> dict[str, type]:
    return {"strict": StrictImprovement}
