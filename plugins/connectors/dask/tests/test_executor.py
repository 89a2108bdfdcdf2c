"""The executor by itself, on real worker processes."""

import multiprocessing
import os
import signal
import socket
import sys
import threading
import time
import urllib.error
import urllib.request
from concurrent.futures import wait
from contextlib import suppress
from types import ModuleType

import cloudpickle
import dask
import psutil
import pytest
from distributed import LocalCluster

from agentdescent import (
    BackendError,
    ConfigError,
    ContractError,
    Rendered,
    Task,
    TransientError,
    UnusableReply,
    evaluate,
    evolve,
    resolve,
)
from agentdescent_dask import DaskExecutor
from support import quiz

# Workers cannot import a test module.
cloudpickle.register_pickle_by_value(sys.modules[__name__])
pytestmark = pytest.mark.xdist_group("dask")

LOOPBACK = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": 50}


def scheduler(**options):
    return LocalCluster(**LOOPBACK, scheduler_kwargs={"dashboard": False}, **options)


@pytest.fixture(scope="module")
def cluster():
    """Somebody else's cluster, with Dask's own habit of running lost tasks again."""
    # Dask gives up a killed worker that is not back in 15 seconds, as on a busy machine.
    patient = dask.config.set({"distributed.deploy.lost-worker-timeout": "5m"})
    with patient, scheduler(n_workers=2, threads_per_worker=1) as cluster:
        yield cluster


@pytest.fixture
def executor(cluster):
    cluster.wait_for_workers(2, timeout=60)
    with DaskExecutor(cluster.scheduler_address) as executor:
        yield executor


def note(path, line=""):
    """Add a line to a file that processes share, and return how many it has."""
    with path.open("a") as file:
        file.write(f"{line}\n")
    return len(path.read_text().splitlines())


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def improve(run, executor, **options):
    return evolve(**quiz.options(run=run, executor=executor, **options))


def knows(rendered, task):
    return "right" if task.prompt.split()[-1] in rendered else "wrong"


# It comes first, as the shared cluster opens ports whenever it replaces a killed worker.
def test_a_new_cluster_listens_on_loopback_serves_no_page_and_stops():
    def listening():
        me = psutil.Process()
        connections = [c for p in (me, *me.children(recursive=True)) for c in p.net_connections()]
        return {c.laddr for c in connections if c.status == psutil.CONN_LISTEN}

    before = listening()
    with resolve("executor", {"name": "dask", "workers": 1}) as executor:
        worker = executor.submit(os.getpid).result()
        opened = listening() - before
        port = executor._client.scheduler_info()["services"]["dashboard"]
        with pytest.raises(urllib.error.HTTPError, match="404"):
            urllib.request.urlopen(f"http://127.0.0.1:{port}/json/identity.json")
    assert {address.ip for address in opened} == {"127.0.0.1"}
    assert not psutil.pid_exists(worker)
    assert not listening() & opened


def test_a_run_on_the_cluster_equals_one_in_this_process(cluster):
    table = {"name": "dask", "address": cluster.scheduler_address}
    here, there = improve(knows, None, rounds=2), improve(knows, table, rounds=2)
    assert there.final_reward > there.seed_reward
    assert (there.state, there.calls) == (here.state, here.calls)


def test_a_call_gets_the_text_its_state_and_the_task_in_another_process(executor):
    async def solve(rendered, task):
        return os.getpid(), f"{rendered} {rendered.state['key']} {task.prompt}"

    arguments = Rendered("text", {"key": "value"}), Task("1", "question")
    pid, text = executor.submit(solve, *arguments).result()
    assert text == "text value question"
    assert pid != os.getpid()


def test_a_text_travels_once_to_each_worker(executor, tmp_path):
    sent, arrived = tmp_path / "sent", tmp_path / "arrived"

    def arrive():
        note(arrived, os.getpid())
        return "text"

    class Traced(Rendered):
        def __reduce__(self):
            note(sent)
            return arrive, ()

    def where(rendered):
        time.sleep(0.02)
        return os.getpid()

    text = Traced("text")
    pids = {call.result() for call in [executor.submit(where, text) for _ in range(30)]}
    assert len(pids) == 2
    assert sorted(map(int, arrived.read_text().split())) == sorted(pids)
    assert sent.read_text() == "\n"


def test_errors_come_back_as_they_were_raised(executor):
    def fail(error):
        raise error

    assert executor.submit(fail, TransientError("busy", 3)).exception().retry_after == 3
    assert executor.submit(fail, UnusableReply("cut-off")).exception().cause == "cut-off"
    assert isinstance(executor.submit(fail, KeyError("k")).exception(), KeyError)
    with pytest.raises(ContractError, match="cannot be sent back"):
        executor.submit(threading.Lock).result()


def test_cancelled_stragglers_give_up_their_workers(executor, tmp_path):
    def hang():
        note(tmp_path / "started")
        threading.Event().wait()

    (tmp_path / "started").touch()
    stragglers = [executor.submit(hang) for _ in range(2)]
    eventually(lambda: (tmp_path / "started").read_text() == "\n\n")
    assert all(call.cancel() for call in stragglers)
    assert not wait(stragglers, 60).not_done
    assert executor.submit(abs, -1).result(60) == 1


def test_nothing_is_left_on_a_shared_scheduler(cluster):
    def ours():
        scheduler = cluster.scheduler
        return [
            key for key in [*scheduler.task_metadata, *scheduler.tasks] if "agentdescent" in key
        ]

    with DaskExecutor(cluster.scheduler_address) as executor:
        assert executor.submit(len, Rendered("text")).result() == 4
        assert ours()
    deadline = time.monotonic() + 30
    while ours() and time.monotonic() < deadline:
        time.sleep(0.05)
    assert not ours()


def test_a_solver_that_cannot_be_sent_is_refused_before_any_call(executor, tmp_path):
    lock = threading.Lock()

    def solve(rendered, task):
        with lock:
            note(tmp_path / "calls")

    with pytest.raises(ConfigError, match=r"solver cannot be sent.*lock"):
        improve(solve, executor)
    assert not (tmp_path / "calls").exists()


def test_a_solver_that_workers_cannot_import_is_refused(executor, monkeypatch):
    module = ModuleType("only_on_the_driver")
    exec("def solve(rendered, task): pass", vars(module))
    monkeypatch.setitem(sys.modules, module.__name__, module)
    with pytest.raises(ConfigError, match="No module named 'only_on_the_driver'"):
        executor.prepare(module.solve)


def test_a_model_client_stays_with_the_budget(executor):
    class Model:
        metered = True

        def solve(self, rendered, task):
            return ""

    with pytest.raises(ConfigError, match="budget"):
        improve(Model().solve, executor)


def test_dask_never_repeats_a_call_whose_worker_died(executor, tmp_path):
    def die_once():
        if note(tmp_path / "calls") == 1:
            os._exit(1)

    with pytest.raises(TransientError, match="worker was lost"):
        executor.submit(die_once).result()
    assert (tmp_path / "calls").read_text() == "\n"


@pytest.mark.parametrize("asynchronous", [False, True])
def test_a_run_outlives_a_worker_and_counts_every_call(executor, tmp_path, asynchronous):
    def solve(rendered, task):
        if note(tmp_path / "solved") >= 20:
            with suppress(FileExistsError):
                (tmp_path / "killed").touch(exist_ok=False)
                os.kill(os.getpid(), signal.SIGKILL)
        return knows(rendered, task)

    result = improve(solve, executor, max_calls=120, asynchronous=asynchronous)
    solved = len((tmp_path / "solved").read_text().splitlines())
    assert (tmp_path / "killed").exists()
    assert result.final_reward > result.seed_reward
    assert solved <= result.usage["solver"].calls
    assert result.calls <= 120


def test_an_unreachable_scheduler_is_named_before_any_call():
    calls = []
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{unanswered.getsockname()[1]}"
        with pytest.raises(ConfigError, match=f"cannot reach .*{address}"):
            improve(
                lambda *call: calls.append(call),
                {"name": "dask", "address": address, "connect_timeout": 0.3},
            )
    assert not calls


def test_a_scheduler_with_no_workers_is_refused():
    with scheduler(n_workers=0) as empty, pytest.raises(ConfigError, match="has no workers"):
        DaskExecutor(empty.scheduler_address, connect_timeout=2)


def test_losing_the_scheduler_ends_the_run():
    with scheduler(n_workers=1, processes=False, protocol="tcp") as doomed:
        executor = DaskExecutor(doomed.scheduler_address, connect_timeout=2)
        assert executor.submit(abs, -1).result() == 1
    with pytest.raises(BackendError, match="out of reach"), executor:
        improve(knows, executor)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"workers": 0}, "workers must be at least 1"),
        ({"threads": 2, "address": "tcp://127.0.0.1:1"}, "threads sizes a new local cluster"),
        ({"connect_timeout": 0}, "connect_timeout must be above 0"),
        ({"address": "nonsense://"}, "cannot reach"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(ConfigError, match=message):
        resolve("executor", {"name": "dask", **options})


def test_a_command_runs_on_daemonic_workers(executor):
    command = resolve("solver", {"name": "command", "command": ["echo", "right"]})
    assert executor.submit(lambda: multiprocessing.current_process().daemon).result()
    assert evaluate(quiz.questions(2), quiz.reward, run=command, executor=executor).score == 1


def test_a_solver_that_needs_multiprocessing_is_told_the_cure(executor):
    def run(rendered, task):
        multiprocessing.get_context("spawn").Process(target=print).start()

    with pytest.raises(BackendError, match="DASK_DISTRIBUTED__WORKER__DAEMON=False"):
        evaluate(quiz.questions(1), quiz.reward, run=run, executor=executor)
