"""What calls cost."""

from __future__ import annotations

from attrs import frozen


@frozen
class Usage:
    """Calls, tokens and cost. A cost of `None` is unknown, which is not the same as free.

    `estimated` is true where some calls ended without saying what they used, as after a timeout.
    Each of those is charged what was reserved for it, or else the mean of the calls that reported.
    """

    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cost: float | None = None
    estimated: bool = False

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_tokens

    def __add__(self, other: Usage) -> Usage:
        costs = [part.cost for part in (self, other) if part != Usage()]
        known = [cost for cost in costs if cost is not None]
        return Usage(
            self.calls + other.calls,
            self.input_tokens + other.input_tokens,
            self.output_tokens + other.output_tokens,
            sum(known) if known and known == costs else None,
            self.estimated or other.estimated,
        )
