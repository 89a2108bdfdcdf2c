"""The kit covers every optional ability, and every check states its rule."""

from agentdescent import abilities
from agentdescent.testing import checks_for
from agentdescent.testing._check import ABILITY_OF
from agentdescent.testing._suite import CHECKS


def test_every_ability_has_a_check():
    covered = {ABILITY_OF.get(examine) for checks in CHECKS.values() for examine in checks}
    protocols = {name for name in abilities.__all__ if isinstance(vars(abilities)[name], type)}
    assert protocols == {ability.__name__ for ability in covered if ability}


def test_every_check_has_a_name_of_its_own_and_a_rule():
    for seat in CHECKS:
        checks = checks_for(seat)
        assert len({check.name for check in checks}) == len(checks)
        assert [check.name for check in checks if not check.rule.endswith(".")] == []
