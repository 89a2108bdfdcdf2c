"""The whole project, by each route that the README gives, as far as the demo's gain."""

import json

import pytest

from support.data import ROOT

pytestmark = pytest.mark.packaging


def demo_gain(environment):
    return json.loads(environment.run("agentdescent", "demo", "--json"))["test"]["interval"]


def test_from_the_wheels(environment):
    environment.install("agentdescent-all")
    assert demo_gain(environment)[0] > 0


@pytest.mark.timeout(600)
@pytest.mark.skipif(not (ROOT / ".git").exists(), reason="this copy is not a git checkout")
def test_with_pip_from_a_git_url(environment):
    # The libraries come first, by a quicker way, so that pip has only this project to build.
    environment.install("agentdescent-all", "pip")
    ours = [name for name in environment.installed() if name.startswith("agentdescent")]
    environment.pip("uninstall", *ours)
    environment.run("python", "-m", "pip", "install", f"git+{ROOT.as_uri()}")
    assert demo_gain(environment)[0] > 0
