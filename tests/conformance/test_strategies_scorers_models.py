"""Every installed strategy, scorer and model passes every check of its seat."""

import json
import sys

import pytest

from agentdescent import Task, list_plugins, resolve
from agentdescent.testing import checks_for
from support.ports import needs_sandbox
from support.server import ModelServer

PROGRAMS = ("adas-design", "dgm-agent", "godel-agent")
# Options for the plugins that need some, and samples for those that the defaults do not suit.
OPTIONS = {
    "keyed-rules": {"categories": ["tone", "facts"]},
    "single-slot": {"max_chars": 200},
    "parts": {"texts": {"plan": "# Guide\n\nBe brief.\n", "tool": "Search."}},
    "regex": {"pattern": r"\w+"},
    "function": {"function": "support.quiz:reward"},
    "command": {
        "command": [
            *(sys.executable, "-IS", "-c"),
            "import json; r = json.loads(input()); print(int(r['output'] == r['expected']))",
        ]
    },
}
SAMPLES = {
    "keyed-rules": {"proposals": ["tone: Be brief.", "facts: know login"]},
    "examples": {"proposals": ['{"input": "I cannot sign in", "output": "login"}']},
    "document": {
        "initial_state": "# Guide\n\nBe brief.\n",
        "proposals": ['<insert after="2">Be kind.</insert>\n<delete block="1"/>'],
    },
    "parts": {"proposals": ['<insert after="plan.2">Be kind.</insert>']},
    "files": {"proposals": ['<file path="agent.py">\nANSWER = 42\n</file>']},
    "folder": {
        "initial_state": {"notes.md": "# Notes\n", "agent.py": "ANSWER = 41\n"},
        "proposals": ['<insert after="1">Be kind.</insert>', '<delete path="agent.py"/>'],
    },
    "description": {
        "initial_state": {"SKILL.md": "---\nname: pdf\ndescription: Fills in forms.\n---\n"},
        "proposals": ['<insert after="1">Use it for any PDF.</insert>'],
    },
    "trigger": {
        "tasks": [Task("form", "Fill in this form", expected=True)],
        "outputs": ["triggered"],
    },
    "skill-document": {"proposals": ['[{"op": "append", "content": "Be brief."}]']},
    "skill-library": {"proposals": ["brevity\nAnswer in one word."]},
    "numeric": {"tasks": [Task("sum", "2 + 2?", expected=4)], "outputs": ["It is 4."]},
    "math": {"tasks": [Task("half", "Halve 1.", expected=r"\frac{1}{2}")]},
    "list-f1": {"tasks": [Task("cities", "From Oslo to Rome", expected='["Oslo", "Rome"]')]},
    "tool-calls": {
        "tasks": [Task("time", "What time is it?", expected='[{"name": "clock", "arguments": {}}]')]
    },
    "json-fields": {
        "tasks": [Task("city", "Where is the Louvre?", expected={"city": "Paris"})],
        "outputs": ['{"city": "Paris"}'],
    },
}


def pairs(seat):
    return pytest.mark.parametrize(
        ("plugin", "name"),
        [
            pytest.param(
                plugin,
                check.name,
                id=f"{plugin.name}-{check.name}",
                marks=[needs_sandbox] if plugin.name in PROGRAMS else [],
            )
            for plugin in list_plugins(seat)
            for check in checks_for(seat)
        ],
    )


def run_check(plugin, name, options=(), **samples):
    table = {"name": f"{plugin.distribution}:{plugin.name}", **OPTIONS.get(plugin.name, {})}
    checks = checks_for(plugin.seat, **SAMPLES.get(plugin.name, {}), **samples)
    next(check for check in checks if check.name == name)(table | dict(options))


def reply(request):
    """Grade a judge's case, and answer anything else with one word."""
    if "Grade an answer" not in request.prompt:
        return "billing"
    return json.dumps({"score": 10 * ('"answer": "billing"' in request.prompt)})


@pytest.fixture(scope="module")
def endpoint():
    with ModelServer(reply) as server:
        yield {"model": "m", "base_url": server.url, "input_price": 1.0, "output_price": 4.0}


@pytest.fixture(scope="module")
def judge(endpoint):
    return resolve("model", {"name": "openai", **endpoint})


@pairs("strategy")
def test_strategy(plugin, name):
    if plugin.name in PROGRAMS:
        run_check(plugin, name, proposals=[f"{plugin.load().source}\nVERSION = 2\n"])
    else:
        run_check(plugin, name)


@pairs("scorer")
def test_scorer(plugin, name, judge):
    if plugin.name == "math":
        pytest.importorskip("math_verify", reason="the `math` extra is not installed")
    run_check(plugin, name, model=judge)


@pairs("model")
def test_model(plugin, name, endpoint):
    own_options = {"router": {}, "command": {"command": ["cat"]}}
    run_check(plugin, name, own_options.get(plugin.name, endpoint))


@pytest.mark.parametrize("seat", ["strategy", "scorer", "model"])
def test_each_seat_has_something_to_check(seat):
    assert list_plugins(seat)
