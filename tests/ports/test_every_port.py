"""Each port from a config, through the real client and its own prompts."""

import itertools

import pytest

from agentdescent import Policies, evolve
from support import ports, quiz
from support.cli import cli, quiz_config
from support.server import ModelServer

RUNS_CODE = ("dgm", "adas", "godel")
SMALL = {"dgm": {"diagnosis_tasks": 2}, "rzero": {"samples": 4}, "skillopt": {"batch_size": 6}}
PORTS = [
    pytest.param(name, marks=[ports.needs_sandbox] * (name in RUNS_CODE))
    for name in ("gepa", "evoskill", "skillopt", "promptbreeder", "rzero", *RUNS_CODE)
]


@pytest.mark.parametrize("name", PORTS)
def test_it_completes_a_run_from_a_config(name, tmp_path):
    coin = itertools.cycle(["heads", "tails"])

    def reply(request):
        if request.body["model"] == "writer":
            return ports.reflect(request.text)
        return next(coin) if "made question" in request.text else ports.answer(request.text)

    with ModelServer(reply) as server:
        config = quiz_config(
            tmp_path,
            server,
            artifact={},
            data={"test": 4, "held_out": 4},
            policies={"aggregator": {"name": name, **SMALL.get(name, {})}},
            run={"rounds": 3, "max_calls": 400, "max_concurrency": 1 if name == "rzero" else 4},
        )
        result = cli("run", config, "--json").json
    assert result["final_reward"] > result["seed_reward"]
    assert result["calls"] == len(server.requests)
    assert ("def " in result["rendered"]) == (name in RUNS_CODE)
    assert not [request for request in server.requests if "<artifact>" in request.text]


@pytest.mark.parametrize(
    ("name", "iterations"),
    {"gepa": 50, "dgm": 80, "adas": 30, "evoskill": 5, "skillopt": 4, "promptbreeder": 20}.items(),
)
def test_it_stops_at_its_own_count_unless_there_is_a_budget(name, iterations):
    count = itertools.count()
    given = quiz.options(propose=lambda *_: f"Note {next(count)}.")
    result = evolve(**given, policies=Policies(aggregator=name))
    assert (result.stop_reason, len(result.history)) == ("rounds", iterations)
    lifted = evolve(**given, policies=Policies(aggregator=name), max_calls=2 * result.calls)
    assert lifted.stop_reason == "max_calls" and len(lifted.history) > iterations
