from agentdescent import AcceptDecision, MergeContext, hookimpl


class NoHarm:
    """Commits a candidate that fixes more tasks than it breaks, and breaks at most `most`."""

    def __init__(self, most: int = 0) -> None:
        self.most = most

    def accept(self, ctx: MergeContext) -> AcceptDecision:
        pairs = list(zip(ctx.base_scores, ctx.cand_scores, strict=True))
        fixed = sum(after > before for before, after in pairs)
        broke = sum(after < before for before, after in pairs)
        detail = f"fixed {fixed} and broke {broke}"
        if broke > self.most:
            return AcceptDecision(False, "breaks-tasks", detail)
        return AcceptDecision(fixed > broke, detail=detail)


@hookimpl
def agentdescent_acceptance():
    return {"no-harm": NoHarm}
