"""Selection among the k best candidates."""

from agentdescent import Candidate, ConfigError, SelectionContext, hookimpl
from agentdescent_population import BaseSelection

__all__ = ["Beam"]


class Beam(BaseSelection):
    """Takes the `k` best candidates in turn, one further each round. The unscored come first."""

    def __init__(self, k: int = 1) -> None:
        if not isinstance(k, int) or k < 1:
            raise ConfigError(f"k must be a whole number of at least 1, not {k!r}")
        self.k = k

    def pick(self, ctx: SelectionContext, n: int) -> list[Candidate]:
        return self.rotate(self.top(ctx.candidates, self.k), ctx.round, n)


@hookimpl
def agentdescent_selection() -> dict[str, type]:
    return {"beam": Beam}
