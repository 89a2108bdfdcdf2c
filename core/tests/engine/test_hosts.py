"""The API from an event loop, from threads, from another process and with `async` callables."""

import asyncio
import os
import random
import subprocess
import sys
import threading
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from multiprocessing import get_context

import numpy as np
import pytest

from agentdescent import ConfigError, evaluate, evolve
from benchmarks.ours import run_ours
from benchmarks.world import World
from support import quiz
from support.quiz import options, questions


def as_async(function):
    async def call(*arguments):
        await asyncio.sleep(0)
        return function(*arguments)

    return call


@pytest.mark.parametrize("names", [["run"], ["reward"], ["propose"], ["run", "reward", "propose"]])
def test_any_callable_may_be_async_inside_a_running_loop(names, asynchronous):
    given = options(asynchronous=asynchronous)

    async def notebook_cell():
        return evolve(**given | {name: as_async(given[name]) for name in names})

    assert asyncio.run(notebook_cell()).final_reward == 1


def test_async_calls_share_one_thread():
    threads, everyone = set(), asyncio.Barrier(100)

    async def run(rendered, task):
        threads.add(threading.get_ident())
        await everyone.wait()
        return "right"

    held_out = questions(100, "held-out")
    assert evolve(**options(run=run, held_out=held_out, max_concurrency=100, rounds=0)).calls == 100
    assert len(threads) == 1


def test_an_async_callable_may_start_a_run_of_its_own():
    async def reward(task, output):
        return evaluate([task], quiz.reward, run=as_async(lambda *_: output)).score

    assert evolve(**options(reward=reward, run=as_async(quiz.solve), rounds=1)).final_reward > 0


def test_runs_in_threads_do_not_disturb_each_other():
    with ThreadPoolExecutor(3) as pool:
        results = list(pool.map(lambda _: run_ours(World(), 600), range(3)))
    assert [r.history for r in results] == [run_ours(World(), 600).history] * 3


def test_global_random_state_is_left_alone():
    before = random.getstate(), np.random.get_state()[1].tolist()
    evolve(**options())
    assert (random.getstate(), np.random.get_state()[1].tolist()) == before


def test_the_same_seed_gives_the_same_run_in_another_process():
    script = """
from benchmarks.ours import run_ours
from benchmarks.world import World
result = run_ours(World(3), 900)
print(result.rendered, result.decisions)
"""
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), "PYTHONHASHSEED": "7"}
    printed = subprocess.check_output([sys.executable, "-c", script], env=environment, text=True)
    result = run_ours(World(3), 900, max_concurrency=3)
    assert printed == f"{result.rendered} {result.decisions}\n"


def test_rollouts_run_in_any_executor_with_their_state():
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        assert evolve(**options(run=quiz.solve_from_state, executor=pool)).final_reward == 1


def test_an_executor_is_refused_for_an_async_solver():
    with ThreadPoolExecutor() as pool, pytest.raises(ConfigError, match="async solver"):
        evolve(**options(run=as_async(quiz.solve), executor=pool))
