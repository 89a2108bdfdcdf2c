"""Pooled rows, effects, flagged rows and alternatives, under an optimizer that is scripted."""

import re
import sys
import tomllib
from pathlib import Path
from types import SimpleNamespace

import pytest

from agentdescent import EditEvidence, hookimpl
from support.cli import PROMPT, cli, quiz_config, teacher
from support.scripted import Scripted

MARKUP = "<script>alert(1)</script>"
EDITS = "Mind topic-0.\n\nMind topic-1.\n"


@pytest.fixture
def script(server, tmp_path, monkeypatch):
    """Installs an optimizer that pools. `script(*steps)` gives a config that runs them."""
    steps, info = [], tmp_path / "site/scripted-1.dist-info"
    info.mkdir(parents=True)
    (info / "METADATA").write_text("Name: scripted\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[agentdescent.aggregator]\nscripted = scripted\n")
    offer = hookimpl(lambda: {"scripted": type("Scripted", (Scripted,), {"steps": steps})})
    monkeypatch.setitem(sys.modules, "scripted", SimpleNamespace(agentdescent_aggregator=offer))
    monkeypatch.syspath_prepend(info.parent)
    monkeypatch.chdir(tmp_path)

    def config(*given, **changes):
        steps[:] = given
        changes["run"] = {"asynchronous": False} | changes.get("run", {})
        return quiz_config(tmp_path, server, **{"policies": {"aggregator": "scripted"}} | changes)

    return config


def with_text(run, text):
    return run.seed.with_state(run.seed.strategy.parse(text))


def edited(run):
    return run.seed.with_state(dict(run.seed.state) | run.edit(run.seed, EDITS).ops)


def learn(run):
    ((key, value),) = run.edit(run.seed, EDITS).ops.items()
    kept = EditEvidence(key, value, True, "likely: it helps", effect=0.31, interval=[-0.02, 0.6])
    bad = EditEvidence("9", MARKUP, False, "harmful: it hurts", effect=-0.2, interval=[-0.3, -0.1])
    run.explain([kept, bad])
    run.score_on(run.train[:20])
    run.commit(edited(run), "learnt")


def fold(run):
    run.keep_alternative("unfolded", run.head(), "the fold measured no worse")
    run.commit(with_text(run, f"{PROMPT}\nMind topic-0 and topic-1.\n"), "folded")


def hesitate(run):
    run.keep_alternative("uncommitted", edited(run), f"too little evidence {MARKUP}")


def page(run="runs/quiz"):
    path = Path(cli("report", run, "--json").json["report"])
    return path.read_text(encoding="utf-8").partition("</style>")[2]


@pytest.mark.parametrize(
    ("changes", "pooled"),
    [
        ({}, True),
        ({"data": {"held_out": 15}}, False),
        ({"run": {"held_out_frac": 0.25}}, False),
        ({"policies": {"aggregator": "scripted", "acceptance": "strict"}}, False),
        ({"policies": {"aggregator": "pipeline"}}, False),
    ],
)
def test_rows_are_pooled_unless_the_config_asks_for_a_split(script, changes, pooled):
    config = script(**changes)
    plan = cli("plan", config, "--json").json
    assert plan["pooled"] == pooled and plan["splits"] == {"train": 33, "held_out": 15, "test": 12}
    rows = "48 pooled for the search, 12 test" if pooled else "33 train, 15 held out, 12 test"
    assert rows in cli("plan", config).out
    scored = cli("eval", config, "--split", "held-out", "--json").json
    assert (scored["n"], scored["searched"]) == (15, pooled)
    assert ("optimistic" in cli("eval", config, "--split", "held-out").out) == pooled
    assert "optimistic" not in cli("eval", config).out


def test_a_new_config_asks_for_no_split(script, tmp_path):
    script()
    cli("init", "quiz.csv")
    text = (tmp_path / "agentdescent.toml").read_text()
    assert "held_out" not in tomllib.loads(text)["data"] and "# held_out = 15" in text


@pytest.mark.parametrize("test", [0, 12])
@pytest.mark.parametrize("steps", [(), (learn,)])
def test_nothing_calls_a_searched_row_held_out(script, steps, test):
    ran = cli("run", script(*steps, data={"test": test}))
    data = cli("show", "runs/quiz", "--json").json
    assert data["pooled"] and data["scored_on"] == (20 if steps else 15)
    assert f"on {data['scored_on']} rows that it learnt from (optimistic)" in ran.out
    assert f"optimistic: on {data['scored_on']} tasks" in page()
    for said in (ran.out, ran.err, cli("show", "runs/quiz").out, page()):
        assert not re.search("held.out", said, re.IGNORECASE)


def test_each_edit_has_its_effect_and_interval(script):
    cli("run", script(learn))
    said = cli("show", "runs/quiz").out
    assert re.search(r"(?s)Edits kept.*\+0.310 +-0.020 to \+0.600 +likely +Mind topic-0", said)
    assert re.search(r"(?s)Edits dropped.*-0.200 +-0.300 to -0.100 +harmful", said)
    assert "effect +0.310 (-0.020 to +0.600)" in page() and MARKUP not in page()


def test_after_a_fold_the_evidence_goes_with_the_unfolded_text(script):
    cli("run", script(learn, fold))
    assert "Edits kept, in the unfolded text" in cli("show", "runs/quiz").out
    unfolded = cli("show", "runs/quiz", "--alternative", "unfolded").out
    assert "+Mind topic-1." in unfolded and "+0.310" in unfolded and "0 and topic" not in unfolded
    result, _, before = page().partition('id="unfolded"')
    assert "Mind topic-0 and topic-1." in result and "+0.310" not in result
    assert "+0.310" in before.partition('id="other-edits"')[0]


def test_an_unchanged_run_points_to_an_alternative_that_can_be_scored(script):
    config = script(hesitate)
    said = cli("run", config, "--run-dir", "elsewhere").out
    assert said.startswith("Unchanged") and "show elsewhere --alternative uncommitted" in said
    assert "The best candidate was not committed" in said
    assert "The result is the seed, but" in page("elsewhere") and MARKUP not in page("elsewhere")
    assert "Mind topic-1." in page("elsewhere")
    shown = cli("show", "elsewhere", "--alternative", "uncommitted", "--json").json
    assert EDITS in shown["rendered"] and "+Mind topic-0." in shown["diff"]
    hint = re.search(
        "agentdescent (eval.*)", cli("show", "elsewhere", "--alternative=uncommitted").out
    )
    assert cli(*hint[1].split(), "--split", "all", "--json").json["score"] == pytest.approx(1 / 3)
    assert cli("eval", config, "--split", "all", "--json").json["score"] == 0


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ("show runs/quiz --alternative best", "has uncommitted"),
        ("eval quiz.toml --alternative unfolded", "has uncommitted"),
        ("eval quiz.toml --alternative uncommitted --result 2", "only result 1"),
        ("eval quiz.toml --alternative uncommitted --artifact prompt.md", "keep one"),
        ("eval quiz.toml --alternative uncommitted --run-dir nowhere", "does not exist"),
        ("eval quiz.toml --run-dir runs/quiz", "--alternative"),
        ("eval other.toml --alternative uncommitted --run-dir runs/quiz", "strategy"),
    ],
)
def test_a_wrong_request_for_an_alternative_makes_no_call(script, server, arguments, said):
    cli("run", config := script(hesitate))
    other = config.read_text().replace("[artifact]", '[artifact]\nstrategy = "single-slot"')
    config.with_name("other.toml").write_text(other)
    calls = len(server.requests)
    assert said in cli(*arguments.split(), status=2).err and len(server.requests) == calls


def test_flagged_rows_are_listed_even_once_the_data_has_changed(script, server, tmp_path):
    def ask(run):
        for rollout in run.rollouts(run.seed, run.train[:5]).result():
            run.propose(run.seed, [rollout]).result()

    flag = f'<wrong-label task="1">it is a typo {MARKUP}</wrong-label>'
    server.reply = lambda request: flag if request.body["model"] == "writer" else teacher(request)
    said = cli("run", script(ask)).out
    (tmp_path / "quiz.csv").unlink()
    flagged = cli("show", "runs/quiz", "--json").json["flagged"]
    assert len(flagged) == 5 and "5 rows whose label" in said and said.count("a typo") == 3
    shown, report = cli("show", "runs/quiz").out, page()
    for row in flagged:
        assert row["input"].startswith(f"a question {int(row['id'].partition('-')[2]) - 1} on")
        assert row["label"] == "right" and row["reason"].startswith("it is a typo")
        assert row["input"] in shown and row["input"] in report and MARKUP not in report

    (tmp_path / "runs/quiz/flagged.json").write_text("[")
    assert "is damaged" in cli("show", "runs/quiz", status=2).err
    (tmp_path / "runs/quiz/flagged.json").unlink()
    assert flagged[0]["id"] in cli("show", "runs/quiz").out and flagged[0]["id"] in page()
