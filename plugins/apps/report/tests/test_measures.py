"""Metrics, constraints and traces in the page."""

import html
import json
import re
import tarfile

import pytest

from agentdescent import Policies, Task, evolve, open_run, report_trace
from agentdescent_report import quantity, write_report
from compatibility import workloads
from support import manners
from support.data import ROOT

SCRIPT = "<script>alert(1)</script>"


def traced(text, task):
    report_trace({"request": 1, "uses": ["planner"]}, {"role": "tool", "text": SCRIPT})
    report_trace(
        {"error": "no such city"}, *(f"step {n} {'x' * 300}" for n in range(20)), "the end"
    )
    return manners.priced(text, task)


def sections(tmp_path, **changes):
    given = manners.options(run=traced, policies=Policies(aggregator="credit"), max_calls=260)
    given["held_out_frac"] = 0.25  # the search on pooled rows takes far more CPU
    evolve(**given | changes, run_dir=tmp_path / "run")
    page = write_report(tmp_path / "run", tmp_path / "report.html").read_text()
    assert SCRIPT not in page
    found = re.findall(r'<section id="(\w+)"(.*?)</section>', page, re.DOTALL)
    return {
        name: html.unescape(" ".join(re.sub("<.*?>", " ", body).split())) for name, body in found
    }


def test_it_gives_metrics_constraints_and_whole_traces(tmp_path):
    page = sections(tmp_path, samples=2)
    assert "polite 1 0.674 to 1 1 0.674 to 1 +0 -0.231 to +0.231 10" in page["metrics"]
    assert "held polite min seed" in page["metrics"] and "each run 2 times" in page["verdict"]
    for text in (f"tool {SCRIPT}", "error no such city", f"step 10 {'x' * 300}", "the end"):
        assert page["examples"].count(text) == 10 * 2 * 2  # tasks, artifacts and samples


def test_the_verdict_names_a_constraint_that_broke_on_the_test(tmp_path):
    def run(text, task):
        answer = manners.solve(text, task)
        return "right" if answer.startswith("right") and "test" in task.id else answer

    page = sections(tmp_path, run=run)
    assert re.search("Better: .*, but it broke the constraint on polite", page["verdict"])
    assert "broken polite min seed" in page["metrics"] and "Trace of" not in page["examples"]


def test_a_run_with_no_test_shows_the_traces_of_its_search(tmp_path):
    page = sections(tmp_path, test=None)
    assert "tasks of the search that the result was run on" in page["examples"]
    assert re.search(
        r"Still wrong .* on topic-0 .*? Result 0 wrong.*? Trace of 24", page["examples"]
    )
    assert "untested polite min seed" in page["metrics"]


@pytest.mark.parametrize(
    ("value", "text"),
    [(0, "0"), (0.00001234, "0.0000123"), (-2.5, "-2.5"), (100, "100"), (12345.6, "12,346")],
)
def test_a_quantity_of_any_size_is_legible(value, text):
    assert quantity(value) == text


@pytest.mark.parametrize("name", ["credit-rounds-finished", "gepa-rounds-killed"])
def test_a_run_of_format_1_is_reported(name, tmp_path):
    with tarfile.open(ROOT / "tests/compatibility/releases/0.1.0/runs.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    run = tmp_path / name / "run"
    bare = write_report(run, tmp_path / "bare.html").read_text()
    if name.endswith("killed"):
        assert "Stopped:" in bare and "was killed" in bare
        return
    assert "stored only the ids of these tasks: train-" in bare
    given = workloads.keywords("credit", "rounds", lambda *_: None)["tasks"]
    page = write_report(run, tmp_path / "page.html", tasks=given).read_text()
    task_id = next(edit.fixed[0] for edit in open_run(run).result.explanation if edit.fixed)
    prompt = next(task.prompt for task in given if task.id == task_id)
    assert prompt in page and prompt not in bare


def test_inputs_and_answers_that_are_data_are_shown_as_text(tmp_path):
    call = {"tool_calls": [{"name": "find", "arguments": {"city": "<Oslo>"}}], "content": "Wait."}
    outputs = [json.dumps(call), {"a": [1, None]}, "half a pair \ud83d", 7]
    test = [Task(f"test-{n}", {"n": n}, expected=["x", "y"]) for n in range(4)]

    def run(text, task):
        return outputs[int(task.id[-1]) % 4]

    changes = {"policies": None, "constraints": None, "rounds": 0}
    page = sections(tmp_path, run=run, reward=lambda *_: 0.5, test=test, **changes)["examples"]
    for text in ('Wait. find({"city": "<Oslo>"})', '{"a": [1, null]}', r"pair \ud83d", '{"n": 3}'):
        assert text in page
