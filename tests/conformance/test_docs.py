"""The manual describes every ability."""

import re

from agentdescent import abilities
from agentdescent._abilities.lookup import member_of
from support.data import ROOT


def test_the_tables_list_every_ability_with_its_member():
    page = (ROOT / "docs/abilities.md").read_text(encoding="utf-8")
    listed = set(re.findall(r"^\| `(\w+)` \| `(\w+)", page, re.MULTILINE))
    protocols = [value for value in vars(abilities).values() if isinstance(value, type)]
    assert listed == {(protocol.__name__, member_of(protocol)) for protocol in protocols}
