"""Traces are stored without keys, shortened, and shown to the reflector."""

import random

import pytest

from agentdescent import Task, evaluate, evolve, read_evidence, report_trace
from agentdescent.traces import shorten, text_of

TASKS = [Task(str(n), f"question {n}") for n in range(8)]


def stored(*steps):
    return (
        evaluate(TASKS[:1], lambda *_: 0, run=lambda *_: report_trace(*steps) or "no")
        .rollouts[0]
        .trace
    )


def test_the_reflector_sees_a_long_traces_error_and_last_step(tmp_path):
    prompts = []

    def run(rendered, task):
        report_trace(*(f"step {n} " + "x" * 300 for n in range(40)))
        report_trace({"tool": "search"}, {"error": "no such index"})
        report_trace(*(f"step {n} " + "x" * 300 for n in range(40, 80)), "gave up")
        return "no"

    def reflector(prompt):
        prompts.append(prompt)
        return "<no-edit/>"

    evolve(
        TASKS, lambda *_: 0, run=run, reflector=reflector, rounds=1, n_workers=1, run_dir=tmp_path
    )
    shown = prompts[0].partition("Steps:")[2].partition("Output:")[0]
    assert len(shown) < 5500
    for kept in ('{"tool": "search"}', "no such index", "gave up", "steps cut ...]"):
        assert kept in shown
    assert len(read_evidence(tmp_path).rollouts[0].trace) == 83


def test_a_huge_trace_is_shortened_before_it_is_stored():
    trace = stored("begin" + "x" * 1_000_000 + "end", "done")
    assert len(trace[0]) < 51_000
    assert (trace[0][:5], trace[0][-3:], trace[1]) == ("begin", "end", "done")
    assert "characters cut" in trace[0]


def test_keys_are_taken_out(monkeypatch):
    monkeypatch.setenv("SEARCH_API_KEY", "a-value-of-no-known-shape")
    monkeypatch.setenv("LOCAL_KEY", "ollama")
    assert stored(
        "GET /find?key=a-value-of-no-known-shape by ollama",
        {"headers": {"X-Api-Key": "short"}, "max_tokens": 5, "key": "colour"},
        [
            "Bearer abcdefghijklmnop",
            "sk-proj-abcdefghijklmnopqrst",
            "a task-of-some-considerable-length",
        ],
    ) == [
        "GET /find?key=[key] by ollama",
        {"headers": {"X-Api-Key": "[key]"}, "max_tokens": 5, "key": "colour"},
        ["Bearer [key]", "[key]", "a task-of-some-considerable-length"],
    ]


@pytest.mark.parametrize("seed", range(30))
def test_a_shortened_trace_fits_and_accounts_for_every_step(seed):
    rng = random.Random(seed)
    steps = [f"{n}: " + "x" * rng.choice([5, 200, 9000]) for n in range(rng.randint(5, 300))]
    steps[wrong := rng.randrange(len(steps))] += " ValueError"
    short = shorten(steps, limit := rng.randint(1500, 20_000))
    assert sum(len(text_of(step)) for step in short) <= 1.1 * limit
    cuts = [int(step.split()[1]) for step in short if step.startswith("[... ")]
    assert len(short) - len(cuts) + sum(cuts) == len(steps)
    assert short[-1].startswith(f"{len(steps) - 1}: ")
    assert any(s.startswith(f"{wrong}: ") and s.endswith("ValueError") for s in short)
