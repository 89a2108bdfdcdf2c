"""Budgets hold for agents that make many requests, by the upstream's own count."""

import asyncio
import itertools
import random
import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from agentdescent import Policies, evolve, read_evidence, report_usage
from agentdescent_gateway import Gateway, endpoint
from support.gateway import PRICES, SEED, chat, exact, model_at, post, tasks
from support.upstream import Upstream


def agent(_, task):
    """It makes 1 to 20 requests, some side by side, and goes on whatever it is answered."""
    count, to = random.Random(task.id).randint(1, 20), endpoint()

    def send(step):
        body = chat(f"{task.id} step {step}", stream=step % 2 == 0, max_tokens=10_000, n=2)
        return post(body, to=to)

    with ThreadPoolExecutor(3) as threads:
        list(threads.map(send, range(count)))
    return "no"


async def reply(request):
    await asyncio.sleep(random.Random(request.number).random() / 100)
    return request.user


def longest(request):
    return len(request.system + request.user), request.body["max_tokens"] * request.body["n"]


@pytest.mark.parametrize("asynchronous", [False, True])
@pytest.mark.parametrize(
    "budget",
    [{"max_calls": 150}, {"max_calls": 900}, {"max_cost": 0.03}, {"max_cost": 0.2}],
    ids=str,
)
def test_sixteen_rollouts_at_once_keep_to_the_budget_and_their_own_traces(
    budget, asynchronous, monkeypatch, tmp_path
):
    rows, edits = tasks(130), itertools.count()
    with Upstream(reply, longest) as upstream:
        result = evolve(
            rows[:120],
            exact,
            test=rows[120:],
            run=Gateway(agent, model_at(upstream, monkeypatch, **PRICES)),
            propose=lambda *_: report_usage(cost=0) or f"Rule {next(edits)}.",
            strategy="document",
            initial_state=SEED,
            policies=Policies(aggregator="credit"),
            max_concurrency=16,
            asynchronous=asynchronous,
            run_dir=tmp_path,
            **budget,
        )
    cost = (upstream.billed[0] + 2 * upstream.billed[1]) / 1e6
    ((name, limit),) = budget.items()
    assert limit / 2 < {"max_calls": len(upstream.requests), "max_cost": cost}[name] <= limit
    assert result.usage["solver"].calls == len(upstream.requests)
    assert result.usage["solver"].cost == pytest.approx(cost)
    rollouts = read_evidence(tmp_path).rollouts
    assert rollouts
    for rollout in rollouts:
        said = [step["text"] for step in rollout.trace if step.get("role") == "assistant"]
        count = random.Random(rollout.task.id).randint(1, 20)
        assert sorted(said) == sorted(f"{rollout.task.id} step {n}" for n in range(count))
        assert {*re.findall(r"\bt\d+", str(rollout.trace))} == {rollout.task.id}
    if limit in (900, 0.2):  # enough was kept back for the whole test
        assert result.test.n == 10
