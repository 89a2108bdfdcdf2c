"""An outage is never a score, and never costs the run."""

import re
import threading
import time
from itertools import count, pairwise

import pytest

from agentdescent import (
    Aggregator,
    BackendError,
    Policies,
    TransientError,
    Unmeasured,
    UnusableReply,
    Usage,
    call_model,
    evaluate,
    evolve,
    open_run,
    paid_request,
    read_evidence,
)
from support import quiz
from support.quiz import Counted, options, questions

CREDIT = Policies(aggregator="credit")


class Service:
    """The quiz's solver, which raises `error` for as long as `down(rendered, task)` holds."""

    def __init__(self, down=None, error=None):
        self.down, self.error = down, error or TransientError("503", retry_after=0)
        self.answered, self.failed = [], []

    def __call__(self, rendered, task):
        if self.down and self.down(rendered, task):
            self.failed.append(task.id)
            raise self.error
        self.answered.append((str(rendered), task.id))
        return quiz.solve(rendered, task)

    def after(self, calls):
        self.down = lambda *_: len(self.answered) >= calls
        return self


def row(name, only_edited=False):
    return lambda rendered, task: task.id == name and ("Mind" in rendered or not only_edited)


def test_a_run_waits_out_an_outage_with_one_probe_at_a_time_and_ends_as_a_clean_one(caplog):
    probes, seen, service = [], [], Service()

    def down(rendered, task):
        if len(service.answered) < 12 or len(probes) >= 4 + 5:
            return False
        probes.append(time.monotonic())
        return True

    service.down, service.error = down, TransientError("no route")
    given = options(n_workers=4, max_concurrency=4, retries=1)
    result, clean = evolve(**given | {"run": service}, on_progress=seen.append), evolve(**given)
    assert (result.rendered, result.calls) == (clean.rendered, clean.calls + 9)
    # The first four are a wave of ordinary calls. Each probe then waits at least so long,
    # but for the control, which follows the first at once.
    gaps = [later - earlier for earlier, later in pairwise(probes[4:])]
    assert all(gap >= least for gap, least in zip(gaps, (0, 0.2, 0.5, 1), strict=True))
    waits = re.findall(r"solver is down, and the run will wait (\d+) s more", str(seen))
    assert waits and all(0 < int(seconds) <= 900 for seconds in waits)
    assert "no route" in caplog.text and "solver was down" in result.warnings[0]
    assert not result.problems


def test_a_lone_reflector_call_is_waited_for_too():
    def fail(call):
        if call <= 3:
            raise TransientError("503", retry_after=0)

    given = options(propose=None, n_workers=1, rounds=1, retries=1)
    result = evolve(**given, reflector=Counted(lambda prompt: "Mind topic-0.", fail))
    assert result.state and result.usage["reflector"].calls == 4


def test_one_slot_probes_with_another_row_and_so_does_not_wait_for_a_bad_one():
    service = Service(row("held-out-3"))
    result = evolve(**options(run=service, max_concurrency=1, retries=1))
    assert result.final_reward == 1 and len(service.failed) <= 4


def test_an_outage_that_outlasts_the_wait_stops_the_run_after_few_probes(tmp_path, asynchronous):
    service = Service().after(30)
    given = options(run=service, run_dir=tmp_path, outage_wait=0.3, asynchronous=asynchronous)
    given["retries"] = 3
    with pytest.raises(BackendError, match="was down for"):
        evolve(**given)
    assert len(service.failed) <= 3 * 8
    service.down = None
    assert evolve(**given).final_reward == 1
    assert len(set(service.answered)) == len(service.answered)


def test_with_no_retries_it_does_not_wait():
    service = Service().after(12)
    with pytest.raises(BackendError, match="failed 1 times"):
        evolve(**options(run=service, retries=0, max_concurrency=1))
    assert len(service.failed) == 3


@pytest.mark.parametrize("start", [0, 5, 40])
def test_a_stored_failure_is_not_replayed_at_the_same_call(tmp_path, start, asynchronous):
    service = Service(error=TransientError("429", 0, rate_limited=True)).after(start)
    given = options(run=service, policies=CREDIT, max_calls=400, retries=0, run_dir=tmp_path)
    for _ in range(2):
        before = len(service.failed)
        with pytest.raises(BackendError, match="429"):
            evolve(**given, asynchronous=asynchronous)
        assert len(service.failed) > before
    service.down = None
    result = evolve(**given, asynchronous=asynchronous)
    assert result.final_reward == 1 and not result.warnings


@pytest.mark.parametrize("optimizer", ["pipeline", "credit", "gepa"])
def test_a_row_that_fails_at_the_gate_stops_the_run_and_the_same_call_completes_it(
    tmp_path, optimizer, asynchronous
):
    service = Service(row("held-out-1", only_edited=True))
    given = options(run=service, test=questions(6, "test"), retries=1, max_calls=400)
    given |= {"policies": Policies(aggregator=optimizer), "asynchronous": asynchronous}
    with pytest.raises(BackendError, match="held-out-1"):
        evolve(**given, run_dir=tmp_path)
    assert open_run(tmp_path).status == "stopped"
    service.down = None
    result = evolve(**given, run_dir=tmp_path)
    assert result.test.final == 1 and not result.warnings


def test_a_run_whose_only_gate_failed_is_stopped_too(tmp_path):
    service = Service(row("held-out-1", only_edited=True))
    given = options(run=service, retries=0, rounds=1, run_dir=tmp_path)
    with pytest.raises(BackendError, match="last gate"):
        evolve(**given)
    service.down = None
    assert evolve(**given).rendered == evolve(**options(rounds=1)).rendered


def test_a_gate_that_failed_once_does_not_stop_a_run_whose_later_gates_decide(tmp_path):
    service = Service()
    service.down = lambda *given: row("held-out-1", True)(*given) and not service.failed
    result = evolve(**options(run=service, retries=0, run_dir=tmp_path))
    assert result.outcomes()["unmeasured"] == 1 and result.final_reward == 1


@pytest.mark.parametrize("optimizer", ["pipeline", "credit"])
def test_a_row_that_stops_the_run_twice_counts_as_unchanged(tmp_path, optimizer):
    given = options(run=Service(row("held-out-1", only_edited=True)), retries=0, max_calls=400)
    given |= {"policies": Policies(aggregator=optimizer), "run_dir": tmp_path}
    with pytest.raises(BackendError):
        evolve(**given)
    result = evolve(**given)
    assert result.final_reward == pytest.approx(11 / 12)
    assert any("'held-out-1'" in warning for warning in result.warnings)
    scored = {r.artifact for r in read_evidence(tmp_path).rollouts if r.task.id == "held-out-1"}
    assert len(scored) == 1


def test_a_result_that_the_service_keeps_rejecting_is_given_up_at_the_second_call(tmp_path):
    def rejected(rendered, task):
        return "Mind" in rendered and task.id in ("held-out-1", "held-out-2", "held-out-3")

    given = options(run=Service(rejected, Unmeasured("400")), policies=CREDIT, max_calls=300)
    with pytest.raises(BackendError, match="gate cannot decide"):
        evolve(**given, run_dir=tmp_path)
    result = evolve(**given, run_dir=tmp_path)
    assert not result.state and "could not be measured" in result.warnings[-1]


class BadRequest(Exception):
    status_code = 400


@pytest.mark.parametrize("optimizer", ["pipeline", "credit", "skillopt", "evoskill"])
@pytest.mark.parametrize("name", ["train-1", "held-out-1", "test-1"])
def test_a_row_that_is_always_rejected_is_unmeasured_and_named(name, optimizer, asynchronous):
    service = Service(row(name), BadRequest("no such image"))
    given = options(
        run=service, test=questions(6, "test"), max_calls=700, asynchronous=asynchronous
    )
    result = evolve(**given, policies=Policies(aggregator=optimizer))
    assert result.final_reward == result.test.final == 1
    assert 0 < len(service.failed) <= 6
    assert any(repr(name) in warning for warning in result.warnings)


def test_a_row_that_is_rejected_under_a_candidate_alone_counts_as_unchanged():
    service = Service(row("held-out-1", only_edited=True), Unmeasured("400"))
    result = evolve(**options(run=service))
    assert result.final_reward == pytest.approx(11 / 12)
    assert len(service.failed) == result.outcomes()["committed"] + result.history[-1].rejected


def test_a_service_that_rejects_everything_stops_the_run_soon():
    service = Service(lambda *_: True, BadRequest("no such parameter"))
    with pytest.raises(BackendError, match="no such parameter"):
        evolve(**options(run=service, held_out=questions(60, "held-out"), max_concurrency=1))
    assert len(service.failed) == 8


def test_a_seed_that_is_mostly_unmeasured_stops_the_run():
    service = Service(lambda _, task: int(task.id.split("-")[-1]) % 3, Unmeasured("400"))
    with pytest.raises(BackendError, match="seed cannot be scored"):
        evolve(**options(run=service))


def test_a_request_that_never_answers_leaves_its_row_unmeasured():
    release = threading.Event()

    def run(rendered, task):
        return release.wait() if task.id == "held-out-1" else quiz.solve(rendered, task)

    result = evolve(**options(run=run, timeout=0.5, retries=1))
    release.set()
    assert result.final_reward == 1 and "'held-out-1'" in result.warnings[0]


def test_credit_uses_a_task_again_after_its_call_has_failed(asynchronous):
    service = Service()
    service.down = lambda _, task: task.id == "train-2" and not service.failed
    given = options(run=service, tasks=questions(6), retries=0, max_calls=300)
    assert evolve(**given, policies=CREDIT, asynchronous=asynchronous).final_reward == 1


def test_credit_asks_again_for_advice_that_it_could_not_get():
    def fail(call):
        if call == 1:
            raise TransientError("503")

    given = options(propose=Counted(quiz.propose, fail), tasks=questions(6), retries=0)
    assert evolve(**given, policies=CREDIT, max_calls=300).final_reward == 1


def test_a_blank_spell_on_the_seeds_test_rows_is_no_gain(tmp_path):
    def blank(rendered, task):
        return task.id.startswith("test") and "Mind" not in rendered

    service = Service(blank, UnusableReply("empty", "no text"))
    known = [quiz.Task(f"test-{i}", f"test {i} on Playbook", expected="right") for i in range(4)]
    given = options(run=service, test=known, retries=1, run_dir=tmp_path)
    with pytest.raises(BackendError, match="no text"):
        evolve(**given)
    assert len(service.failed) == 2 * len(known)
    service.down = None
    result = evolve(**given)
    assert (result.test.seed, result.test.gain, result.test.n) == (1, 0, 4)


@pytest.mark.parametrize("nothing", [None, " "])
def test_a_gain_that_rests_on_a_solvers_silence_is_flagged(nothing):
    def run(rendered, task):
        silent = task.id.startswith("test") and "Mind" not in rendered
        return nothing if silent else quiz.solve(rendered, task)

    (warning,) = evolve(**options(run=run, test=questions(3, "test"))).warnings
    assert "returned nothing on 3 test tasks" in warning


@pytest.mark.parametrize(("refusals", "measured"), [(1, 2), (9, 1)])
def test_a_judge_that_will_not_grade_is_asked_again_without_the_solver(refusals, measured):
    asked, run = [], Counted(quiz.solve)

    def judge(prompt):
        asked.append(prompt)
        return "I cannot" if prompt == "train-0" and asked.count(prompt) <= refusals else "1"

    def reward(task, output):
        if (reply := call_model(judge, task.id)) != "1":
            raise UnusableReply("unreadable", reply)
        return 1

    scored = evaluate(questions(2), reward, run=run, retries=2)
    assert (scored.score, len(scored.rollouts), len(run.calls)) == (1, measured, 2)
    assert asked.count("train-0") == min(refusals + 1, 3)
    assert ("unmeasured" in scored.problems) == (measured == 1)


def test_an_output_whose_judge_was_down_is_scored_later_with_no_call_to_the_solver(tmp_path):
    run, judge = Counted(quiz.solve), Service().after(5)

    def reward(task, output):
        call_model(lambda _: judge("", task), task.id)
        return quiz.reward(task, output)

    given = options(run=run, reward=reward, retries=0, rounds=1, run_dir=tmp_path)
    with pytest.raises(BackendError):
        evolve(**given)
    judge.down = None
    assert evolve(**given).final_reward > 0
    assert len(set(run.calls)) == len(run.calls)


def stopped_before_the_last_gate(folder, failures, test_size):
    """The call that completes a `credit` run, after an outage has used this many of its calls."""
    given = options(policies=CREDIT, max_calls=90, retries=failures, outage_wait=0, run_dir=folder)
    given |= {"max_concurrency": 1, "test": questions(test_size, "test")}
    clean = Service()
    evolve(**given | {"run": clean, "run_dir": None})
    gate = next(n for n, (text, id) in enumerate(clean.answered) if "Mind" in text and "held" in id)
    service = Service().after(gate - 1)
    evolve_or_stop(given | {"run": service})
    service.down = None
    return given | {"run": service}


def evolve_or_stop(given):
    try:
        return evolve(**given)
    except BackendError as error:
        return error.result


def test_the_last_gate_is_paid_before_the_test_when_an_outage_has_used_the_budget(tmp_path):
    given = stopped_before_the_last_gate(tmp_path, failures=3, test_size=10)
    result = evolve(**given)
    assert result.state and 0 < result.test.n < 10 and result.calls <= 90
    assert evolve(**given | {"max_calls": 300}).test.n == 10


def test_a_test_that_was_cut_short_is_completed_under_a_larger_budget(tmp_path):
    service = Service()
    service.down = lambda _, task: task.id.startswith("test") and len(service.failed) < 25
    given = options(run=service, test=questions(6, "test"), rounds=1, retries=30, outage_wait=0)
    given["max_concurrency"] = 1
    search = evolve(**given | {"test": None}).calls
    short = evolve(**given, max_calls=search + 25 + 8, run_dir=tmp_path)
    assert short.stop_reason == "rounds" and len(short.test_cases) < 6
    whole = evolve(**given, max_calls=200, run_dir=tmp_path)
    assert (whole.rendered, whole.test.n) == (short.rendered, 6)


@pytest.mark.parametrize("optimizer", ["pipeline", "credit"])
@pytest.mark.parametrize("split", ["train", "held-out"])
def test_a_few_rows_that_always_fail_are_not_taken_for_an_outage(split, optimizer, asynchronous):
    bad = {f"{split}-{n}" for n in (9, 10, 11)}
    given = options(run=Service(lambda _, task: task.id in bad), retries=1, max_calls=500)
    result = evolve(**given, policies=Policies(aggregator=optimizer), asynchronous=asynchronous)
    assert result.final_reward == 1 and not any("down" in text for text in result.warnings)


def test_a_few_rows_that_always_fail_stop_a_run_that_does_not_wait_only_once(tmp_path):
    service = Service(lambda _, task: task.id in ("held-out-3", "held-out-4", "held-out-5"))
    given = options(run=service, retries=0, run_dir=tmp_path)
    with pytest.raises(BackendError):
        evolve(**given)
    assert evolve(**given).final_reward == 1


def test_an_optimizer_that_keeps_asking_for_a_dropped_row_is_not_charged_for_it():
    class Stubborn(Aggregator):
        def attach(self, run):
            self.run, self.task = run, run.train[0]

        async def work(self, worker):
            await self.run.rollouts(self.run.seed, [self.task])

    service = Service(lambda _, task: task.id.startswith("train"), Unmeasured("400"))
    result = evolve(**options(run=service, aggregator_factory=Stubborn, max_calls=999, n_workers=1))
    assert (len(service.failed), result.stop_reason) == (3, "converged")


def test_a_blank_spell_at_the_pipelines_last_gate_stops_the_run(tmp_path, asynchronous):
    def blank(rendered, task):
        return "held" in task.id and ("Mind" in rendered or service.failed)

    service = Service(blank)
    service.error = UnusableReply("empty", "no text")
    given = options(run=service, retries=0, rounds=1, run_dir=tmp_path, asynchronous=asynchronous)
    for _ in range(2):
        with pytest.raises(BackendError, match="no text"):
            evolve(**given)
    service.down = None
    result = evolve(**given)
    assert result.final_reward > 0 and not result.warnings


def test_a_wait_that_the_server_asks_for_is_held_to_outage_wait():
    service = Service(error=TransientError("quota", retry_after=3600)).after(12)
    with pytest.raises(BackendError, match="3600 s, which is over outage_wait"):
        evolve(**options(run=service))


def test_an_outage_of_the_judge_is_called_by_its_name():
    def reward(task, output):
        raise TransientError("503", retry_after=0)

    with pytest.raises(BackendError, match="the judge was down"):
        evolve(**options(reward=reward, retries=1, outage_wait=0.1))


def test_a_blank_reply_is_not_scored_though_the_solver_catches_it():
    def blank():
        raise UnusableReply("empty", "no text")

    def run(rendered, task):
        try:
            return paid_request(blank, request=1, at_most=Usage()) if "0" in task.id else "right"
        except UnusableReply:
            return "a fallback"

    scored = evaluate(questions(2), quiz.reward, run=run, retries=0)
    assert (scored.score, scored.unmeasured) == (1, 1)


def test_with_no_time_to_wait_an_outage_costs_one_jobs_retries_and_not_every_jobs():
    service = Service().after(12)
    with pytest.raises(BackendError, match="503"):
        evolve(**options(run=service, retries=9, outage_wait=0))
    assert 4 + 9 <= len(service.failed) <= 2 * 4 + 2 + 9 + 1


def test_failures_with_answers_between_them_are_no_outage():
    def down(rendered, task):
        return task.id.endswith(("-0", "-3", "-6", "-9")) and task.id not in service.failed

    service, seen = Service(down, TransientError("503", retry_after=0.2)), []
    evolve(**options(run=service, rounds=0, max_concurrency=1), on_progress=seen.append)
    assert {progress.retrying for progress in seen} - {None} == {"503"}


def test_the_failures_that_stopped_a_run_leave_no_trace_in_its_result(tmp_path):
    service = Service(error=ValueError("down")).after(14)
    given = options(run=service, tasks=questions(200), n_workers=40, max_concurrency=1)
    with pytest.raises(BackendError, match="24 times in a row"):
        evolve(**given, run_dir=tmp_path)
    service.down = None
    result = evolve(**given, run_dir=tmp_path)
    assert not result.problems and not result.warnings and result.final_reward == 1


def test_a_barrier_free_last_gate_that_lost_a_row_is_taken_up_again():
    def down(rendered, task):
        return "Mind" in rendered and task.id == "held-out-0" and not service.failed

    service = Service(down)
    given = options(run=service, tasks=questions(200), policies=CREDIT, retries=0, max_calls=72)
    given["test"] = questions(6, "test")
    assert evolve(**given, asynchronous=True, max_concurrency=4).state and service.failed


def test_answers_that_were_on_their_way_do_not_set_off_a_new_wave_of_calls():
    failed, calls = [], count()

    def run(rendered, task):
        if (number := next(calls)) >= 4:
            failed.append(task.id)
            raise TransientError("503")
        time.sleep(0.05 * (number + 1))
        return "right"

    with pytest.raises(BackendError, match="503"):
        evolve(**options(run=run, held_out=questions(60, "held-out"), retries=2, outage_wait=0))
    # One wave, one try for each of the four answers, three probes, and at most one more wave.
    assert len(failed) <= 4 + 4 + 3 + 4
