"""The scorer of tool calls, and the judge on a task with a history."""

import json

import pytest

from agentdescent import ConfigError, Task, resolve
from support import chats


def call(name, **arguments):
    return {"name": name, "arguments": arguments}


def score(expected, output, **options):
    scorer = resolve("scorer", {"name": "tool-calls", **options})
    return scorer(Task("t", "Go.", expected=expected), output)


OSLO, TIME = call("weather", city="Oslo"), call("time")
SHAPES = [
    OSLO,
    [{"name": "weather", "args": {"city": "Oslo"}}],
    {"text": "I will look.", "tool_calls": [OSLO]},
    chats.OPENAI_CALL,
    chats.OPENAI[1],
    {"role": "assistant", "function_call": chats.OPENAI_CALL["function"]},
    [{"type": "function_call", "call_id": "c1", **chats.OPENAI_CALL["function"]}],
    [chats.text("I will look."), chats.ANTHROPIC_CALL],
    chats.ANTHROPIC[1],
]


@pytest.mark.parametrize("shape", SHAPES + [json.dumps(shape) for shape in SHAPES])
def test_each_usual_shape_is_read_on_either_side(shape):
    assert score(shape, [OSLO]).value == score([OSLO], shape).value == 1
    assert score(shape, call("weather", city="Rome")).value == 0.5


@pytest.mark.parametrize(
    ("expected", "output", "options", "value", "said"),
    [
        ([OSLO, TIME], [TIME, OSLO], {}, 1, ""),
        ([OSLO, TIME], [TIME, OSLO], {"ordered": True}, 0.75, "in the order weather, time"),
        ([TIME, OSLO, TIME], [OSLO, TIME], {"ordered": True}, 2 / 3, "time({}) is missing"),
        ([OSLO], [OSLO, OSLO], {}, 0.5, "was not expected"),
        ([OSLO], [TIME], {}, 0, 'weather({"city": "Oslo"}) is missing. The call time({}) was not'),
        (call("f", a=1, b=2), call("f", a=1.0, b="2"), {}, 0.75, "b should be 2, not '2'"),
        (call("f", a=1), call("f", a=True), {}, 0.5, "a should be 1, not true"),
        (call("f", a=1, b=2), call("f", a=1), {}, 0.75, "b is missing; it should be 2"),
        (call("f", a=1), call("f", a=1, b=2), {}, 0.75, "b = 2 should be left out"),
        (call("f", a=1), call("f", a=1, b=2), {"extra_arguments": True}, 1, ""),
        (OSLO, call("weather", city="oslo"), {}, 1, ""),
        (OSLO, call("weather", city="oslo"), {"case_sensitive": True}, 0.5, "not 'oslo'"),
        (OSLO, f"```json\n{json.dumps(OSLO)}\n```", {}, 1, ""),
        (OSLO, "It rains.", {}, 0, "No tool was called; the answer was 'It rains.'"),
        ([], "It rains.", {}, 1, ""),
        ("No call", '{"name": "Ann", "age": 3}', {}, 1, ""),
        ("[]", [TIME], {}, 0, "no call was expected"),
        (
            [call("f", a=1), call("f", a=1, b=2)],
            [call("f", a=1, b=2), call("f", a=1, c=3)],
            {"extra_arguments": True},
            1,
            "",
        ),
        (
            [call("f", a=1, b=1), call("f", a=2, b=2)],
            [call("f", a=2, b=0), call("f", a=1, b=0)],
            {},
            0.75,
            "b should be 1, not 0",
        ),
    ],
)
def test_credit_and_feedback(expected, output, options, value, said):
    scored = score(expected, output, **options)
    assert scored.value == pytest.approx(value)
    assert said in scored.feedback and bool(said) == bool(scored.feedback)


@pytest.mark.parametrize(
    ("expected", "said"),
    [
        (None, "has none"),
        ("weather(city='Oslo')", "tool calls as JSON"),
        ('[{"name": "weather"', "tool calls as JSON"),
        ({"name": "weather", "argumnts": {}}, "has 'argumnts'"),
        ({"name": "weather", "arguments": "{city"}, "as a JSON object"),
        (call("wether"), "did you mean 'weather'"),
    ],
)
def test_a_bad_expected_value_is_refused_up_front(expected, said):
    task = Task("row-3", "Go.", expected=expected, tools=[chats.OPENAI_TOOL])
    with pytest.raises(ConfigError, match=f"row-3.*{said}|{said}.*row-3"):
        resolve("scorer", "tool-calls").check(task)


def test_the_judge_sees_the_history_and_no_image():
    prompts = []
    judge = resolve("scorer", "judge", model=lambda text: prompts.append(text) or '{"score": 5}')
    judge(Task("t", "And now?", expected="Wet.", history=chats.OPENAI), "Dry.")
    judge(Task("t", "And now?", expected="Wet."), "Dry.")
    assert '"tool weather: rain"' in prompts[0] and chats.BASE64 not in prompts[0]
    assert '{\n "task": "And now?",' in prompts[1]
