from no_harm_gate import NoHarm

from agentdescent.testing import make_context, parametrize_with_checks


@parametrize_with_checks("acceptance", "no-harm", NoHarm(most=2))
def test_conformance(policy, check):
    check(policy)


def test_one_broken_task_outweighs_two_fixed():
    decision = NoHarm().accept(make_context(base=[0, 0, 1], candidate=[1, 1, 0]))
    assert decision.category == "breaks-tasks"
