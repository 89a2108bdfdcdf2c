"""A run's outcome in one sentence."""

from __future__ import annotations

from agentdescent import EvolutionResult, TestScore


def verdict(result: EvolutionResult) -> str:
    """Whether the result is better than the seed, in one sentence.

    It claims a gain only when the test set's 95% interval lies above zero.
    """
    if result.seed_reward is None or result.final_reward is None:
        return "No result: the seed has not been scored."
    own = "held-out score"
    if result.pooled:
        own = f"score on {result.scored_on or 0:,} searched task{'s' * (result.scored_on != 1)}"
    if result.rendered == result.seed_rendered:
        score, name = (result.test.seed, "test score") if result.test else (result.seed_reward, own)
        return f"Unchanged: no edit was kept, and the seed's {name} is {score:.3f}."
    if result.test is None:
        return (
            f"Untested: the {own} went from {result.seed_reward:.3f} to "
            f"{result.final_reward:.3f}, which is optimistic because the search chose by it."
        )
    low, high = result.test.interval
    broken = dict.fromkeys(check.metric for check in result.constraints if check.held is False)
    but = f", but it broke the constraint on {' and on '.join(broken)}" if broken else ""
    return (
        f"{_direction(result.test)}: on {result.test.n:,} test tasks the score went from "
        f"{result.test.seed:.3f} to {result.test.final:.3f}, a change of {result.test.gain:+.3f} "
        f"(95% interval {low:+.3f} to {high:+.3f}){but}."
    )


def _direction(test: TestScore) -> str:
    low, high = test.interval
    return "Better" if low > 0 else "Worse" if high < 0 else "Not proven"


def caution(result: EvolutionResult) -> str | None:
    """Why to think again before applying the result, if the test gave a reason."""
    reasons = [f"the constraint {c.detail}" for c in result.constraints if c.held is False]
    if (test := result.test) and test.gain < 0:
        worse = sum(case.final_reward < case.seed_reward for case in result.test_cases)
        chance = "" if test.interval[1] < 0 else ", though chance could explain that"
        fell = f"the test score fell from {test.seed:.3f} to {test.final:.3f}"
        reasons.insert(0, f"{fell}, and {worse:,} of {test.n:,} test rows got worse{chance}")
    return "; ".join(reasons) or None
