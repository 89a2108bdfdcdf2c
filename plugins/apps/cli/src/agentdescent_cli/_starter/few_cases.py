"""How many of a skill's cases go to the test, and what so few can show."""

from __future__ import annotations

from itertools import count as upwards

from agentdescent_cli._config.data import default_rows
from agentdescent_cli._planning.gain import smallest_gain

_TEST_SHARE, _ENOUGH_TESTS = 1 / 3, 50
_WORTHWHILE_GAIN = 0.3


def what_they_can_show(rows: int) -> list[str]:
    gain = smallest_gain(test := rows_to_test(rows))
    if gain is None:
        return [
            f"{rows} cases can show which of them fail, and whether an edit mends those. They "
            "cannot show that the skill got better: none is left for a test, so a run's score is "
            f"on cases that it learnt from. {how_many_would_do()}"
        ]
    if gain > _WORTHWHILE_GAIN:
        return [
            f"{rows} cases leave {test} for the test, and the least gain that it could show is "
            f"{gain:.2f}. {how_many_would_do()}"
        ]
    return []


def how_many_would_do() -> str:
    def will_do(rows: int) -> bool:
        return (smallest_gain(rows_to_test(rows)) or 1) <= _WORTHWHILE_GAIN

    enough = next(filter(will_do, upwards(10, 10)))
    return (
        f"About {enough} cases would do to show a gain of {_WORTHWHILE_GAIN}, on scores of 0 to 1."
    )


def rows_to_test(rows: int) -> int:
    """A larger share than of a table's many rows, and none if no gain could show on them."""
    test = max(default_rows("test", rows), min(_ENOUGH_TESTS, round(rows * _TEST_SHARE)))
    return test if smallest_gain(test) else 0
