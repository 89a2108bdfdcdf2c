"""Where providers differ from one another, through the official SDKs."""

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
    plan,
    resolve,
)
from support import providers, quiz
from support.providers import chat, error
from support.server import ModelServer, Reply, Status

SECRET = "a-secret-in-a-header"
PRICES = {"input_price": 1, "output_price": 2}
BOTH = pytest.mark.parametrize("provider", ["openai", "anthropic"])


@pytest.fixture(scope="module")
def running():
    with ModelServer(None) as server:
        yield server


@pytest.fixture
def server(running):
    running.requests.clear()
    return running


def model(server, reply, provider="openai", **options):
    server.reply = reply if callable(reply) else lambda request: reply
    options = {"model": "m", "base_url": server.url, "api_key_env": "", **options}
    return resolve("model", {"name": provider, **options})


def scored(agent, count=1, **options):
    tasks = quiz.questions(count)
    return evaluate(tasks, quiz.reward, agent=agent, strategy=SingleSlot("Hi."), **options)


@pytest.mark.parametrize("ending", providers.BROKEN_ENDINGS)
def test_half_a_reply_is_a_failed_call_whatever_it_says(server, ending):
    with pytest.raises(TransientError, match="failed during a reply"):
        model(server, chat("Your credit balance is", **ending))("a prompt")


def test_anthropics_unknown_reasons_fail_too(server):
    with pytest.raises(TransientError, match="server_timeout"):
        model(server, Reply("ri", "server_timeout"), "anthropic")("a prompt")


def test_half_a_prompt_is_never_committed_and_is_paid_for(server):
    def reply(request):
        return Reply("Mind topic-0 and", "error", None) if request.number == 0 else "Mind topic-0."

    reflector = model(server, reply, max_tokens=50, **PRICES)
    result = evolve(**quiz.options(propose=None, reflector=reflector, rounds=2))
    assert "topic-0." in result.rendered and "topic-0 and" not in result.rendered
    assert result.usage["reflector"].estimated


@pytest.mark.parametrize("ending", [{"finish_reason": "eos"}, {"finish_reason": "STOP"}, {}])
def test_other_servers_words_for_the_end_are_known(server, ending):
    assert model(server, chat("4", **ending))("a prompt") == "4"


def test_no_finish_reason_passes_only_from_a_server_that_never_gives_one(server):
    sometimes = model(server, lambda r: Reply("4") if r.number == 1 else Reply("half", None))
    assert sometimes("a prompt") == "4"
    with pytest.raises(TransientError, match="had not finished"):
        sometimes("a prompt")
    with pytest.warns(UserWarning, match="gives no finish reason"):
        assert model(server, Reply("4", None))("a prompt") == "4"


@BOTH
def test_reasoning_that_the_template_opened_is_no_answer(server, provider):
    assert model(server, "2+2 is four</think>4", provider)("a prompt") == "4"


@pytest.mark.parametrize("refusal", providers.REFUSALS.values(), ids=providers.REFUSALS)
def test_a_filtered_row_is_counted_as_refused(server, refusal):
    done = scored(model(server, lambda r: refusal if "question 1" in r.prompt else "right"), 2)
    assert (done.score, done.problems["solver-refusal"].count) == (0.5, 1)


def test_any_other_403_stops_the_run(server):
    with pytest.raises(BackendError, match="was flagged for fraud"):
        model(server, Status(403, "Your account was flagged for fraud"))("a prompt")


@pytest.mark.parametrize(
    ("busy", "seconds"),
    [
        (providers.gemini_429("37s"), 37),
        (providers.gemini_429("0s"), None),
        (error(429, "Provider error", metadata={"raw": '{"retryDelay": "1.5s"}'}), 1.5),
    ],
)
def test_a_wait_in_the_body_is_passed_on(server, busy, seconds):
    with pytest.raises(TransientError) as raised:
        model(server, busy)("a prompt")
    assert (raised.value.retry_after, raised.value.rate_limited) == (seconds, True)


def caps(server):
    return [[name for name in request.body if "tokens" in name] for request in server.requests]


@pytest.mark.parametrize(
    "refusal",
    [
        error(400, "No.", param="max_tokens", code="unsupported_parameter"),
        error(400, "'max_tokens' is not supported with this model."),
        error(400, "Unrecognized request argument supplied: max_tokens"),
        Status(422, body={"detail": [{"type": "extra_forbidden", "loc": ["body", "max_tokens"]}]}),
    ],
)
def test_a_refused_cap_is_sent_under_its_other_name(server, refusal):
    agent = model(server, lambda r: refusal if "max_tokens" in r.body else "4", max_tokens=9)
    assert agent("a prompt") == agent("another") == "4"
    assert caps(server) == [["max_tokens"], *[["max_completion_tokens"]] * 2]


def test_a_mention_of_a_parameter_changes_nothing(server):
    mentions = [
        "max_tokens is too large: 9. This model supports at most 8 completion tokens.",
        "'max_tokens' or 'max_completion_tokens' must be at least 16",
        "Unsupported parameter: 'top_k'. The request had max_tokens and temperature.",
        "temperature must be 1 or less",
    ]
    agent = model(server, lambda r: error(400, mentions[r.number]), max_tokens=9, temperature=2)
    for _ in mentions:
        with pytest.raises(BackendError):
            agent("a prompt")
    assert {(r.body["max_tokens"], r.body["temperature"]) for r in server.requests} == {(9, 2)}


def test_a_cap_that_is_refused_under_both_names_is_never_dropped(server):
    agent = model(server, lambda r: error(400, f"Unknown field {caps(server)[-1]}"), max_tokens=9)
    for _ in range(2):
        with pytest.raises(BackendError, match="max_completion_tokens"):
            agent("a prompt")
    assert all(caps(server))


def reasoning_model(request):
    """It takes neither the old name of the cap nor a temperature, and thinks for 500 tokens."""
    if "max_tokens" in request.body:
        return error(
            400, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead."
        )
    if "temperature" in request.body:
        return error(400, "Unsupported value: 'temperature' does not support 0 with this model.")
    return "right" if request.body["max_completion_tokens"] > 500 else Reply("", "length")


def test_a_reasoning_model_works_with_the_usual_options(server, caplog):
    assert scored(model(server, reasoning_model, temperature=0, max_tokens=999), 4).score == 1
    assert caplog.messages == ["m takes no temperature; none is sent"]


def test_a_reply_that_is_cut_while_it_reasons_names_the_cure(server):
    agent = model(server, reasoning_model, max_tokens=32)
    warned = pytest.warns(UserWarning, match="met max_tokens = 32 before it gave any answer")
    with warned, pytest.raises(UnusableReply, match="cut-off"):
        agent("a prompt")


@pytest.mark.parametrize(
    "usage",
    [
        {"prompt_tokens": 100, "prompt_tokens_details": {"cached_tokens": 80}},
        {"prompt_tokens": 100, "prompt_cache_hit_tokens": 80, "prompt_tokens_details": None},
    ],
)
def test_cached_tokens_have_their_own_price(server, usage):
    reply = chat("right", usage | {"completion_tokens": 5}, finish_reason="stop")
    for cached, cost in (0.1, 38e-6), (None, 110e-6):
        used = scored(model(server, reply, cached_input_price=cached, **PRICES)).usage["solver"]
        assert (used.input_tokens, used.cost) == (100, pytest.approx(cost))


def test_anthropic_counts_its_cached_tokens_apart(server):
    usage = {"input_tokens": 20, "cache_read_input_tokens": 80, "output_tokens": 5}
    reply = Status(200, body=Reply("right").anthropic() | {"usage": usage})
    used = scored(model(server, reply, "anthropic", cached_input_price=0, **PRICES)).usage["solver"]
    assert (used.input_tokens, used.cost) == (100, pytest.approx(30e-6))


@BOTH
def test_a_secret_in_a_header_is_sent_alone_and_never_stored(
    server, provider, monkeypatch, tmp_path
):
    def reply(request):
        echo = f"you sent {request.headers['api-key']} and {request.headers['x-team']}"
        return Status(400, echo) if request.number == 3 else f"I saw {request.headers['api-key']}"

    def run(secret):
        headers = {"Api-Key": secret, "X-Team": "a-secret-by-another-name"}
        url = f"{server.url}?api-version=2024-10-21"
        agent = model(
            server, reply, provider, base_url=url, api_key_env=None, extra_headers=headers
        )
        return evolve(**quiz.options(run=agent.solve, rounds=0, run_dir=tmp_path))

    monkeypatch.setenv(f"{provider.upper()}_API_KEY", "the-key-of-another-service")
    assert "you sent [key] and [key]" in run(SECRET).problems["unmeasured"].example
    assert not any(b"a-secret" in file.read_bytes() for file in tmp_path.iterdir())
    request = server.requests[0]
    assert (
        request.path.endswith("s?api-version=2024-10-21") and request.headers["api-key"] == SECRET
    )
    assert not request.headers.keys() & {"authorization", "x-api-key"}
    assert run("a-new-key-for-the-same-run").seed_reward == 0


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"base_url": f"http://127.0.0.1/v1?api-key={SECRET}"}, "no key"),
        ({"extra_headers": SECRET}, "must be a table"),
        ({"extra_headers": {"api-key": f"{SECRET}\nx: y"}}, "one line"),
        ({"extra_headers": {f"api-key: {SECRET}": ""}}, "a character"),
        ({"extra_headers": {"api-key": "${AN_UNSET_VARIABLE}"}}, "needs AN_UNSET_VARIABLE"),
        ({"extra_headers": {"Host": "a"}}, "cannot set 'Host'"),
        ({"extra_headers": {"Authorization": SECRET}, "api_key_env": "MY_KEY"}, "keep one"),
        ({"cached_input_price": 1}, "needs an input_price"),
        ({"cached_input_price": 3, **PRICES}, "at least as high"),
    ],
)
def test_a_bad_option_is_refused_without_its_secret(server, options, cause, monkeypatch):
    monkeypatch.setenv("MY_KEY", SECRET)
    with pytest.raises(ConfigError, match=cause) as raised:
        model(server, None, **options)
    assert SECRET not in str(raised.value)


@BOTH
def test_a_token_in_a_header_takes_the_place_of_the_key(server, provider):
    model(server, "4", provider, extra_headers={"Authorization": f"Bearer {SECRET}"})("a prompt")
    assert server.requests[0].headers["authorization"] == f"Bearer {SECRET}"


def test_tools_in_two_places_are_refused_by_plan(server):
    agent = model(server, None, extra_body={"tools": []})
    tools = [{"name": "look", "input_schema": {"type": "object"}}]
    tasks = [Task(f"t{n}", f"question {n}", tools=tools) for n in range(8)]
    with pytest.raises(ConfigError, match="keep one set"):
        plan(tasks, quiz.reward, agent=agent, reflector=agent)
