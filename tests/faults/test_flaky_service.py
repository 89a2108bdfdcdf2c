"""A run through a real client, against a server that fails three requests in ten."""

import random
from collections import Counter

import pytest

from agentdescent import Policies, evolve, resolve
from support import quiz
from support.server import Drop, Hang, ModelServer, Status

FAULTS = [Status(429, headers={"Retry-After": "0"}), Status(500), Drop(), Hang()]
TIMEOUT = 5  # long enough that a busy machine never gives up on a request before it is sent


def answer(request):
    if request.body["model"] == "reflector":
        topics = sorted({word for word in request.text.split() if word.startswith("topic-")})
        return "\n".join(f"Mind {topic}" for topic in topics[:1])
    return "right" if f"Mind {request.prompt.split()[-1]}" in request.text else "wrong"


def run(server, provider, **options):
    solver, reflector = (
        resolve("model", {"name": provider, "model": name, "base_url": server.url})
        for name in ("solver", "reflector")
    )
    given = quiz.options(
        run=solver.solve,
        propose=None,
        reflector=reflector,
        test=quiz.questions(6, "test"),
        initial_state="Answer in a word.",
        max_concurrency=32,
        retries=20,
    )
    return evolve(**given | options)


@pytest.fixture
def flaky():
    rng, sent = random.Random(0), Counter()

    def reply(request):
        if rng.random() >= 0.3:
            return answer(request)
        kinds = len(FAULTS) - (sent.total() > 8)  # two hangs are enough, as each costs a timeout
        sent[index := sent.total() % kinds] += 1
        return FAULTS[index]

    with ModelServer(reply) as server:
        yield server
    assert len(sent) == len(FAULTS)


@pytest.mark.parametrize(
    ("provider", "aggregator"), [("openai", "pipeline"), ("anthropic", "credit")]
)
def test_it_ends_as_a_clean_run_does_and_counts_every_request(flaky, provider, aggregator):
    options = {"rounds": 2, "policies": Policies(aggregator=aggregator)}
    with ModelServer(answer) as sound:
        clean = run(sound, provider, **options)
    result = run(flaky, provider, timeout=TIMEOUT, **options)
    assert result.rendered == clean.rendered != clean.seed_rendered
    assert result.test == clean.test
    assert result.calls == len(flaky.requests) > clean.calls == len(sound.requests)


def test_the_server_sees_no_more_requests_than_the_budget(flaky):
    result = run(flaky, "openai", timeout=TIMEOUT, max_calls=110, asynchronous=True)
    assert result.calls == len(flaky.requests) <= 110
    assert result.test.n == 6
