"""A run goes on under what the user set, and is refused under anything else."""

import dataclasses
import inspect
import threading
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from attrs import fields

from agentdescent import (
    AggregatorConfig,
    AppendRules,
    ConfigError,
    ContractError,
    Policies,
    Task,
    evaluate,
    evolve,
    plan,
)
from agentdescent._engine.settings import Settings
from support import quiz
from support.quiz import options


def solve(setting, rendered, task, model="a", client=None, api_key=None):
    return quiz.solve(rendered, task)


class Client:
    pass


@dataclasses.dataclass(frozen=True)
class Config:
    model: str


@pytest.mark.parametrize(
    ("before", "after", "named"),
    [
        (
            partial(solve, 0, model="a"),
            partial(solve, 0, model="b"),
            "model changed from 'a' to 'b'",
        ),
        (partial(solve, 0), partial(solve, 0, model="b"), "solver's argument model"),
        (partial(solve, 0.2), partial(solve, 0.7), "argument setting"),
        (partial(solve, Config("a")), partial(solve, Config("b")), "setting.model"),
        (partial(solve, {"a"}), partial(solve, {"b"}), "argument setting"),
        (partial(solve, np.int64(1)), partial(solve, np.int64(2)), "argument setting"),
        (partial(solve, {"stop_token": "a"}), partial(solve, {"stop_token": "b"}), "stop_token"),
        (partial(solve, ["a"]), partial(solve, ["b"]), "argument setting"),
        (partial(solve, Path("a")), partial(solve, Path("b")), "argument setting"),
        (partial(solve, "x" * 99), partial(solve, "x" * 98 + "y"), "argument setting"),
        (partial(solve, 0, client=Client()), partial(solve, 0, client=object()), "argument client"),
        (partial(solve, partial(max, 1)), partial(solve, partial(max, 2)), "argument setting"),
    ],
)
def test_other_arguments_of_a_partial_are_refused_by_name(tmp_path, before, after, named):
    first = evolve(**options(run=before, run_dir=tmp_path, rounds=1))
    with pytest.raises(ConfigError, match=named):
        evolve(**options(run=after, run_dir=tmp_path, rounds=1))
    assert evolve(**options(run=before, run_dir=tmp_path, rounds=1)) == first


def test_another_client_or_key_changes_nothing_and_no_key_is_stored(tmp_path):
    def run(key):
        solver = partial(solve, f"Bearer sk-{'x' * 30}", client=Client(), api_key=key)
        return evolve(**options(run=solver, run_dir=tmp_path, rounds=1))

    assert run("sk-one") == run("sk-two")
    assert b"sk-" not in (tmp_path / "ledger.sqlite").read_bytes()


def test_a_cache_that_the_run_fills_changes_nothing(tmp_path):
    def cached(cache, rendered, task):
        return cache.setdefault(f"{rendered} {task.id}", quiz.solve(rendered, task))

    given = options(run=partial(cached, {}), run_dir=tmp_path)
    assert [len(evolve(**given, rounds=n).history) for n in (1, 2, 3)] == [1, 2, 3]


def test_a_default_that_is_spelt_out_changes_nothing(tmp_path):
    first = evolve(**options(run_dir=tmp_path))
    config = AggregatorConfig(batch_trigger=2, max_wait_rounds=1)
    spelt_out = {"n_workers": 4, "agg_config": config, "policies": Policies(acceptance="default")}
    assert evolve(**options(run_dir=tmp_path), **spelt_out) == first


@pytest.mark.parametrize(
    "setting",
    [
        {"n_workers": 2},
        {"agg_config": AggregatorConfig(batch_trigger=2, max_wait_rounds=1, base_delta=0.1)},
        {"policies": Policies(staleness="full")},
        {"strategy": AppendRules(max_chars=999)},
    ],
)
def test_a_setting_may_be_neither_dropped_nor_added(tmp_path, setting):
    for folder, first, second in (("a", setting, {}), ("b", {}, setting)):
        evolve(**options(run_dir=tmp_path / folder, rounds=0), **first)
        with pytest.raises(ConfigError, match="other settings"):
            evolve(**options(run_dir=tmp_path / folder, rounds=0), **second)


def test_a_plugins_new_option_changes_nothing_until_it_is_set(tmp_path, monkeypatch):
    class Rules(AppendRules):
        pass

    def upgraded(self, bullet="-"):
        AppendRules.__init__(self)
        self.bullet = bullet

    monkeypatch.setattr(Rules, "__init__", lambda self: AppendRules.__init__(self))
    first = evolve(**options(run_dir=tmp_path, strategy=Rules()))
    monkeypatch.setattr(Rules, "__init__", upgraded)
    assert evolve(**options(run_dir=tmp_path, strategy=Rules())) == first
    with pytest.raises(ConfigError, match="bullet"):
        evolve(**options(run_dir=tmp_path, strategy=Rules("*")))


class Image:
    """It prints its size alone, as an image library's class does."""

    def __init__(self, shade):
        self.pixels = bytes([shade] * 4)

    def __repr__(self):
        return "<Image 2x2>"


@dataclasses.dataclass
class Attachment:
    image: Image


class Tensor:
    def __init__(self, shade):
        self._shade = shade

    def __array__(self, dtype=None, copy=None):
        return np.full(4, self._shade)

    def __repr__(self):
        return "tensor(...)"


@pytest.mark.parametrize("make", [Image, Tensor, lambda shade: Attachment(Image(shade))])
@pytest.mark.parametrize("as_prompt", [False, True])
def test_tasks_whose_images_print_alike_are_distinct(tmp_path, make, as_prompt):
    def tasks(*shades):
        if as_prompt:
            return [Task(str(n), make(shade)) for n, shade in enumerate(shades)]
        return [Task(str(n), "What is it?", {"image": make(s)}) for n, s in enumerate(shades)]

    def given(last=5):
        splits = {"tasks": tasks(0, 1, 2, 9), "held_out": tasks(3, 4, last, 9)}
        return options(**splits, run=lambda *_: "x", propose=lambda *_: None, run_dir=tmp_path)

    assert plan(**given()).removed == {"train": 1, "held_out": 0}
    assert evolve(**given(), rounds=1).usage["solver"].calls == 4 + 3
    assert evolve(**given(), rounds=2).usage["solver"].calls == 4 + 3
    with pytest.raises(ConfigError, match=r"data\.held_out"):
        evolve(**given(last=6))


def test_a_task_may_carry_a_resource_whose_state_changes(tmp_path):
    client = Client()
    client.lock, client.requests = threading.Lock(), 0
    tasks = [Task(t.id, t.prompt, {"client": client}, t.expected) for t in quiz.questions(8)]
    first = evolve(**options(tasks=tasks, run_dir=tmp_path))
    client.requests += 1
    assert evolve(**options(tasks=tasks, run_dir=tmp_path)) == first


def test_a_tools_counter_changes_no_task_and_yet_tells_two_apart(tmp_path):
    def tasks(*numbers):
        tools = [Client() for _ in numbers]
        for tool, number in zip(tools, numbers, strict=True):
            tool.made, tool.peers = number, tools
        return [Task(str(n), "Use the tool.", {"tool": tool}) for n, tool in enumerate(tools)]

    def run(rendered, task):
        seen.update(tool.made for tool in task.meta.values())
        return "wrong"

    seen, given = set(), options(run=run, propose=lambda *_: None, rounds=3, run_dir=tmp_path)
    evolve(**given | {"tasks": tasks(*range(12)), "held_out": tasks(*range(12, 24))})
    assert seen == set(range(24))
    later = {"tasks": tasks(*range(50, 62)), "held_out": quiz.questions(4, "held-out")}
    given["run_dir"] = tmp_path / "other"
    first = evolve(**given | later)
    assert evolve(**given | later | {"tasks": tasks(*range(70, 82))}) == first


def test_an_output_that_contains_itself_names_its_task():
    def run(rendered, task):
        output = []
        output.append(output if task.id == "held-out-3" else 1)
        return output

    with pytest.raises(ContractError, match="'held-out-3' contains itself"):
        evolve(**options(run=run))


def test_a_task_that_contains_itself_is_refused():
    meta = {}
    meta["self"] = meta
    with pytest.raises(ConfigError, match="'loop' contains itself"):
        evolve(**options(test=[Task("loop", "text", meta)]))


@pytest.mark.parametrize("function", [evolve, plan, evaluate])
def test_each_keyword_is_listed_with_the_default_that_applies(function):
    listed = {name: p.default for name, p in inspect.signature(function).parameters.items()}
    defaults = {field.name: field.default for field in fields(Settings)}
    del listed["tasks"], listed["reward"]
    assert listed == defaults or (function is evaluate and listed.items() < defaults.items())
