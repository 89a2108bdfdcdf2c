"""The manual's third-party gate, beside plugins that are broken or clash."""

import json
import shutil

import pytest

from support.cli import quiz_config, teacher
from support.data import ROOT
from support.server import ModelServer

pytestmark = pytest.mark.packaging

GATE = ROOT / "docs/examples/no-harm-gate"


def variant(folder, distribution, entry, source=None):
    """The gate under other names, and perhaps with other code."""
    module = distribution.replace("-", "_")
    (copy := folder / distribution).mkdir()
    metadata = (GATE / "pyproject.toml").read_text().replace("no-harm-gate", distribution)
    metadata = metadata.replace('no-harm = "no_harm_gate"', f'{entry} = "{module}"')
    (copy / "pyproject.toml").write_text(metadata)
    (copy / f"{module}.py").write_text(source or (GATE / "no_harm_gate.py").read_text())
    return copy


def test_a_strangers_gate_decides_a_run_and_only_those_who_name_a_faulty_one_suffer(
    environment, tmp_path
):
    def command(name, gate, status=0):
        config = quiz_config(tmp_path, server, policies={"acceptance": gate})
        return environment.run("agentdescent", name, config, "--json", status=status)

    environment.install(
        "agentdescent-cli",
        "agentdescent-advantage",
        "pytest",
        shutil.copytree(GATE, tmp_path / "gate"),
        variant(tmp_path, "broken-gate", "broken", "raise ImportError('no such luck')"),
        variant(tmp_path, "misnamed-gate", "misnamed"),
    )
    assert " passed" in environment.run("pytest", "gate")
    with ModelServer(teacher) as server:
        result = json.loads(command("run", {"name": "advantage", "inner": "no-harm"}))
        assert result["policies"]["acceptance"]["inner"]["distribution"] == "no-harm-gate"
        assert result["test"]["gain"] > 0
        assert "fixed 15 and broke 0" in environment.run("agentdescent", "show", "runs/quiz")

        assert "no such luck" in command("plan", "broken", status=2)
        assert "does not return" in command("plan", "misnamed", status=2)
        environment.install(variant(tmp_path, "twin-gate", "no-harm"))
        assert "'no-harm-gate:no-harm' or 'twin-gate:no-harm'" in command("plan", "no-harm", 2)
        command("plan", "twin-gate:no-harm")
    listing = environment.run("agentdescent", "plugins", "--seat", "acceptance")
    assert "no such luck" in listing and "more than one distribution" in listing
