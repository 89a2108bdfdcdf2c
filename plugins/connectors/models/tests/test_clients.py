"""Both clients, through the real SDKs, against a server on loopback."""

import time
import traceback

import pytest

from agentdescent import (
    BackendError,
    ConfigError,
    SingleSlot,
    Task,
    TransientError,
    UnusableReply,
    evaluate,
    evolve,
    resolve,
)
from support import quiz
from support.server import Drop, ModelServer, Reply, Status, unused_url

KEY = "a-key-that-must-stay-secret"


@pytest.fixture(params=["openai", "anthropic"])
def connect(request, monkeypatch):
    monkeypatch.setenv(f"{request.param.upper()}_API_KEY", KEY)

    def connect(url, **options):
        return resolve("model", {"name": request.param, "model": "m", "base_url": url, **options})

    return connect


def test_the_artifact_is_the_system_turn_and_data_arrives_unchanged(connect):
    data = '{"a": "{text}"}'
    with ModelServer(lambda request: "4") as server:
        assert connect(server.url).solve("Be brief.", Task("t", data)) == "4"
        connect(server.url).solve("Translate {text}", Task("t", data, {"text": data}))
    first, second = server.requests
    assert [turn["content"] for turn in first.messages] == ["Be brief.", data]
    assert second.messages == [{"role": "user", "content": f"Translate {data}"}]
    assert KEY in str(first.headers)


@pytest.mark.parametrize(
    ("reply", "error", "cause"),
    [
        (Reply("<think>Perhaps I", "length"), UnusableReply, "cut-off"),
        (Reply(None), UnusableReply, "empty"),
        (Reply(None, refusal="No."), UnusableReply, "refusal"),
        (Status(400, "prompt is too long"), UnusableReply, "context-overflow"),
        (Status(401), BackendError, "Check the key"),
        (Status(404), BackendError, "Check the model's name"),
        (Status(429, code="insufficient_quota"), BackendError, "out of credit"),
        (Status(429), TransientError, "429"),
        (Status(500), TransientError, "500"),
        (Drop(), TransientError, "no answer"),
    ],
)
def test_each_fault_is_sorted_after_one_request(connect, reply, error, cause):
    with ModelServer(lambda request: reply) as server, pytest.raises(error, match=cause):
        connect(server.url)("a prompt")
    assert len(server.requests) == 1


def test_retry_after_is_passed_on(connect):
    busy = Status(429, headers={"Retry-After": "7"})
    with ModelServer(lambda request: busy) as server, pytest.raises(TransientError) as raised:
        connect(server.url)("a prompt")
    assert (raised.value.retry_after, raised.value.rate_limited) == (7, True)


def test_an_unreachable_server_says_what_to_do(connect):
    with pytest.raises(BackendError, match="Start the server, or check base_url"):
        connect(unused_url())("a prompt")


def test_a_key_that_the_server_echoes_is_in_no_file_and_no_output(connect, tmp_path):
    with ModelServer(lambda request: Status(401, f"{KEY} is wrong")) as server:
        given = quiz.options(run=None, agent=connect(server.url), max_concurrency=4)
        with pytest.raises(BackendError) as raised:
            evolve(**given, run_dir=tmp_path)
    assert len(server.requests) <= 4
    assert KEY not in "".join(traceback.format_exception(raised.value))
    assert not [file for file in tmp_path.iterdir() if KEY.encode() in file.read_bytes()]


def test_the_default_settings_work_where_parameters_are_refused(connect):
    def strict(request):
        refused = {"temperature"} | (set() if request.anthropic else {"max_tokens"})
        sent = sorted(refused & request.body.keys())
        return Status(400, f"Unsupported parameter: '{sent[0]}'") if sent else "fine"

    with ModelServer(strict) as server:
        assert connect(server.url)("a prompt") == "fine"
        with pytest.warns(UserWarning, match="takes no temperature"):
            assert connect(server.url).chat([{"role": "user", "content": "a"}], 0.8) == "fine"


def scored(model, count=3, **options):
    tasks = quiz.questions(count)
    return evaluate(tasks, quiz.reward, agent=model, strategy=SingleSlot("Hi."), **options)


def test_the_bill_has_a_cost_only_with_prices(connect):
    with ModelServer(lambda request: Reply("right", usage=(100, 10))) as server:
        priced = scored(connect(server.url, input_price=1, output_price=10)).usage["solver"]
        assert (priced.tokens, priced.cost) == (330, pytest.approx(0.0006))
        assert scored(connect(server.url)).usage["solver"].cost is None
        with pytest.raises(ConfigError, match="max_cost needs prices"):
            scored(connect(server.url), max_cost=1)


@pytest.mark.parametrize("limit", [{"requests_per_minute": 600}, {"tokens_per_minute": 6000}])
def test_a_rate_limit_holds_requests_back(connect, limit):
    with ModelServer(lambda request: "right") as server:
        model, start = connect(server.url, **limit), time.monotonic()
        assert scored(model, 6).score == 1
    assert time.monotonic() - start >= 0.45
