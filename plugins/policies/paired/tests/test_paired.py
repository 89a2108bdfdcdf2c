import pytest

from agentdescent import ConfigError, PairedAcceptance, Policies, evolve
from agentdescent.testing import make_context
from support import quiz


def changed(fixed, broke, of=100):
    same = [0] * (of - fixed - broke)
    return make_context([0] * fixed + [1] * broke + same, [1] * fixed + [0] * broke + same)


def test_the_same_totals_pass_or_fail_by_how_many_tasks_moved():
    assert PairedAcceptance().accept(changed(8, 0)).accept
    assert not PairedAcceptance().accept(changed(28, 20)).accept


def test_refusals_spend_the_risk_and_asking_again_does_not():
    gate = PairedAcceptance()
    assert not any(gate.accept(changed(1, 1)).accept for _ in range(50))
    assert gate.accept(changed(8, 0)).accept
    for moved in range(2, 30):
        gate.accept(changed(moved, moved))
    assert not gate.accept(changed(9, 0)).accept
    assert gate.accept(changed(20, 0)).accept


def test_a_held_out_set_too_small_to_commit_is_refused():
    given = quiz.options(held_out=quiz.questions(4, "held-out"))
    with pytest.raises(ConfigError, match="at least 7 held-out tasks"):
        evolve(**given, policies=Policies(acceptance="paired"))
