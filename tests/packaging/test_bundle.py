"""The whole project from its wheels, without its extras and with them."""

import json

import pytest

from support.cli import cli

pytestmark = pytest.mark.packaging

EXTRAS = {"dspy", "dask", "distributed"}
ADAPTER = """
from types import SimpleNamespace
from agentdescent_dspy import AgentDescent, optimize

class Adapter:
    def evaluate(self, batch, candidate, capture_traces=False):
        scores = [float(candidate["text"] == "Good.")]
        return SimpleNamespace(outputs=["out"], scores=scores, trajectories=[{}])

    def make_reflective_dataset(self, candidate, batch, components):
        return {"text": [{"Feedback": "Be good."}]}

def search(model):
    rows = list(range(12))
    return optimize(
        {"text": "Bad."}, rows[:8], rows[8:], adapter=Adapter(), reflection_lm=model, max_calls=60
    )
"""


@pytest.fixture(scope="module")
def bundle(reused):
    reused.install("agentdescent-all")
    return reused


def test_the_demo_and_its_report_need_no_large_package(bundle):
    assert not bundle.installed() & {*EXTRAS, "matplotlib"}
    assert bundle.demo_gain()[0] > 0
    bundle.run("agentdescent", "report", "agentdescent-demo/runs/demo", "--output", "report.html")
    assert "<svg" in (bundle.folder / "report.html").read_text(encoding="utf-8")


def test_without_the_extras_every_plugin_is_listed_with_its_options(bundle):
    listed = json.loads(bundle.run("agentdescent", "plugins", "--json"))["plugins"]
    assert not [entry for entry in listed if entry["problem"]]
    (dask,) = [entry for entry in listed if entry["name"] == "dask"]
    assert "`dask` extra" in dask["summary"]
    assert dask["options"] == cli("plugins", "dask", "--json").json["plugins"][0]["options"]


def test_the_command_line_ships_its_skill(bundle):
    assert "\nname: agentdescent\n" in bundle.run("agentdescent", "skill")


def test_an_adapter_needs_no_dspy(bundle):
    code = ADAPTER + "print(search(lambda prompt: 'Good.').final_reward)"
    assert float(bundle.run("python", "-c", code)) == 1


@pytest.mark.parametrize(
    "use", ["search('a-model')", "AgentDescent(print).compile(None, trainset=[])"]
)
def test_what_needs_dspy_names_the_extra(use, bundle):
    error = bundle.run("python", "-c", ADAPTER + use, status=1).splitlines()[-1]
    assert "`dspy` extra" in error and 'pip install ".[dspy]"' in error


@pytest.mark.parametrize(
    ("extra", "packages"), [("dspy", {"dspy"}), ("dask", {"dask", "distributed"}), ("all", EXTRAS)]
)
def test_each_extra_brings_its_own_packages(extra, packages, environment):
    environment.install(f"agentdescent-all[{extra}]")
    assert environment.installed() & EXTRAS == packages
