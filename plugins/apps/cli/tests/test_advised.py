"""The advice in the terminal, and the commands that it names."""

import base64
import html
import re
import shlex

import pytest

from support import chats, quiz
from support.cli import cli, quiz_config, teacher, write_csv
from support.server import Status


@pytest.fixture
def config(server, tmp_path, monkeypatch):
    """A small run, whose test has three rows."""
    monkeypatch.chdir(tmp_path)
    run = {"max_calls": 60, "rounds": 1, "asynchronous": False}
    changes = {"data": {"test": 3, "held_out": 4}, "policies": {"aggregator": "pipeline"}}
    return quiz_config(tmp_path, server, run=run, **changes)


def follow(command, *more, **blanks):
    words = [blanks.get(word, word) for word in shlex.split(command)[1:]]
    return cli(*words, *more)


def harmed(request):
    if "new question" not in request.text:
        return teacher(request)
    return "wrong" if "Mind" in request.text else "right"


def write_rows(path, count):
    rows = [(task.prompt, task.expected) for task in quiz.questions(count, "new")]
    return write_csv(path, [("question", "answer"), *rows])


def test_the_advice_is_the_same_everywhere_and_leads_to_a_verdict(config, tmp_path):
    data = cli("run", config, "--json").json
    first = data["next_steps"][0]
    assert first["cause"] == "small-test" and data["advice"] is None  # since an edit was kept
    assert cli("show", "runs/quiz", "--json").json["next_steps"] == data["next_steps"]
    cli("report", "runs/quiz")
    page = html.unescape((tmp_path / "runs/quiz/report.html").read_text())
    for said in (cli("run", config).out, cli("show", "runs/quiz").out, page):
        assert first["text"] in said and first["commands"][0] in said

    follow(first["commands"][0], NEW_ROWS=write_rows(tmp_path / "new.csv", 18))
    first = cli("show", "runs/quiz", "--json").json["next_steps"][0]
    assert first["cause"] == "better" and "18 new rows of new.csv" in first["text"]
    cli("report", "runs/quiz")
    assert "New rows, new.csv" in (tmp_path / "runs/quiz/report.html").read_text()
    applied = follow(first["commands"][0], "--json")
    assert applied.json["applied"] and not applied.json["caution"] and "caution" not in applied.err


def test_apply_cautions_when_the_test_score_fell(config, server, tmp_path):
    server.reply = harmed
    write_rows(tmp_path / "new.csv", 2)
    config.write_text(config.read_text().replace("test = 3", 'test = "new.csv"'))
    said = cli("run", config).out
    assert "Keep the seed" in said and "agentdescent apply" not in said
    assert "agentdescent apply" not in cli("show", "runs/quiz").out
    applied = cli("apply", "runs/quiz", "--json")
    assert "caution: the test score fell from 1.000 to 0.000, and 2 of 2" in applied.err
    assert applied.json["applied"] and applied.json["caution"] in applied.err


def test_a_loss_on_new_rows_outweighs_a_larger_test(config, server, tmp_path):
    server.reply = harmed
    longer = config.read_text().replace("rounds = 1", "rounds = 3").replace("= 60", "= 99")
    config.write_text(longer.replace("test = 3", "test = 8"))
    assert cli("run", config, "--json").json["next_steps"][0]["cause"] == "better"
    cli("compare", "runs/quiz", "--on", write_rows(tmp_path / "new.csv", 6))
    applied = cli("apply", "runs/quiz", "--json")
    assert "6 new rows of new.csv. Keep the seed" in applied.json["caution"]
    assert applied.json["caution"] in applied.err


def test_the_download_is_the_file_that_apply_writes(config, tmp_path):
    (prompt := tmp_path / "prompt.md").write_bytes(b"\xef\xbb\xbfAnswer.\r\n\r\nBe right.\r\n")
    cli("run", config)
    cli("report", "runs/quiz")
    assert cli("apply", "runs/quiz", "--json").json["applied"]
    page = (tmp_path / "runs/quiz/report.html").read_text()
    encoded = re.search('download="prompt.md" href="[^,]+,([^"]+)', page)[1]
    assert base64.b64decode(encoded) == prompt.read_bytes() and b"\r\n" in prompt.read_bytes()


def test_a_stopped_run_that_reuses_another_goes_on_by_the_advised_command(config, server, tmp_path):
    cli("run", config)
    with (tmp_path / "quiz.csv").open("a") as file:
        file.write("".join(f"b question {n} on topic-{n % 6},right\n" for n in range(30)))
    server.reply = lambda request: Status(401)
    stopped = cli("run", config, "--from", "runs/quiz", "--json", status=1).json
    (step,) = stopped["next_steps"]
    assert step["cause"] == "error" and "401" in step["text"]
    assert step["text"] in cli("show", stopped["run_dir"]).out
    server.reply = teacher
    assert "answers and" in follow(step["commands"][0]).out.partition("Reused")[2]


def test_the_report_finds_in_the_data_an_image_that_the_run_did_not_store(config, tmp_path):
    rows = [(task.prompt, "right", chats.DATA_URL) for task in quiz.questions(12)]
    write_csv(tmp_path / "quiz.csv", [("question", "answer", "photo"), *rows])
    config.write_text(config.read_text().replace("[data]", '[data]\nimages = "photo"'))
    cli("run", config)
    cli("report", "runs/quiz")
    assert f'<img src="{chats.DATA_URL}"' in (tmp_path / "runs/quiz/report.html").read_text()
    (tmp_path / "quiz.csv").unlink()
    cli("report", "runs/quiz")
    assert "Image not shown" in (tmp_path / "runs/quiz/report.html").read_text()
