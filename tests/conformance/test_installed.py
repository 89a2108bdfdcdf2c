"""Every installed policy and aggregator passes every check of its seat."""

import pytest

from agentdescent import list_plugins, plugin_options
from agentdescent.testing import checks_for, make_tasks
from support.ports import needs_sandbox

SEATS = (
    "acceptance",
    "conflict",
    "fusion",
    "selection",
    "aggregator",
    "staleness",
    "promotion",
    "sampler",
)
# Values for the options that have no default, by the option's name.
REQUIRED = {"suites": [{"name": "kept", "tasks": make_tasks(4, "suite")}], "selection": "beam"}
# The default strategy of these optimizers cannot be built without a sandbox.
MARKS = {(name, "offers_a_usable_strategy"): needs_sandbox for name in ("adas", "dgm", "godel")}


@pytest.mark.parametrize(
    ("plugin", "check"),
    [
        pytest.param(
            plugin,
            check,
            id=f"{seat}-{plugin.name}-{check.name}",
            marks=MARKS.get((plugin.name, check.name), ()),
        )
        for seat in SEATS
        for plugin in list_plugins(seat)
        for check in checks_for(seat)
    ],
)
def test_conformance(plugin, check):
    options = plugin_options(plugin)
    required = {name: REQUIRED[name] for name, p in options.items() if p.default is p.empty}
    check({"name": f"{plugin.distribution}:{plugin.name}", **required})


@pytest.mark.parametrize("seat", SEATS)
def test_each_seat_has_something_to_check(seat):
    assert list_plugins(seat)
