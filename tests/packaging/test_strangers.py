"""The manual's third-party gate, beside plugins that are broken or clash."""

import json
import re

import pytest

from support.cli import quiz_config, teacher
from support.data import ROOT
from support.server import ModelServer

pytestmark = pytest.mark.packaging

PAGE = (ROOT / "docs/writing-a-plugin.md").read_text(encoding="utf-8")
FILES = dict(re.findall(r"(?s)Save \w+ as `([\w.]+)`:\n\n```\w+\n(.*?)```", PAGE))


def test_the_page_alone_leads_from_an_empty_folder_to_a_gate_that_decides_a_run(tmp_path, shell):
    for name, text in FILES.items():
        (tmp_path / name).write_text(text)
    lines = "".join(re.findall(r"(?s)```console\n(.*?)```", PAGE)).splitlines()
    printed = shell([line[2:] for line in lines if line.startswith("$ ")], CLONE=str(ROOT))
    assert re.search(r"=== \d\d+ passed", printed)
    shown = [line for line in lines if not line.startswith("$ ")]
    assert printed.splitlines()[-len(shown) :] == shown
    assert "'breaks-tasks': 1" in printed and "'committed': 1" in printed


def variant(folder, distribution, entry, source=None):
    """The gate under other names, and perhaps with other code."""
    module = distribution.replace("-", "_")
    (copy := folder / distribution).mkdir()
    metadata = FILES["pyproject.toml"].replace("no-harm-gate", distribution)
    metadata = metadata.replace('no-harm = "no_harm_gate"', f'{entry} = "{module}"')
    (copy / "pyproject.toml").write_text(metadata)
    (copy / f"{module}.py").write_text(source or FILES["no_harm_gate.py"])
    return copy


def test_a_strangers_gate_decides_a_run_and_only_those_who_name_a_faulty_one_suffer(
    environment, tmp_path
):
    def command(name, gate, status=0):
        config = quiz_config(tmp_path, server, policies={"acceptance": gate})
        fresh = ["--run-dir", "unused"] * (name == "plan")  # the first run had another gate
        return environment.run("agentdescent", name, config, *fresh, "--json", status=status)

    environment.install(
        "agentdescent-cli",
        "agentdescent-advantage",
        variant(tmp_path, "no-harm-gate", "no-harm"),
        variant(tmp_path, "broken-gate", "broken", "raise ImportError('no such luck')"),
        variant(tmp_path, "misnamed-gate", "misnamed"),
    )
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
