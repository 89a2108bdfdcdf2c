import pytest

from agentdescent import ConfigError, Task, UnusableReply, resolve


def scored(scorer, expected, output, model=None):
    return resolve("scorer", scorer, model=model)(
        Task("t", "a question", expected=expected), output
    )


@pytest.mark.parametrize(
    ("scorer", "expected", "output", "value", "feedback"),
    [
        ("exact", "Card Lost", " card  lost\n", 1, ""),
        ("exact", "007", "7", 0, "Expected '007'"),
        ("exact", "timer", "It is timer.", 0, "must stand alone"),
        ({"name": "exact", "case_sensitive": True}, "A", "a", 0, "letter case"),
        ("contains", "4", "It is 4.", 1, ""),
        ("contains", "4", "It is 42, or 4.5, or -4", 0, "must contain '4'"),
        ("numeric", "1234.5", "About 3, so $1,234.50", 1, ""),
        ("numeric", "-2", "2", 0, "Expected -2"),
        ("numeric", "6", "6 apples from 2 trees", 0, "comes earlier"),
        ({"name": "numeric", "tolerance": 0.1}, "0.3", "0.4", 1, ""),
        ({"name": "regex", "pattern": r"answer: (\w+)"}, "b", "Answer: a\nAnswer: B", 1, ""),
        ({"name": "regex", "pattern": r"^\d+$"}, None, "many", 0, "pattern"),
        (
            "json-fields",
            '{"a": 1, "b": {"c": "X"}}',
            'So: {"a": 2, "b": {"c": "x"}}',
            0.5,
            "a should",
        ),
        ("json-fields", '{"a": true}', '{"a": 1}', 0, "should be true"),
        ("json-fields", '{"a": 1}', "no", 0, "must be a JSON object"),
        ("token-f1", "the red fox", "A red fox!", 2 / 3, "Missing words: the. Extra words: a."),
    ],
)
def test_a_score_comes_with_feedback(scorer, expected, output, value, feedback):
    score = scored(scorer, expected, output)
    assert score.value == pytest.approx(value)
    assert feedback in score.feedback and bool(feedback) == bool(score.feedback)


def test_a_judge_gives_its_mark_and_its_reason():
    score = scored("judge", "4", "four", lambda prompt: '{"reason": "In words.", "score": 8}')
    assert (score.value, score.feedback) == (0.8, "In words.")
    with pytest.raises(UnusableReply, match="unreadable"):
        scored("judge", "4", "four", lambda prompt: "Fine, I think.")


@pytest.mark.parametrize(
    ("scorer", "expected"), [("exact", None), ("numeric", "many"), ("json-fields", "[1]")]
)
def test_a_task_that_cannot_be_scored_is_named_beforehand(scorer, expected):
    with pytest.raises(ConfigError, match="row-9"):
        resolve("scorer", scorer).check(Task("row-9", "", expected=expected))


def test_a_function_is_found_by_name():
    assert resolve("scorer", {"name": "function", "function": "operator:eq"})(1, 1)
    with pytest.raises(ConfigError, match="did you mean 'contains'"):
        resolve("scorer", {"name": "function", "function": "operator:contain"})
