"""Agents on real frameworks improve through the gateway, with not a line changed."""

import asyncio
import subprocess
import threading
from collections import Counter

import pytest

from agentdescent import open_run, read_evidence
from support.agents import needs_node, order_desk
from support.cli import COMMAND, cli
from support.orders import desk
from support.upstream import KEY, Upstream

MENDED = 'Look up an order. Its id is "ORD-" and six digits, with leading zeros.'


def model(request):
    """It reflects too, but can find the fault only where a trace shows it."""
    if "<artifact>" not in request.user:
        return desk(request)
    if "error: an order id is ORD-" in request.user and "<part get_order>" in request.user:
        return f'<replace block="get_order.1">{MENDED}</replace>'
    return "<no-edit>nothing shows what went wrong</no-edit>"


def sources(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir() if file.is_file()}


@pytest.mark.parametrize(
    ("framework", "path", "changed"),
    [
        ("openai-agents", "/v1/responses", "agent.py"),
        ("pydantic", "/v1/chat/completions", "agent.py"),
        pytest.param("node", "/v1/messages", "tools.json", marks=needs_node),
    ],
)
def test_an_agent_improves_and_the_result_is_applied(
    framework, path, changed, tmp_path, monkeypatch
):
    monkeypatch.setenv("UPSTREAM", KEY)
    folder = tmp_path / "desk"
    with Upstream(model) as upstream:
        # Each rollout loads a framework, which takes seconds, so these runs are tiny.
        changes = {"data": {"test": 1, "held_out": 2}, "model": {"api_key_env": "UPSTREAM"}}
        run = {"rounds": 2, "n_workers": 1, "asynchronous": False, "max_concurrency": 2}
        gate = {"aggregator": "pipeline", "acceptance": "strict"}
        config = order_desk(framework, folder, upstream.url, 5, run=run, policies=gate, **changes)
        before = sources(folder)
        result = cli("run", config, "--json").json
        assert (result["test"]["seed"], result["test"]["final"]) == (0, 1)
        assert result["calls"] == len(upstream.requests)
        assert {r.path for r in upstream.requests if "<artifact>" not in r.user} == {path}
        assert sources(folder) == before
        assert not any(KEY.encode() in data for data in sources(folder / "runs/agent").values())

        cli("apply", folder / "runs/agent", "--yes")
        differing = {name for name, data in before.items() if sources(folder)[name] != data}
        assert differing - {"agent.toml"} == {changed}
        assert cli("eval", config, "--json").json["score"] == 1
        assert upstream.requests[-2].tools == {"get_order": MENDED}


@needs_node
@pytest.mark.slow
def test_a_killed_run_pays_again_only_for_the_rollouts_in_flight(tmp_path):
    reached, slots = threading.Event(), 3

    async def reply(request):
        if request.number >= 25 and not killed:
            reached.set()
            await asyncio.sleep(600)
        return model(request)

    def requests_by_content(upstream):
        return Counter(str(request.body) for request in upstream.requests)

    run, killed = {"rounds": 3, "asynchronous": False, "max_concurrency": slots}, True
    with Upstream(reply) as upstream:
        whole = order_desk("node", tmp_path / "whole", upstream.url, 16, run=run)
        cli("run", whole)
        needed, killed = requests_by_content(upstream), False
        upstream.requests.clear()
        config = order_desk("node", tmp_path / "killed", upstream.url, 16, run=run)
        with subprocess.Popen([*COMMAND, "run", config], stderr=subprocess.DEVNULL) as process:
            assert reached.wait(120)
            process.kill()
        killed, stored = True, read_evidence(tmp_path / "killed/runs/agent").rollouts
        cli("run", config)
    assert len(stored) >= 8
    repaid = requests_by_content(upstream) - needed
    assert 0 < repaid.total() <= 2 * slots  # a rollout is two requests
    first, second = (
        open_run(tmp_path / name / "runs/agent").result for name in ("whole", "killed")
    )
    assert (second.rendered, second.test) == (first.rendered, first.test)
