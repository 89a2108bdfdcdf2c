"""Metrics, constraints and traces in the page."""

import html
import re

import pytest

from agentdescent import Policies, evolve, report_trace
from agentdescent_report import quantity, write_report
from support import manners

SCRIPT = "<script>alert(1)</script>"


def traced(text, task):
    report_trace({"request": 1, "uses": ["planner"]}, {"role": "tool", "text": SCRIPT})
    report_trace(
        {"error": "no such city"}, *(f"step {n} {'x' * 300}" for n in range(60)), "the end"
    )
    return manners.priced(text, task)


def sections(tmp_path, **changes):
    given = manners.options(run=traced, policies=Policies(aggregator="credit"), max_calls=260)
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
    for text in (f"tool {SCRIPT}", "error no such city", f"step 30 {'x' * 300}", "the end"):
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
        r"Still wrong .* on topic-0 .*? Result 0 wrong.*? Trace of 64", page["examples"]
    )
    assert "untested polite min seed" in page["metrics"]


@pytest.mark.parametrize(
    ("value", "text"),
    [(0, "0"), (0.00001234, "0.0000123"), (-2.5, "-2.5"), (100, "100"), (12345.6, "12,346")],
)
def test_a_quantity_of_any_size_is_legible(value, text):
    assert quantity(value) == text
