"""Each plugin, installed alone from the built wheels."""

import json
import tomllib

import pytest

from support.archives import problems
from support.data import ROOT

pytestmark = pytest.mark.packaging

SEATS = {
    "acceptance": [
        "accept-any",
        "advantage",
        "capability-guard",
        "paired",
        "stable-distance",
        "strict",
    ],
    "fusion": ["reflective"],
    "selection": ["archive", "beam", "mcts", "pareto"],
    "aggregator": [
        *("population", "credit", "gepa", "dgm", "adas", "evoskill", "skillopt"),
        *("promptbreeder", "godel", "rzero"),
    ],
}
UNWANTED = {"openai", "anthropic", "onnxruntime", "click", "rich", "matplotlib", "dspy", "dask"}
MEMBERS = {file.parent.name for file in ROOT.glob("plugins/*/*/pyproject.toml")}
LOAD = """
import sys, agentdescent
__import__(sys.argv[1])
for plugin in agentdescent.list_plugins():
    plugin.load()
"""
RUN = """
import json, sys
import agentdescent
assert not [module for module in sys.modules if module.startswith("agentdescent_")]
from agentdescent import Policies, Task, evolve

seat, name = sys.argv[1:]
tasks = [Task(str(n), f"question {n}") for n in range(30)]
options = {"suites": [{"name": "s", "tasks": tasks[:2]}]} if name == "capability-guard" else {}
coin = iter(range(10**6))
result = evolve(
    tasks,
    lambda task, output: output == "right",
    run=lambda text, task: "right" if "Know it" in text else f"guess {next(coin) % 2}",
    propose=lambda *failure: "Know it.",
    reflector=lambda prompt: '{"questions": ["One more?"]}',
    policies=Policies(**{seat: {"name": name, **options}}),
    rounds=30,
    max_concurrency=1,
)
print(json.dumps([result.final_reward, [m for m in sys.modules if m.startswith("agentdescent_")]]))
"""


def required_by(member):
    """The member and all of ours that it requires, from the source."""
    folder = ROOT / "core" if member == "core" else next(ROOT.glob(f"plugins/*/{member}"))
    project = tomllib.loads((folder / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    ours = [need.partition(">")[0] for need in project["dependencies"] if "agentdescent-" in need]
    return {project["name"]}.union(*(required_by(name.partition("-")[2]) for name in ours))


def test_the_archives_are_complete_and_hold_no_local_path(wheels, tmp_path):
    assert list(problems(wheels)) == []
    assert "agentdescent-core has no wheel" in problems(tmp_path)


@pytest.mark.parametrize(("seat", "name"), [(s, n) for s, names in SEATS.items() for n in names])
def test_it_runs_and_brings_only_what_it_requires(seat, name, reused):
    reused.install("--exact", f"agentdescent-{name}")
    installed = reused.installed()
    assert {each for each in installed if "agentdescent" in each} == required_by(name)
    assert not installed & UNWANTED
    assert not required_by(name) & {"agentdescent-cli", "agentdescent-models"}
    assert json.loads(reused.run("python", "-c", RUN, seat, name))[0] == 1


@pytest.mark.parametrize("name", sorted(MEMBERS.difference(*SEATS.values())))
@pytest.mark.slow
def test_every_other_plugin_loads_and_brings_only_what_it_requires(name, reused):
    reused.install("--exact", f"agentdescent-{name}")
    installed = reused.installed()
    assert {each for each in installed if "agentdescent" in each} == required_by(name)
    assert not installed & {"matplotlib", "dspy", "dask"}
    reused.run("python", "-c", LOAD, f"agentdescent_{name.replace('-', '_')}")


@pytest.mark.parametrize(("name", "package"), [("dspy", "dspy"), ("dask", "distributed")])
def test_its_extra_brings_its_third_party_package(name, package, reused):
    reused.install("--exact", f"agentdescent-{name}[{name}]")
    assert package in reused.installed()


def test_a_name_imports_only_its_plugin_and_says_what_to_install_once_that_is_gone(environment):
    environment.install("agentdescent-gepa", "agentdescent-strict", "agentdescent-credit")
    _, modules = json.loads(environment.run("python", "-c", RUN, "aggregator", "gepa"))
    imported = {module.partition(".")[0].replace("_", "-") for module in modules}
    assert "agentdescent-gepa" in imported and imported <= required_by("gepa")
    environment.uv("pip", "uninstall", "agentdescent-gepa")
    error = environment.run("python", "-c", RUN, "aggregator", "gepa", status=1).splitlines()[-1]
    assert "not installed" in error and "agentdescent-gepa" in error
