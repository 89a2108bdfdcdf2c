"""The same call again goes on where the last one stopped."""

import os
import signal
import subprocess
import sys
import threading

import pytest

from agentdescent import (
    Aggregator,
    ConfigError,
    Interrupted,
    LedgerError,
    Policies,
    SingleSlot,
    evolve,
    open_run,
)
from benchmarks.ours import run_ours
from benchmarks.world import World
from support import quiz
from support.quiz import Counted, options, questions


def ctrl_c_at(call):
    """Interrupts from inside that call, and lets the driver notice before the call returns."""

    def before(count):
        if count == call:
            os.kill(os.getpid(), signal.SIGINT)
            threading.Event().wait(0.2)

    return before


def test_a_finished_run_makes_no_call_and_gives_the_same_result(tmp_path, asynchronous):
    given = options(run_dir=tmp_path, test=questions(6, "test"), asynchronous=asynchronous)
    first = evolve(**given | {"run": Counted(quiz.solve)})
    run = Counted(quiz.solve)
    assert evolve(**given | {"run": run}) == first == open_run(tmp_path).result
    assert not run.calls


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"run": lambda text, task: "right"}, "solver"),
        ({"reward": lambda task, output: 1}, "scorer"),
        ({"tasks": questions(25)}, "data.train"),
        ({"initial_state": "Be kind."}, "artifact"),
        ({"policies": Policies(acceptance="strict")}, "acceptance"),
        ({"seed": 1}, "seed"),
    ],
)
def test_a_changed_run_is_refused_by_what_changed(tmp_path, change, named):
    first = evolve(**options(run_dir=tmp_path))
    with pytest.raises(ConfigError, match=named):
        evolve(**options(run_dir=tmp_path, **change))
    assert open_run(tmp_path).result == first


@pytest.mark.parametrize("policies", [None, Policies(selection="beam")], ids=["pipeline", "beam"])
def test_a_larger_budget_continues_a_finished_run(tmp_path, policies, asynchronous):
    world, given = World(), {"run_dir": tmp_path, "asynchronous": asynchronous}
    short = run_ours(world, 700, policies=policies, **given)
    long = run_ours(world, 1500, policies=policies, max_concurrency=5, **given)
    assert 1300 < long.calls == world.calls <= 1500
    assert long.history[:3] == short.history[:3]
    assert not long.warnings


def test_more_rounds_end_as_an_unbroken_run_does(tmp_path):
    evolve(**options(run_dir=tmp_path, n_workers=1, rounds=2))
    longer = evolve(**options(run_dir=tmp_path, n_workers=1, rounds=5))
    unbroken = evolve(**options(n_workers=1, rounds=5))
    assert (longer.history, longer.usage) == (unbroken.history, unbroken.usage)


@pytest.mark.parametrize("call", [5, 45, 115], ids=["seed", "search", "test"])
def test_ctrl_c_keeps_the_best_so_far_and_loses_no_call(tmp_path, call, asynchronous):
    given = options(
        test=questions(60, "test"),
        n_workers=1,
        rounds=4,
        asynchronous=asynchronous,
        run_dir=tmp_path,
    )
    first, second = Counted(quiz.solve, ctrl_c_at(call)), Counted(quiz.solve)
    with pytest.raises(Interrupted) as stop:
        evolve(**given | {"run": first, "max_concurrency": 1})
    assert len(first.calls) == call
    assert stop.value.result.stop_reason == "interrupted"
    assert open_run(tmp_path).status == "stopped"
    assert open_run(tmp_path).result.rendered == stop.value.result.rendered
    result = evolve(**given | {"run": second})
    assert result.test.n == 60 and result.final_reward > 0 and not result.warnings
    assert not set(first.calls) & set(second.calls)


def test_a_second_ctrl_c_does_not_wait_for_calls_in_flight(tmp_path):
    script = """
import sys, time
from agentdescent import evolve
from support.quiz import options
def hang(text, task):
    print(flush=True)
    time.sleep(600)
evolve(**options(run=hang, run_dir=sys.argv[1]))
"""
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    command = [sys.executable, "-c", script, tmp_path]
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=environment) as process:
        process.stdout.readline()
        process.send_signal(signal.SIGINT)
        with pytest.raises(subprocess.TimeoutExpired):
            process.wait(0.5)
        assert open_run(tmp_path).status == "running"
        with pytest.raises(LedgerError, match="another run is using"):
            evolve(**options(run_dir=tmp_path))
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == -signal.SIGINT
    assert open_run(tmp_path).status == "stopped"


class EveryOtherStep(Aggregator):
    """A stranger's aggregator, with state of its own and no code to save it."""

    steps = 0

    def step(self):
        self.steps += 1
        return super().step() if self.steps % 2 == 0 else []


def test_a_strangers_aggregator_resumes_with_its_state(tmp_path):
    given = options(aggregator_factory=EveryOtherStep, n_workers=1, rounds=6)
    with pytest.raises(Interrupted):
        evolve(**given | {"run": Counted(quiz.solve, ctrl_c_at(30))}, run_dir=tmp_path)
    resumed = evolve(**given | {"run": Counted(quiz.solve)}, run_dir=tmp_path)
    assert resumed.history == evolve(**given).history


def test_a_replay_that_diverges_says_so_and_goes_on_from_the_stored_head(tmp_path, monkeypatch):
    given = options(run_dir=tmp_path, n_workers=1)
    first = evolve(**given, rounds=2)
    monkeypatch.setattr("agentdescent.RoundRobin.pick", lambda self, keys, turn: keys[-1 - turn])
    second = evolve(**given, rounds=12)
    assert any("no longer replays" in warning for warning in second.warnings)
    assert second.history[:2] == first.history
    assert first.state.items() < second.state.items()


def test_any_text_that_a_model_returns_is_stored(tmp_path):
    text = "topic-0 \0 \ud800 '; DROP TABLE journal; -- \U0001f600"
    given = options(propose=lambda *_: text, strategy=SingleSlot(), run_dir=tmp_path)
    evolve(**given, rounds=1)
    assert open_run(tmp_path).result.rendered == evolve(**given, rounds=2).rendered == text


def test_progress_says_that_an_interrupted_run_is_stopping():
    stopping = threading.Event()

    def before(count):
        if count == 20:
            os.kill(os.getpid(), signal.SIGINT)
            stopping.wait(20)

    def on_progress(progress):
        if progress.phase == "stopping":
            stopping.set()

    with pytest.raises(Interrupted):
        evolve(**options(run=Counted(quiz.solve, before), on_progress=on_progress))
    assert stopping.is_set()


def test_other_retries_and_slots_do_not_spoil_a_replay(tmp_path):
    world, given = World(), {"aggregator": "credit", "run_dir": tmp_path}
    run_ours(world, 900, **given)
    assert not run_ours(world, 950, **given, retries=0, max_concurrency=3).warnings


def test_a_run_that_its_budget_did_not_end_is_not_reopened_by_a_larger_one(tmp_path):
    given = options(run_dir=tmp_path, rounds=1, test=questions(3, "test"))
    assert evolve(**given, max_calls=200) == evolve(**given, max_calls=300)
    assert len(open_run(tmp_path).results) == 1
