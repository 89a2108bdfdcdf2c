"""A short version of `benchmarks.outages`."""

import pytest

from benchmarks.outages import OPTIMIZERS, trial


@pytest.mark.parametrize("asynchronous", [False, True], ids=["rounds", "barrier-free"])
@pytest.mark.parametrize("optimizer", OPTIMIZERS)
def test_the_same_call_completes_a_run_wherever_an_outage_began(optimizer, asynchronous):
    trials = [trial(optimizer, asynchronous, at, one_row=at % 2) for at in (2, 55, 190)]
    assert any(each.stopped for each in trials)
    for each in trials:
        assert not (each.stuck or each.lost or each.false_scores or each.over_budget)
