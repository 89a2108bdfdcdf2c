"""What a user is told when the service fails."""

from support.cli import cli, quiz_config, teacher
from support.server import Drop, Status


def test_a_bill_that_is_partly_an_estimate_says_so_everywhere(server, tmp_path):
    server.reply = lambda request: Drop() if request.number == 20 else teacher(request)
    config, run = quiz_config(tmp_path, server, run={"max_calls": 120}), tmp_path / "runs/quiz"
    for said in (cli("run", config), cli("show", run), cli("compare", run, run)):
        assert "part of the bill is an estimate" in said.out
    shown = cli("show", run, "--json").json
    assert shown["estimated"] and "estimate" in shown["estimate_note"]
    cli("report", run)
    assert "Part of the bill is an estimate" in (run / "report.html").read_text()
    lost = len(server.requests) + 11
    server.reply = lambda request: Drop() if request.number == lost else teacher(request)
    assert "part of the bill is an estimate" in cli("eval", config).out


def test_an_exact_bill_is_not_called_an_estimate(finished):
    cli("report", finished)
    said = cli("show", finished).out + (finished / "report.html").read_text()
    assert "is an estimate" not in said and "(estimated)" not in said
    assert cli("show", finished, "--json").json["estimated"] is False


def test_an_outage_is_announced_in_plain_text_and_waited_out(server, tmp_path, caplog):
    down = Status(503, "gone \x1b[2J", headers={"Retry-After": "0.01"})
    server.reply = lambda request: teacher(request) if "is down" in caplog.text else down
    ran = cli("run", quiz_config(tmp_path, server, run={"max_calls": 400}))
    assert ran.err.count("warning: the solver is down, and the run will wait") == 1
    assert "\x1b" not in ran.err and ran.out.startswith("Better")


def test_an_outage_that_outlasts_the_wait_says_how_to_go_on(server, tmp_path):
    server.reply = lambda request: Status(503, headers={"Retry-After": "0.01"})
    config = quiz_config(tmp_path, server, run={"outage_wait": 0.05})
    said = cli("run", config, status=1).err.splitlines()[-1]
    assert "raise outage_wait" in said and said.endswith(f"agentdescent run {config}")
    server.reply = teacher
    assert cli("run", config).out.startswith("Better")
