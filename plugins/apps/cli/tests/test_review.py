"""`show`, `apply`, `eval`, `compare`, `report` and `plugins`."""

import csv

import pytest

from support.cli import PROMPT, cli, quiz_config, teacher


def test_show_gives_the_diff_the_evidence_and_the_decisions(finished):
    said = cli("show", finished, "--all").out
    assert all(part in said for part in ("Better", "+Mind topic", "Edits kept", "committed"))


def test_a_models_text_is_never_markup_or_a_control_code(server, tmp_path):
    def noisy(request):
        return teacher(request) + " [red]\x1b[2J" * (request.body["model"] == "writer")

    server.reply = noisy
    cli("run", quiz_config(tmp_path, server))
    said = cli("show", tmp_path / "runs/quiz").out
    assert r"[red]\x1b[2J" in said and "\x1b" not in said


@pytest.mark.parametrize("command", ["show", "apply", "compare", "report"])
def test_a_missing_or_foreign_directory_says_which(command, tmp_path):
    missing, foreign = (cli(command, path, status=2).err for path in (tmp_path / "no", tmp_path))
    assert "does not exist" in missing and "does not exist" not in foreign
    assert not list(tmp_path.iterdir())


def test_apply_keeps_a_backup_and_asks_nothing_without_a_terminal(finished, tmp_path):
    assert cli("apply", finished, "--json").json["applied"]
    assert (tmp_path / "prompt.md").read_text() == (finished / "result.md").read_text()
    assert (tmp_path / "prompt.md.bak").read_text() == PROMPT
    assert "already" in cli("apply", finished).out
    assert cli("eval", tmp_path / "quiz.toml", "--fail-under", 0.9, "--json").json["score"] == 1


def test_apply_keeps_a_files_mark_and_line_ends(server, tmp_path):
    config, old = quiz_config(tmp_path, server), PROMPT.replace("\n", "\r\n").encode("utf-8-sig")
    (tmp_path / "prompt.md").write_bytes(old)
    cli("run", config)
    cli("apply", tmp_path / "runs/quiz")
    new = (tmp_path / "prompt.md").read_bytes()
    assert new.startswith(old) and new.count(b"\n") == new.count(b"\r\n") > 3


def test_apply_refuses_a_source_that_has_changed(finished, tmp_path):
    (tmp_path / "prompt.md").write_text(f"{PROMPT} ")
    assert "has changed since the run began" in cli("apply", finished, status=2).err
    assert (tmp_path / "prompt.md").read_text() == f"{PROMPT} "


def test_eval_fails_below_a_threshold_and_exports_no_formula(server, tmp_path):
    server.reply = lambda request: "=1+1"
    config, table = quiz_config(tmp_path, server), tmp_path / "rows.csv"
    ran = cli("eval", config, "--fail-under", 0.5, "--output", table, "--json", status=1)
    assert ran.json["score"] == 0 < ran.json["interval"][1] and ran.json["n"] == 12
    with table.open(encoding="utf-8-sig") as file:
        assert {row["output"] for row in csv.DictReader(file)} == {"'=1+1"}
    cli("eval", config, "--output", table, status=2)
    assert len(server.requests) == 12


def test_compare_pairs_runs_on_the_same_rows_only(finished, server, tmp_path):
    cli("run", quiz_config(tmp_path, server, run={"rounds": 0}), "--run-dir", tmp_path / "idle")
    first, second = cli("compare", finished, tmp_path / "idle", "--json").json["runs"]
    assert (first["test"], second["difference"]) == (1, -1) and second["interval"][1] < 0
    assert "-1.000 (95% interval" in cli("compare", finished, tmp_path / "idle").out
    cli("run", quiz_config(tmp_path, server, data={"seed": 1}), "--run-dir", tmp_path / "other")
    assert "different rows" in cli("compare", finished, tmp_path / "other", status=2).err


def test_report_writes_a_page_and_never_over_another_kind_of_file(finished, tmp_path):
    cli("report", finished, "--output", tmp_path / "report.html")
    assert "Mind topic" in (tmp_path / "report.html").read_text()
    cli("report", finished, "--output", tmp_path / "prompt.md", status=2)


def test_plugins_lists_all_and_gives_the_options_of_one():
    listed = cli("plugins", "--json").json["plugins"]
    assert not [entry for entry in listed if entry["problem"]]
    assert "agentdescent-gepa" in cli("plugins", "--seat", "aggregator").out
    (paired,) = cli("plugins", "paired", "--json").json["plugins"]
    assert paired["options"] == {"risk": {"required": False, "default": 0.05}}
    assert "did you mean 'paired'" in cli("plugins", "pared", status=2).err
