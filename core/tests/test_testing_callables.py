"""Each check of a scorer or a model passes a sound one, and fails one written to break it."""

import random
import threading
from contextlib import nullcontext

import pytest

from agentdescent import (
    ConfigError,
    Score,
    Task,
    Unmeasured,
    UnusableReply,
    Usage,
    call_model,
    paid_request,
    report_usage,
)
from agentdescent.testing import ConformanceError, check_policy, checks_for


def exact(task, output):
    return float(output == task.expected)


class Model:
    """A model with every ability, which charges a dollar for a million tokens."""

    metered = priced = True
    input_price = output_price = 1.0
    max_tokens, calls_per_rollout = None, 1
    warnings = source_files = ()

    def __init__(self):
        self.requests, self.lock = 0, threading.Lock()

    @property
    def identity(self):
        return {"model": "m", "api_key_env": "MY_KEY"}

    def solve(self, rendered, task):
        return self(task.prompt)

    def __call__(self, prompt):
        return self.chat([{"role": "user", "content": prompt}])

    def chat(self, messages, temperature=None):
        return paid_request(self.send, request=messages, at_most=Usage())

    def send(self):
        with self.lock:
            self.requests += 1
        report_usage(7, 3, 1e-5)
        return "billing"

    def load(self):
        pass

    def check_run(self, seed, tasks, budgets):
        pass

    def around_run(self, seed, tasks):
        return nullcontext()

    def seed(self, tasks):
        return " ".join(task.expected for task in tasks)


class Judge:
    """A scorer with every ability."""

    calls_per_rollout, priced, identity = 1, True, "judge"

    def check(self, task):
        if task.expected is None:
            raise ConfigError("it needs an answer")

    def __call__(self, task, output):
        call_model(Model(), f"Is {output} right?")
        return Score(float(task.expected in output), "so says the model")


def but(base, **members):
    parts = {name: staticmethod(m) if callable(m) else m for name, m in members.items()}
    return type("Broken", (base,), parts)


def remembers(task, output):
    task.meta["last"] = output
    return 1.0


def needs_the_main_thread(task, output):
    if threading.current_thread() is not threading.main_thread():
        raise ValueError("signal only works in main thread")
    return 1.0


def refuses(*_):
    raise UnusableReply("refusal")


class LoadsOnce(Model):
    def load(self):
        del self.lock


class BypassesTheMeter(Model):
    def solve(self, rendered, task):
        return self.send()


class AsksThreeTimes(Model):
    def solve(self, rendered, task):
        return "".join(self(f"step {step}") for step in range(3))


BROKEN = [
    ("scorer", "returns_a_reward", lambda task, output: 10, "returned 10"),
    ("scorer", "returns_a_reward", lambda task, output: Score(float("nan")), "nan"),
    ("scorer", "outlasts_useless_outputs", lambda task, output: output[0] == "b", "IndexError"),
    ("scorer", "prefers_a_good_output", lambda task, output: 0.5, "got 0.5 at best"),
    ("scorer", "prefers_a_good_output", lambda task, output: 1 - exact(task, output), "got 0 "),
    ("scorer", "leaves_its_input_unchanged", remembers, "became"),
    ("scorer", "same_output_same_reward", lambda task, output: random.random(), "and then"),
    ("scorer", "completes_an_evaluation", needs_the_main_thread, "main thread"),
    ("scorer", "refuses_unusable_tasks_early", but(Judge, check=lambda task: None), "TypeError"),
    ("scorer", "declares_its_calls", but(Judge, calls_per_rollout=0), "declares 0, and made 1"),
    ("scorer", "declares_its_calls", but(Judge, calls_per_rollout="one"), "'one'"),
    (
        "scorer",
        "reports_a_cost_if_priced",
        but(Judge, __call__=lambda *_: len(call_model(str, "x"))),
        "no cost",
    ),
    ("scorer", "has_a_storable_identity", but(Judge, identity={"password": "x"}), "password"),
    ("model", "solves_the_sample_tasks", but(Model, solve=refuses), "refusal"),
    ("model", "solves_the_sample_tasks", object(), "no attribute 'solve'"),
    ("model", "answers_a_prompt", lambda prompt: {"text": "hello"}, "must return text"),
    ("model", "answers_a_conversation", but(Model, chat=lambda messages: "hello"), "temperature"),
    ("model", "counts_its_own_requests", BypassesTheMeter, "no call counted"),
    ("model", "reports_a_cost_if_priced", but(Model, send=lambda: "hello"), "no cost"),
    ("model", "reports_a_cost_if_priced", but(Model, priced="yes"), "'yes'"),
    (
        "model",
        "charges_what_its_prices_say",
        but(Model, input_price=1e-6, output_price=1e-6),
        "prices put at",
    ),
    ("model", "charges_what_its_prices_say", but(Model, output_price=None), "the prices are"),
    ("model", "charges_what_its_prices_say", but(Model, max_tokens=0), "max_tokens is 0"),
    ("model", "lists_its_warnings", but(Model, warnings="a text"), "'a text'"),
    ("model", "names_its_source_files", but(Model, source_files=["no-such.py"]), "no-such"),
    ("model", "declares_its_calls", AsksThreeTimes, "declares 1, and made 3"),
    ("model", "answers_after_loading", LoadsOnce, "AttributeError"),
    ("model", "takes_a_plain_run", but(Model, check_run=lambda *_: 1 / 0), "ZeroDivisionError"),
    ("model", "serves_one_run_after_another", but(Model, around_run=lambda *_: 1), "context"),
    ("model", "writes_the_same_seed", but(Model, seed=list), r"returned \[Task"),
    ("model", "writes_the_same_seed", but(Model, seed=lambda _: str(random.random())), "and then"),
    (
        "model",
        "has_a_storable_identity",
        but(Model, identity=property(lambda self: {"requests": self.requests})),
        "use changed it",
    ),
]


def check_named(seat, name):
    return next(check for check in checks_for(seat) if check.name == name)


@pytest.mark.parametrize(
    ("seat", "name", "subject", "seen"), BROKEN, ids=[f"{row[0]}-{row[1]}" for row in BROKEN]
)
def test_a_check_fails_the_subject_written_to_break_it(seat, name, subject, seen):
    with pytest.raises(ConformanceError, match=f"^{name}: .* But .*{seen}"):
        check_named(seat, name)(subject)


@pytest.mark.parametrize("seat", ["scorer", "model"])
def test_every_check_is_seen_to_fail(seat):
    assert {c.name for c in checks_for(seat)} == {row[1] for row in BROKEN if row[0] == seat}


def test_every_check_applies_to_a_model_with_every_ability_in_few_calls():
    model = Model()
    assert all(check(model) for check in checks_for("model"))
    assert model.requests == 14


def test_a_judge_is_excused_only_from_repeating_itself():
    assert [c.name for c in checks_for("scorer") if not c(Judge())] == ["same_output_same_reward"]


async def exact_later(task, output):
    return exact(task, output)


async def echo_later(prompt):
    return prompt


def cannot_tell_when_empty(task, output):
    if not output:
        raise Unmeasured("there is nothing to judge")
    return exact(task, output)


@pytest.mark.parametrize(
    ("seat", "subject"),
    [
        ("scorer", exact),
        ("scorer", exact_later),
        ("scorer", lambda: exact),
        ("scorer", lambda *arguments: exact(*arguments)),
        ("scorer", cannot_tell_when_empty),
        ("model", lambda prompt: "hello"),
        ("model", echo_later),
    ],
)
def test_a_plain_function_or_its_factory_passes(seat, subject):
    check_policy(seat, subject)


def test_a_scorer_of_structured_outputs_is_handed_no_text():
    def total(task, output):
        return output["total"] == task.expected

    check_policy("scorer", total, tasks=[Task("a", "2 + 2", expected=4)], outputs=[{"total": 4}])
    with pytest.raises(ConfigError, match="one output for each of the 2 tasks"):
        checks_for("scorer", outputs=[{"total": 4}])


def test_a_secret_in_an_identity_is_named_and_not_printed():
    leaky = but(Model, identity={"clients": [{"api_key": "made-up-key"}]})
    with pytest.raises(ConformanceError, match="it holds api_key") as caught:
        check_named("model", "has_a_storable_identity")(leaky)
    assert "made-up-key" not in str(caught.value)
