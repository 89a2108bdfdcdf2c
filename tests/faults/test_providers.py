"""What a provider does on a bad day, through the shipped clients and the official SDKs."""

import asyncio

import pytest

from agentdescent import BackendError, ConfigError, evaluate, evolve, report_usage, resolve
from support import quiz
from support.ports import answer
from support.quiz import options, questions
from support.server import Hang, ModelServer, Reply, Status

PROVIDERS = pytest.mark.parametrize("provider", ["openai", "anthropic"])
PRICES = {"input_price": 10, "output_price": 10, "max_tokens": 500}


def model(server, provider="openai", **changes):
    return resolve("model", {"name": provider, "model": "m", "base_url": server.url} | changes)


@PROVIDERS
def test_a_reply_with_no_content_is_tried_again_and_never_scored(provider):
    def reply(request):
        blank = "question 0" in request.text or request.number == 0
        return Reply(None) if blank else "right"

    with ModelServer(reply) as server:
        run = model(server, provider).solve
        scored = evaluate(questions(3)[::-1], quiz.reward, run=run, retries=1, max_concurrency=1)
    assert (scored.score, scored.unmeasured, len(server.requests)) == (1, 1, 5)


def test_a_judge_that_cannot_grade_is_asked_again_and_then_counted():
    def reply(request):
        return "I cannot grade this" if "question 0" in request.text else '{"score": 10}'

    with ModelServer(reply) as server:
        judge = resolve("scorer", "judge", model=model(server))
        scored = evaluate(questions(3), judge, run=quiz.solve, retries=1)
    assert (scored.score, scored.unmeasured, len(server.requests)) == (1, 1, 4)
    assert "cannot grade" in scored.problems["unmeasured"].example


@PROVIDERS
def test_a_row_that_always_gets_400_is_named_and_costs_nothing(provider):
    def reply(request):
        return Status(400) if "held-out question 3 " in request.text else answer(request.text)

    def propose(*failure):
        report_usage(cost=0.0)
        return quiz.propose(*failure)

    with ModelServer(reply) as server:
        run = model(server, provider, **PRICES).solve
        result = evolve(**options(run=run, propose=propose, max_cost=1, rounds=4))
    assert result.final_reward == 1 and "'held-out-3'" in result.warnings[0]
    assert result.total.cost == pytest.approx((len(server.requests) - 1) * 10 * 10 / 1e6)
    assert not result.total.estimated


def test_a_parameter_that_every_request_is_refused_for_stops_the_run():
    with ModelServer(lambda _: Status(400, "unknown field top_k")) as server:
        run = model(server, extra_body={"top_k": 1}).solve
        with pytest.raises(BackendError, match="top_k"):
            evolve(**options(run=run))


@PROVIDERS
def test_requests_that_time_out_after_the_work_was_done_cannot_pass_max_cost(provider):
    with ModelServer(lambda _: Hang()) as server:
        run = model(server, provider, **PRICES).solve
        result = evolve(**options(run=run, max_cost=0.05, timeout=1))
    # The server may have written a reply of full length for each.
    assert 0 < len(server.requests) * 500 * 10 / 1e6 <= result.total.cost <= 0.05
    assert result.total.estimated and result.stop_reason == "max_cost"


def test_another_base_url_is_refused_by_name(tmp_path):
    with ModelServer(lambda _: "right") as first, ModelServer(lambda _: "wrong") as second:
        evolve(**options(run=model(first).solve, run_dir=tmp_path, rounds=0))
        with pytest.raises(ConfigError, match="base_url changed"):
            evolve(**options(run=model(second).solve, run_dir=tmp_path, rounds=0))


def test_one_async_client_serves_a_run_and_then_an_evaluation():
    from openai import AsyncOpenAI

    async def run(rendered, task):
        loops.add(asyncio.get_running_loop())
        reply = await client.chat.completions.create(model="m", messages=rendered.messages(task))
        return reply.choices[0].message.content

    with ModelServer(lambda request: answer(request.text)) as server:
        client, loops = AsyncOpenAI(base_url=server.url, api_key="none", max_retries=0), set()
        result = evolve(**options(run=run, rounds=4, retries=0))
        scored = evaluate(questions(6), quiz.reward, run=run, initial_state=result.state, retries=0)
    assert scored.score == 1 and not scored.problems and len(loops) == 1
