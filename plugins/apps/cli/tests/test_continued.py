"""A run that has finished, and is then given a larger budget."""

import pytest

from agentdescent import ConfigError
from agentdescent_report import write_report
from support.cli import PROMPT, cli, quiz_config, skill_config, teacher
from support.server import Status

LATER = "later attempt stopped"


@pytest.fixture
def first(server, tmp_path):
    """The output of a run whose budget ended before it had learned everything."""
    config = quiz_config(tmp_path, server, run={"max_calls": 80, "asynchronous": False})
    result = cli("run", config, "--json").json
    assert result["rendered"] != PROMPT and result["test"]["final"] < 1
    return result


def go_on(server, folder, status=0):
    config = quiz_config(folder, server, run={"max_calls": 400, "asynchronous": False})
    return cli("run", config, "--json", status=status).json


def test_a_failed_continuation_leaves_the_finished_result_to_every_command(first, server, tmp_path):
    run = tmp_path / "runs/quiz"
    server.reply = lambda r: teacher(r) if r.number < first["calls"] + 40 else Status(401)
    failed = go_on(server, tmp_path, status=1)
    assert (run / "unfinished.md").read_text() == failed["rendered"] != first["rendered"]
    assert (run / "result.md").read_text() == first["rendered"]

    shown = cli("show", run, "--json").json
    assert (shown["status"], shown["result"], shown["test"]) == ("stopped", 1, first["test"])
    assert all(part in cli("show", run).out for part in (LATER, "Go on", "agentdescent apply"))
    assert LATER in cli("report", run).err and LATER in (run / "report.html").read_text()
    assert LATER in cli("compare", run, run).out
    server.reply = teacher
    scored = cli("eval", tmp_path / "quiz.toml", "--artifact", run / "result.md", "--json").json
    assert scored["score"] == first["test"]["final"] and LATER in scored["note"]
    assert LATER in cli("apply", run).err
    assert (tmp_path / "prompt.md").read_text() == first["rendered"]

    assert go_on(server, tmp_path)["rendered"] == (run / "result.md").read_text()
    assert not (run / "unfinished.md").exists()


def test_each_finished_result_can_be_shown_reported_and_applied(first, server, tmp_path):
    run, prompt, second = tmp_path / "runs/quiz", tmp_path / "prompt.md", go_on(server, tmp_path)
    assert second["rendered"] != first["rendered"]
    listed = cli("show", run, "--json").json["results"]
    assert [entry["calls"] for entry in listed] == [first["calls"], second["calls"]]
    assert "2 (shown)" in cli("show", run).out
    assert f"apply {run} --result 1" in cli("show", run, "--result", 1).out
    assert cli("show", run, "--result", 1, "--json").json["rendered"] == first["rendered"]
    cli("report", run, "--result", 1)
    page = (run / "report-1.html").read_text()
    assert "result 1 of 2" in page and first["verdict"].partition(": ")[2] in page

    cli("apply", run)
    assert prompt.read_text() == second["rendered"]
    cli("apply", run, "--result", 1)
    assert prompt.read_text() == first["rendered"]
    prompt.write_text("My own.")
    assert "show" in cli("apply", run, "--result", 1, status=2).err


def test_a_failed_continuation_leaves_a_finished_directory(server, tmp_path):
    run = tmp_path / "runs/quiz"
    server.reply = lambda request: "Try harder."
    config = skill_config(tmp_path, server)
    config.write_text(config.read_text().replace("[data]", "[data]\nheld_out = 12"))
    cli("run", config)
    server.reply = lambda request: Status(401)
    config.write_text(config.read_text().replace("max_calls = 120", "max_calls = 400"))
    assert "is the earlier result" in cli("run", config, status=1).out
    assert (run / "result/SKILL.md").exists() and (run / "unfinished/SKILL.md").exists()


def test_a_result_that_does_not_exist_is_refused(finished):
    for command in ("show", "apply", "report"):
        for number in (0, 2):
            assert "has only result 1" in cli(command, finished, "--result", number, status=2).err
    assert "--unfinished" in cli("apply", finished, "--result", 1, "--unfinished", status=2).err
    with pytest.raises(ConfigError, match="no result 2"):
        write_report(finished, finished / "report.html", result=2)
