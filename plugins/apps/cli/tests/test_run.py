"""`init`, `plan` and `run`."""

import signal
import subprocess
import sys
import threading
import tomllib

import pytest

from support.cli import COMMAND, PROMPT, cli, quiz_config, teacher, write_csv
from support.server import unused_url


def test_a_run_ends_with_the_test_score_and_the_bill_and_changes_no_file(server, tmp_path):
    result = cli("run", quiz_config(tmp_path, server), "--json").json
    assert result["verdict"].startswith("Better") and result["test"]["interval"][0] > 0
    assert result["calls"] == len(server.requests) <= 400
    assert result["cost"] == pytest.approx(13e-6 * result["calls"])
    assert result["policies"]["aggregator"]["name"] == "credit"
    assert (tmp_path / "prompt.md").read_text() == PROMPT
    assert (tmp_path / "runs/quiz/result.md").read_text() == result["rendered"]
    assert cli("run", tmp_path / "quiz.toml", "--json").json["calls"] == len(server.requests)


def test_no_better_than_the_seed_is_said_plainly(server, tmp_path):
    server.reply = lambda request: f"Try harder, {len(server.requests)}."
    said = cli("run", quiz_config(tmp_path, server, run={"max_calls": 200})).out
    assert said.startswith("Unchanged") and "commonest refusal was edit-useless" in said


def test_a_policy_that_credit_has_no_seat_for_brings_the_pipeline(server, tmp_path):
    plan = cli("plan", quiz_config(tmp_path, server, policies={"fusion": "reflective"}), "--json")
    assert plan.json["policies"]["aggregator"]["name"] == "pipeline"


def test_a_guards_suite_can_be_a_file(server, tmp_path):
    write_csv(tmp_path / "kept.csv", [("question", "answer"), ("question 1 on topic-2", "wrong")])
    guard = {"name": "capability-guard", "suites": [{"name": "kept", "tasks": "kept.csv"}]}
    config = quiz_config(tmp_path, server, policies={"acceptance": guard})
    assert cli("run", config, "--json").json["outcomes"]["capability-regression"]


@pytest.mark.parametrize("command", ["plan", "run"])
@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"run": {"max_call": 9}}, "did you mean 'max_calls'"),
        ({"run": {"max_calls": 9}}, "the least budget that works"),
        ({"run": {"max_calls": "9"}}, "whole number"),
        ({"models": {"name": "m"}}, "did you mean 'model'"),
        ({"model": {"temprature": 0}}, "did you mean 'temperature'"),
        ({"policies": {"acceptance": "strct"}}, "did you mean 'strict'"),
        ({"policies": {"aggregator": {"name": "gepa", "minibatch": 2}}}, "'minibatch_size'"),
        ({"policies": {"aggregator": "gepa", "selection": "beam"}}, "both fill"),
        ({"data": {"input": "questoin"}}, "did you mean 'question'"),
        ({"data": {"path": "quizz.csv"}}, "quiz.csv'?"),
        ({"artifact": {"file": "promt.md"}}, "prompt.md'?"),
        ({"score": {"name": "numeric"}}, "one number"),
    ],
)
def test_a_mistake_gets_one_line_before_any_call(command, change, said, server, tmp_path):
    ran = cli(command, quiz_config(tmp_path, server, **change), status=2)
    assert said in ran.err and ran.err.count("\n") == 1
    assert not server.requests and not (tmp_path / "runs").exists()


def test_an_unreachable_server_says_what_to_do(server, tmp_path):
    config = quiz_config(tmp_path, server, model={"base_url": unused_url()})
    assert "Start the server" in cli("run", config, "--json", status=1).json["error"]


def test_ctrl_c_says_how_to_go_on_and_show_works_meanwhile(server, tmp_path):
    reached, go_on = threading.Event(), threading.Event()

    def pausing(request):
        if request.number >= 30:
            reached.set()
            go_on.wait()
        return teacher(request)

    server.reply, config = pausing, quiz_config(tmp_path, server)
    with subprocess.Popen([*COMMAND, "run", config], stderr=subprocess.PIPE, text=True) as process:
        assert reached.wait(60)
        try:
            assert cli("show", tmp_path / "runs/quiz", "--json").json["status"] == "running"
            assert "still running" in cli("apply", tmp_path / "runs/quiz", status=2).err
            process.send_signal(signal.SIGINT)
        finally:
            go_on.set()
        log = process.communicate()[1]
    assert process.returncode == 130 and "To go on: agentdescent run" in log and "\x1b" not in log
    assert "unfinished" in cli("compare", tmp_path / "runs/quiz", status=2).err
    assert cli("run", config, "--json").json["calls"] == len(server.requests)


def test_a_plan_makes_no_call_and_finds_duplicates_and_conflicts(server, tmp_path):
    config = quiz_config(tmp_path, server, run={"max_cost": 2})
    with (tmp_path / "quiz.csv").open("a") as file:
        file.write("A Question 0 on topic-0,other\na question 1 on topic-1,right\n")
    plan = cli("plan", config, "--json").json
    assert sum(plan["splits"].values()) == 62 and plan["duplicates"] == 2
    assert [conflict["answers"] for conflict in plan["conflicts"]] == [["other", "right"]]
    assert plan["cost"]["most"] == 2 and 0.3 < plan["smallest_gain"] < 0.7
    assert "at most $2.00" in cli("plan", config).out and not server.requests


@pytest.mark.parametrize(
    ("header", "answer", "scorer"),
    [
        (("id", "Ticket text", 'The "label"'), lambda n: f"00{n % 3}", "exact"),
        (("id", "problem", "result"), lambda n: n * 1.5, "numeric"),
        (("id", "mail", "fields"), lambda n: f'{{"n": {n}}}', "json-fields"),
        (("id", "input", "summary"), lambda n: f"it is said to be {n}", "token-f1"),
    ],
)
def test_init_writes_a_config_that_runs(header, answer, scorer, server, tmp_path):
    rows = [(n, f"a fairly long text, which is number {n}", answer(n)) for n in range(30)]
    data, config = write_csv(tmp_path / "my data.csv", [header, *rows]), tmp_path / "new/my.toml"
    guessed = cli("init", data, "--output", config, "--json").json
    assert (guessed["input"], guessed["expected"]) == ([header[1]], header[2])
    assert tomllib.loads(config.read_text())["score"]["name"] == scorer
    config.write_text(config.read_text().replace("https://api.openai.com/v1", server.url))
    result = cli("run", config, "--json").json
    assert (result["policies"]["strategy"]["name"], result["warnings"]) == ("document", [])
    before = config.read_text()
    assert "exists already" in cli("init", data, "--output", config, status=2).err
    assert config.read_text() == before


def test_a_command_line_agent_improves_its_skill_folder(server, tmp_path):
    (skill := tmp_path / "skill").mkdir()
    (skill / "SKILL.md").write_text("Answer.\n")
    (tmp_path / "agent.py").write_text(
        "import json, pathlib, sys\ntask = json.load(sys.stdin)\n"
        "text = ''.join(file.read_text() for file in pathlib.Path(task['path']).iterdir())\n"
        "print('right' if task['prompt'][-7:] in text else 'wrong')\n"
    )
    (tmp_path / "marking.py").write_text("def mark(task, output):\n    return output == 'right'\n")
    topics = " ".join(f"topic-{n}" for n in range(6))
    server.reply = lambda request: f'<file path="topics.md">\n{topics}\n</file>'
    config = quiz_config(
        tmp_path,
        server,
        model={},
        artifact={},
        solver={"command": [sys.executable, "-S", "agent.py"]},
        score={"function": "marking:mark"},
        run={"max_calls": 100},
    )
    config.write_text(config.read_text() + '[artifact]\ndirectory = "skill"\n')
    assert cli("run", config, "--json").json["test"]["gain"] == 1
    cli("apply", tmp_path / "runs/quiz")
    assert (skill / "topics.md").read_text() == f"{topics}\n"
    assert [file.name for file in (tmp_path / "skill.bak").iterdir()] == ["SKILL.md"]


def test_help_imports_no_model_sdk():
    log = subprocess.run([sys.executable, "-Ximporttime", *COMMAND[1:], "-h"], capture_output=True)
    imported = {line.split()[-1] for line in log.stderr.decode().splitlines()}
    assert "click" in imported
    assert not imported & {
        "openai",
        "anthropic",
        "onnxruntime",
        "matplotlib",
        "dspy",
        "distributed",
    }


@pytest.mark.parametrize("executor", ["dask", {"name": "dask", "workers": 2}])
def test_plan_refuses_dask_without_its_extra(executor, server, tmp_path):
    code = "import sys; sys.modules['distributed'] = None; import agentdescent_cli as c; c.main()"
    own = {"model": {}, "solver": {"function": "operator:add"}, "run": {"executor": executor}}
    command = [sys.executable, "-c", code, "plan", quiz_config(tmp_path, server, **own)]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 2 and "needs the `dask` extra" in done.stderr


def test_an_ambiguous_credit_is_an_error_and_not_another_optimizer(server, tmp_path, monkeypatch):
    (about := tmp_path / "site/rival-1.dist-info").mkdir(parents=True)
    (about / "METADATA").write_text("Metadata-Version: 2.1\nName: rival\nVersion: 1\n")
    (about / "entry_points.txt").write_text("[agentdescent.aggregator]\ncredit = rival\n")
    monkeypatch.setenv("PYTHONPATH", str(about.parent))
    command = [*COMMAND, "plan", quiz_config(tmp_path, server)]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 2 and "more than one distribution" in done.stderr
