"""A failure of the service is never a score."""

import threading
import time

import pytest

from agentdescent import BackendError, TransientError, evolve, open_run
from support import quiz
from support.quiz import Counted, options, questions


class HttpError(Exception):
    """Shaped as the errors of the usual HTTP clients are."""

    def __init__(self, status_code):
        super().__init__(f"status {status_code}")
        self.status_code = status_code


def raising(error, when=lambda count: True):
    def before(count):
        if when(count):
            raise error

    return before


@pytest.mark.parametrize("error", [HttpError(429), HttpError(503), ConnectionResetError()])
def test_a_transient_failure_is_tried_again_and_changes_nothing(error):
    run = Counted(quiz.solve, raising(error, lambda count: count in (2, 20)))
    result, clean = evolve(**options(run=run)), evolve(**options())
    assert (result.rendered, result.calls) == (clean.rendered, clean.calls + 2)
    assert not result.problems


def test_a_retry_waits_as_long_as_the_server_asked():
    times = []

    def run(rendered, task):
        if task.id == "held-out-0":
            times.append(time.monotonic())
            if len(times) == 1:
                raise TransientError("slow down", retry_after=0.6)
        return "right"

    evolve(**options(run=run, rounds=0))
    assert times[1] - times[0] >= 0.6


def test_concurrency_backs_off_when_rate_limited_and_recovers():
    in_flight, seen = [], []

    def run(rendered, task):
        in_flight.append(task)
        seen.append(len(in_flight))
        limited = len(seen) <= 60 and len(in_flight) > 2
        time.sleep(0.005)
        in_flight.pop()
        if limited:
            raise TransientError("slow down", retry_after=0, rate_limited=True)
        return "right"

    evolve(**options(run=run, held_out=questions(200, "held-out"), rounds=0, retries=30))
    assert max(seen[45:60]) <= 4 < max(seen[-60:])


def test_a_wrong_key_stops_the_run_within_one_wave_and_caches_nothing(tmp_path, asynchronous):
    given = options(run_dir=tmp_path, max_concurrency=4, asynchronous=asynchronous)
    run = Counted(quiz.solve, raising(HttpError(401)))
    with pytest.raises(BackendError, match="401") as failure:
        evolve(**given | {"run": run})
    assert len(run.calls) <= 4
    assert failure.value.result.seed_reward is None
    assert evolve(**given | {"run": Counted(quiz.solve)}).final_reward == 1


def test_a_reflector_with_a_wrong_key_stops_the_run_too(asynchronous):
    reflector = Counted(str, raising(HttpError(401)))
    with pytest.raises(BackendError, match="401"):
        evolve(**options(propose=None, reflector=reflector, asynchronous=asynchronous))
    assert len(reflector.calls) <= 8


def test_an_outage_keeps_the_best_so_far_and_the_run_goes_on_afterwards(tmp_path):
    down = TransientError("no route", retry_after=0)
    given = options(run_dir=tmp_path, n_workers=1, retries=2, outage_wait=0)
    with pytest.raises(BackendError, match="no route") as failure:
        evolve(**given | {"run": Counted(quiz.solve, raising(down, lambda count: count > 45))})
    best = failure.value.result
    assert 0 < best.final_reward < 1 and best.stop_reason == "error"
    assert open_run(tmp_path).result.rendered == best.rendered
    assert evolve(**given | {"run": Counted(quiz.solve)}).final_reward == 1


def test_a_task_that_never_gets_through_is_unmeasured_and_not_wrong():
    def run(rendered, task):
        if task.id == "test-1":
            raise TransientError("dropped", retry_after=0)
        return quiz.solve(rendered, task)

    result = evolve(**options(run=run, test=questions(10, "test"), retries=1))
    assert (result.test.n, result.test.final) == (9, 1)
    assert any("1 of 10 test tasks" in warning for warning in result.warnings)


def test_nothing_commits_on_part_of_the_held_out_set(asynchronous):
    def run(rendered, task):
        if task.id == "held-out-1" and "Mind" in rendered:
            raise TransientError("dropped", retry_after=0)
        return quiz.solve(rendered, task)

    result = evolve(**options(run=run, retries=0, rounds=2, asynchronous=asynchronous))
    assert result.state == {} and result.outcomes() == {"unmeasured": 2}


def test_a_crash_on_one_task_scores_zero_and_is_counted():
    result = evolve(**options(run=lambda _, task: {}[1] if "3" in task.id else "right", rounds=0))
    assert result.seed_reward == 11 / 12
    assert "KeyError" in result.problems["solver-exception"].example


def test_a_solver_that_always_crashes_is_an_error_and_is_not_cached(tmp_path, asynchronous):
    given = options(run_dir=tmp_path, asynchronous=asynchronous)
    with pytest.raises(BackendError, match="NameError"):
        evolve(**given | {"run": Counted(quiz.solve, raising(NameError("typo")))})
    assert evolve(**given | {"run": Counted(lambda *_: "right")}).seed_reward == 1


def test_a_straggler_past_its_timeout_frees_its_slot(asynchronous):
    release = threading.Event()
    run = Counted(quiz.solve, lambda count: count == 3 and release.wait())
    result = evolve(**options(run=run, timeout=0.5, max_concurrency=1, asynchronous=asynchronous))
    release.set()
    assert result.final_reward == 1
    assert run.calls.count(run.calls[2]) == 2


def test_progress_names_the_error_that_a_call_is_waiting_out():
    run = Counted(quiz.solve, raising(TransientError("overloaded", 0.5), lambda count: count == 1))
    seen = []
    evolve(**options(run=run, on_progress=seen.append))
    assert "overloaded" in {progress.retrying for progress in seen}
