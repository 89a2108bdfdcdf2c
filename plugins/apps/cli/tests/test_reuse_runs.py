"""`run --from` and `compare --on`."""

import csv
import random
import shutil
import tarfile
from pathlib import Path

import pytest
from attrs import evolve

import agentdescent
import compatibility
from agentdescent import open_run, read_evidence, stored_splits
from compatibility import workloads
from support.cli import cli, write_csv
from support.server import ModelServer

AGENT = """
import re
from pathlib import Path

from agentdescent import BackendError


def solve(text, task):
    log = Path("solved.txt")
    if Path("outage").exists() and len(log.read_text().splitlines()) >= 4:
        raise BackendError("the service is gone")
    with log.open("a") as file:
        print(repr(str(text)), task.prompt, file=file)
    return "right" if f"Mind {task.prompt.split()[-1]}." in text else "wrong"
"""
CONFIG = """
[data]
path = "quiz.csv"
input = "question"
expected = "answer"
[artifact]
file = "prompt.md"
[solver]
function = "reused_agent:solve"
[reflector]
name = "writer"
base_url = "{url}"
[policies]
aggregator = "pipeline"
[run]
max_concurrency = 1
max_calls = 100
"""


def write_rows(path, numbers):
    rows = [(f"question {n} on topic-{n % 3}", "right") for n in numbers]
    return write_csv(path, [("question", "answer"), *rows])


def solved(folder):
    """The solver's calls since this was last asked."""
    calls = (folder / "solved.txt").read_text().splitlines()
    (folder / "solved.txt").write_text("")
    return calls


def sides(run):
    return {t.prompt: name for name, tasks in read_evidence(run).splits.items() for t in tasks}


def set_budget(folder, calls):
    config = folder / "quiz.toml"
    config.write_text(f"{config.read_text().rpartition('max_calls')[0]}max_calls = {calls}\n")


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("project")
    with ModelServer(workloads.serve) as server:
        write_rows(folder / "quiz.csv", range(30))
        (folder / "prompt.md").write_text("# Quiz\n\nAnswer the question.\n")
        (folder / "reused_agent.py").write_text(AGENT)
        (folder / "quiz.toml").write_text(CONFIG.format(url=server.url))
        assert cli("run", folder / "quiz.toml", "--json").json["test"]["gain"] == 1
        yield folder


@pytest.fixture
def project(finished, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(finished, tmp_path / "project"))
    return Path.cwd()


def test_rows_are_added_to_the_file_and_none_changes_sides(project):
    before, paid = sides("runs/quiz"), solved(project)
    write_rows(project / "quiz.csv", random.Random(0).sample(range(40), 40))
    assert "--from" in cli("run", "quiz.toml", status=2).err
    done = cli("run", "quiz.toml", "--from", "runs/quiz", "--json").json
    after, calls = sides("runs/quiz-2"), solved(project)
    assert done["run_dir"] == str(project / "runs/quiz-2") and before.items() < after.items()
    assert (done["test"]["n"], done["test"]["final"], done["test"]["looks"]) == (8, 1, 2)
    assert calls and not {*calls} & {*paid} and not done["warnings"]

    for same in (["--from", "runs/quiz"], ["--run-dir", "runs/quiz-2"]):
        assert cli("run", "quiz.toml", *same, "--json").json == done
    assert not solved(project)
    cli("eval", "quiz.toml", "--artifact", "runs/quiz-2/result.md")
    assert {after[call.rpartition("' ")[2]] for call in solved(project)} == {"test"}

    write_rows(project / "quiz.csv", range(41))
    error = cli("run", "quiz.toml", "--from", "runs/quiz", status=2).err
    assert f"--from {project / 'runs/quiz-2'}" in " ".join(error.split())
    cli("run", "quiz.toml", "--from", "runs/quiz-2")
    assert after.items() < sides("runs/quiz-3").items()


def test_the_result_was_applied_before_the_next_run(project):
    cli("apply", "runs/quiz")
    applied, paid = (project / "prompt.md").read_text(), solved(project)
    write_rows(project / "quiz.csv", range(35))
    done = cli("run", "quiz.toml", "--from", "runs/quiz", "--json").json
    assert done["rendered"] == applied and done["test"]["seed"] == 1
    assert sides("runs/quiz").items() < sides("runs/quiz-2").items()
    assert not {*solved(project)} & {*paid}


def test_new_rows_are_compared_on_and_paid_for_once(project):
    cli("apply", "runs/quiz")
    ledger = (project / "runs/quiz/ledger.sqlite").read_bytes()
    solved(project)
    write_rows(project / "new.csv", range(25, 50))
    done = cli("compare", "runs/quiz", "--on", "new.csv", "--json").json
    assert (done["n"], done["seen"], done["calls"], done["warnings"]) == (20, 5, 40, [])
    assert (done["test"]["seed"], done["test"]["final"]) == (0, 1) and "Better" in done["verdict"]
    assert len(paid := solved(project)) == 40

    shown = cli("compare", "runs/quiz", "--on", "new.csv").out
    assert "0.000 -> 1.000 on 20 new rows" in shown and "5 rows that the run has seen" in shown
    write_rows(project / "more.csv", range(52, 29, -1))
    more = cli("compare", "runs/quiz", "--on", "more.csv", "--json").json
    assert (more["n"], more["calls"], len(solved(project)), more["test"]["looks"]) == (23, 6, 6, 2)
    assert (project / "runs/quiz/ledger.sqlite").read_bytes() == ledger

    write_rows(project / "quiz.csv", range(50))
    cli("run", "quiz.toml", "--from", "runs/quiz")
    assert not {*solved(project)} & {*paid}


def test_a_comparison_keeps_to_the_budget_and_goes_on_after_it_stops(project):
    solved(project)
    write_rows(project / "new.csv", range(30, 40))
    arguments = ["compare", "runs/quiz", "--on", "new.csv", "--json"]
    set_budget(project, 13)
    (project / "outage").touch()
    assert "the same command goes on" in cli(*arguments, status=1).json["error"]
    (project / "outage").unlink()
    short = cli(*arguments).json
    assert short["n"] == 6 and short["calls"] == 13 and "4 of 10" in short["warnings"][0]
    set_budget(project, 21)
    assert cli(*arguments).json["n"] == 10
    assert len(calls := solved(project)) == len({*calls}) == 20


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("compare runs/quiz --on quiz.csv", "has seen every row"),
        ("compare runs/quiz --on absent.csv", "absent.csv"),
        ("compare runs/quiz runs/quiz --on quiz.csv", "name one run"),
        ("compare runs/quiz --on quiz.csv --result 2", "no result 2"),
        ("compare runs/quiz --result 1", "--on"),
        ("run quiz.toml --from runs/absent", "there is no run at"),
        ("run quiz.toml --from runs/quiz --run-dir runs/quiz", "another directory"),
    ],
)
def test_a_mistake_is_refused_before_any_call(project, arguments, cause):
    solved(project)
    assert cause in cli(*arguments.split(), "--json", status=2).json["error"]
    assert not solved(project) and [path.name for path in Path("runs").glob("*/")] == ["quiz"]


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    folder = tmp_path_factory.mktemp("released")
    with tarfile.open(Path(compatibility.__file__).parent / "releases/0.1.0/runs.tar.xz") as runs:
        runs.extractall(folder, filter="data")
    return folder


@pytest.mark.parametrize("optimizer", workloads.OPTIMIZERS)
def test_format_1s_rows_are_found_under_other_ids_and_labels(released, optimizer):
    given = workloads.keywords(optimizer, "barrier-free", None)
    tasks = [*given["tasks"], *given["held_out"], *given["test"]]
    tasks[3], tasks[4] = evolve(tasks[3], id="train-37"), evolve(tasks[4], expected="wrong")
    found = stored_splits(released / f"{optimizer}-barrier-free-finished/run", tasks)
    assert found == ["train"] * 36 + ["held_out"] * 12 + ["test"] * 12


def add_rows(project, url, step):
    config = workloads.write_project(project, url)
    with (project / "quiz.csv").open() as file:
        header, *rows = csv.reader(file)
    rows += [(f"b question {n} on topic-{n}", "right") for n in range(10)]
    write_csv(project / "quiz.csv", [header, *rows[::step]])
    return config


@pytest.mark.parametrize("step", [1, -1], ids=["appended", "reversed"])
def test_eval_divides_the_rows_as_a_run_of_format_1_did(released, tmp_path, step):
    old = released / "command-line/run"
    with ModelServer(workloads.serve) as server:
        cli("eval", add_rows(tmp_path, server.url, step), "--from", old)
    tested = {request.prompt for request in server.requests}
    before = {case.seed.task.prompt for case in open_run(old).result.test_cases}
    assert len(tested) == 14 and {prompt for prompt in tested if prompt[0] == "a"} == before


def test_a_run_of_format_1_is_reused_and_not_changed(released):
    old = released / "pipeline-rounds-finished/run"
    files, calls = {path: path.read_bytes() for path in old.iterdir()}, []
    given = workloads.keywords("pipeline", "rounds", lambda *call: calls.append(call))
    given |= {"tasks": workloads.questions(40, "train")[::-1], "rounds": 0}
    first, new = open_run(old).result, agentdescent.evolve(**given, reuse=old)
    assert new.reused.rollouts == first.usage["solver"].calls and not calls
    assert new.reused.proposals == first.usage["reflector"].calls
    assert (new.test, new.test.looks, new.rendered) == (first.test, 2, first.rendered)
    assert files == {path: path.read_bytes() for path in old.iterdir()}
