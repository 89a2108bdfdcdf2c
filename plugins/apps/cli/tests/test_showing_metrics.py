"""Metrics, constraints and samples, from a config to each command's output."""

import re

import pytest

from support.cli import cli, quiz_config, teacher
from support.server import ModelServer

SCORING = """
def reward(task, output):
    return {"score": output == "right", "effort": 1500 if output == "right" else 1000}
"""


@pytest.fixture
def configure(tmp_path, monkeypatch):
    (tmp_path / "effort_scoring.py").write_text(SCORING)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.chdir(tmp_path)
    scorer = {"name": "function", "function": "effort_scoring:reward"}
    with ModelServer(teacher) as server:
        yield lambda **tables: quiz_config(
            tmp_path, server, score=scorer, data={"test": 6, "held_out": 6}, **tables
        )


def test_every_command_gives_the_metrics_and_the_constraints(configure):
    run = {"max_calls": 300, "samples": 2, "asynchronous": False}
    config = configure(constraints={"effort": {"max": 2000}, "cost": {"max": 0.01}}, run=run)
    for out in (cli("run", config, "--run-dir", "one").out, cli("show", "one").out):
        assert re.search(r"effort +1,000 +1,500 +\+500 +6", out)
        assert "effort max 2000: held on the test" in out and "each run 2 times" in out
    shown = cli("show", "one", "--json").json
    assert shown["metrics"]["effort"]["change"] == {"mean": 500, "interval": [500, 500], "n": 6}
    assert [(c["metric"], c["held"]) for c in shown["constraints"]] == [
        ("cost", True),
        ("effort", True),
    ]

    cli("run", configure(constraints={"effort": {"max": "seed"}}, run=run), "--run-dir", "two")
    compared = cli("compare", "one", "two").out
    assert re.search(r"effort +two +1,000 +1,000 +-500", compared)
    assert "two: the constraint effort max seed: held" in compared
    second = cli("compare", "one", "two", "--json").json["runs"][1]
    assert second["metric_differences"]["effort"]["mean"] == -500

    assert re.search(r"Metric +effort 1,000", cli("eval", config).out)
    assert cli("eval", config, "--json").json["metrics"]["cost"]["mean"] > 0


def test_a_misspelt_metric_is_named_and_the_same_run_goes_on_once_it_is_mended(configure):
    failed = cli("run", configure(constraints={"efort": {"max": 2000}}), status=2)
    assert "did you mean 'effort'" in failed.err
    assert cli("run", configure(constraints={"effort": {"max": 2000}}), "--json").json["test"][
        "gain"
    ]
