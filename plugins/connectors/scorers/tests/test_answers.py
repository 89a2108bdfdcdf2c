"""Right answers, in the forms that real files and real models give them, score 1."""

import json
import sys

import pytest

from agentdescent import ConfigError, Task, plan, resolve

CAPITALS = ["Washington", "D.C."]
LISTS = [CAPITALS, tuple(CAPITALS), json.dumps(CAPITALS), str(CAPITALS), "['Washington' 'D.C.']"]
GSM = "She has 3 + 4 = <<3+4=7>>7 pens.\n#### 7"


def scored(scorer, expected, output, model=None):
    task = Task("t", "a question", expected=expected)
    return resolve("scorer", scorer, model=model)(task, output)


@pytest.mark.parametrize("expected", LISTS)
@pytest.mark.parametrize("name", ["exact", "contains", "token-f1", "regex"])
def test_any_of_a_list_is_right_and_so_is_the_whole(name, expected):
    options = {"name": name} | ({"pattern": ".+"} if name == "regex" else {})
    whole = '["Washington","D.C."]'
    for output in ("washington", "D.C.", whole):
        assert scored(options, expected, output).value == 1
    wrong = scored(options, expected, "Boston")
    assert wrong.value == 0 and "right: 'Washington', 'D.C.'" in wrong.feedback
    assert scored(options | {"whole_list": True}, expected, whole).value == 1
    assert scored(options | {"whole_list": True}, expected, "Washington").value < 1


@pytest.mark.parametrize(
    ("scorer", "expected", "output", "value"),
    [
        ("exact", '["", "a"]', "", 0),
        ("exact", "[1.10, true]", "1.10", 1),
        ("exact", "[citation needed]", "citation needed", 0),
        ("exact", '[{"a": 1}]', '[{"a": 1}]', 1),
        ({"name": "exact", "case_sensitive": True}, '["a", "B"]', '["a", "b"]', 0),
        ({"name": "exact", "whole_list": True}, '["a", "b"]', '["b", "a"]', 0),
        ("token-f1", "[]", "[]", 1),
        ("token-f1", "[]", "Paris", 0),
        ("token-f1", '["red fox", "a dog"]', "red", 2 / 3),
        ("numeric", "[2, -2]", "x = -2", 1),
        ("numeric", "[2, -2]", "x = 3", 0),
        ("numeric", "[2, -2]", "[9, -2]", 0),
        ("numeric", "[2, -2]", r"\boxed{-2, 2}", 1),
        ("exact", '["a", null]', "a", 1),
        ("exact", '["a", null]', "", 0),
        ({"name": "numeric", "whole_list": True}, "[2, -2]", "2.0 and -2", 1),
        ({"name": "numeric", "whole_list": True}, "[2, -2]", "-2", 0),
        ("list-f1", '["Oslo", "Rome"]', 'Found:\n```json\n["rome", "Oslo"]\n```', 1),
        ("list-f1", '["Oslo", "Rome"]', '["Oslo", "Bern"]', 0.5),
        ("list-f1", "[]", "[]", 1),
        ("list-f1", "[]", "Oslo", 0),
    ],
)
def test_lists(scorer, expected, output, value):
    assert scored(scorer, expected, output).value == pytest.approx(value)


def test_the_option_is_in_a_scorers_identity_only_when_it_is_set():
    assert resolve("scorer", "exact").identity == {"name": "exact", "case_sensitive": False}
    assert resolve("scorer", {"name": "exact", "whole_list": True}).identity["whole_list"]


RIGHT = [
    (GSM, "7"),
    (GSM, "#### Step 1\nAdd 3 and 4.\n#### 2. Result\nShe has 7"),
    (GSM, "#### 7\nI added 3 and 4."),
    ("1 + 2 = 3 #### 1,200", "$1200.00"),
    ("#### -3\nThe answer is: -3", "−3"),
    ("2 + 5 = 7. The answer is 7.", "7"),
    (r"Halve 1 to get $\boxed{\frac{1}{2}}$.", "0.5"),
    ("7250", r"\boxed{7{,}250}"),
    ("1234567.5", r"$1{,}234{,}567.5$"),
    ("7250", r"\boxed{\$7,\!250}"),
    ("7250", r"7\,250"),
    ("7250", "7\u202f250"),
    ("3.5", r"3{,}5"),
    ("1.250E+01", "\uff11\uff12\uff0e\uff15"),
    ("0.4", r"\frac{2}{5}"),
    ("0.4", r"\boxed{\dfrac25}"),
    ("-0.4", r"-\frac{2}{5}"),
    ("-0.4", r"\tfrac{2}{-5}"),
    ("0.4", r"-\frac{-2}{5}"),
    ("0.5", r"\frac{1{,}000}{2{,}000}"),
    ("1.5", r"1\frac{1}{2}"),
    ("1.5", "1 1/2 cups"),
    ("2.75", "2¾"),
    ("0.4", r"\boxed{40\%}"),
    ("40", "40%"),
    ("40%", "0.4"),
    ("1500", r"1.5 \times 10^{3}"),
    ("1024", r"\boxed{2^{10}}"),
    ("90", r"\boxed{90^\circ}"),
    ("12", r"\boxed{12 \text{ cm}^2}"),
    ("12", "12 m^2"),
    ("0.4", "2 / 5"),
    ("0.4", r"{2 \over 5}"),
    ("-5", "It is \u20135"),
    ("5", "pages 3\u20135"),
    ("0.4", r"\boxed{0.4 \text{ or } 40\%}"),
    ("0.33", r"\boxed{\frac{1}{3} \approx 0.33}"),
    ("7", "#### 7 pens (3 + 4)"),
    ("7", "#### Pens in 2 boxes: 7"),
    ("7", r"\boxed{\textbf{7}}, checked in 2 ways"),
    ("7", r"\boxed{5} is wrong, so \boxed{x^2 = 7}"),
]
WRONG = [
    (GSM, "4"),
    ("250", r"\boxed{7{,}250}"),
    ("5", r"\frac{2}{5}"),
    ("7", r"\boxed{2\sqrt{7}}"),
    ("2", r"\boxed{\frac{\pi}{2}}"),
    ("7", r"\boxed{6}, and not 7"),
    ("40%", "0.4%"),
    ("1", r"\frac{1}{0}"),
    ("1", "0^{-1}"),
    ("4", r"\boxed{3 \text{ or } 4}"),
    ("4", r"\boxed{(3, 4)}"),
    ("4", r"\boxed{3 + 4}"),
]


@pytest.mark.parametrize(("expected", "output"), RIGHT + WRONG)
def test_numbers_are_read_as_they_are_written(expected, output):
    assert scored("numeric", expected, output).value == ((expected, output) in RIGHT)


@pytest.mark.parametrize("expected", ["($1,234)", "12,50", "1.234,5", "1\u00a0234,5"])
def test_an_answer_that_could_be_two_numbers_is_refused(expected):
    with pytest.raises(ConfigError, match="'numeric' needs"):
        scored("numeric", expected, "1234")


def test_curly_quotes_and_full_width_letters_make_no_difference():
    assert scored("exact", "it\u2019s \uff21\uff11", "It's a1").value == 1


def test_an_expression_is_refused_by_numeric_which_names_the_scorer_for_it():
    with pytest.raises(ConfigError, match="the scorer 'math'"):
        scored("numeric", r"So it is $\boxed{2\pi}$.", "2")


def test_math_compares_expressions():
    pytest.importorskip("math_verify", reason="the `math` extra is not installed")
    for expected, output, value in [
        (r"Thus $\boxed{2\sqrt{2}}$.", r"I get \boxed{\sqrt{8}}", 1),
        ("x^2 + 1", "It comes to $1+x^2$", 1),
        (r"\frac{\pi}{2}", r"\pi/2", 1),
        ("7250", r"\boxed{7{,}250}", 1),
        ("[0, 1)", r"\boxed{[0,1]}", 0),
        (r"2\sqrt{7}", "7", 0),
    ]:
        assert scored("math", expected, output).value == value, (expected, output)


def test_math_names_its_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "math_verify", None)
    with pytest.raises(ConfigError, match=r"\.\[math\]"):
        resolve("scorer", "math")


@pytest.mark.parametrize(
    ("cell", "passing", "failing"),
    [
        ("icontains: hello", "Oh, HELLO there", "Goodbye"),
        ("contains:Hello", "Hello there", "hello there"),
        ("not-icontains: sorry", "Here it is", "Sorry, no"),
        ('contains-any: red, "a, b"', "a, b", "a"),
        ("icontains-all: red,blue", "Blue and red", "Blue"),
        ("starts-with: Dear", "Dear Sam", "Oh Dear"),
        (r"regex: ^\d{3}$", "123", "1234"),
        ("is-json", '{"a": 1}', 'So {"a": 1}'),
        ("contains-json", 'So {"a": 1}', "So a"),
        ("equals: 4", "4", "equals: 4"),
        ("python", "python", "Python"),
    ],
)
def test_a_cell_may_name_its_check(cell, passing, failing):
    assert scored("checks", cell, passing).value == 1
    assert scored("checks", cell, failing).value == 0


@pytest.mark.parametrize(
    ("cell", "said"),
    [
        ("javascript: output.length < 9", "'javascript:'"),
        ("similar(0.8): hello", "'similar:'"),
        ("llm-rubric: is kind", "'judge'"),
        ('is-json: {"type": "object"}', "without a schema"),
        ("regex: (", "regular expression"),
    ],
)
def test_a_check_that_cannot_be_run_is_refused(cell, said):
    with pytest.raises(ConfigError, match=said):
        resolve("scorer", "checks").check(Task("t", "", expected=cell))


@pytest.mark.parametrize("name", ["exact", "contains", "token-f1"])
def test_other_scorers_warn_of_each_prefix_once(name):
    cells = ["icontains: hello", "llm-rubric: is kind", "Note: plain", "cost"] * 3
    tasks = [Task(str(n), f"question {n}", expected=cell) for n, cell in enumerate(cells)]
    planned = plan(tasks, resolve("scorer", name), run=max, propose=max)
    ours = sorted(warning for warning in planned.warnings if "literally" in warning)
    assert len(ours) == 2 and "'icontains:'" in "".join(ours) and "'llm-rubric:'" in "".join(ours)


@pytest.mark.parametrize(
    ("expected", "said"),
    [("llm-rubric: is kind", '"rubric": "is kind"'), (json.dumps(CAPITALS), "any one of them")],
)
def test_a_judge_is_told_what_kind_of_reference_it_has(expected, said):
    prompts = []
    scored("judge", expected, "D.C.", lambda prompt: prompts.append(prompt) or '{"score": 9}')
    assert said in prompts[0]


def test_a_judge_runs_a_plain_check_with_no_call_and_warns_of_any_other():
    judge = resolve("scorer", "judge", model=lambda prompt: pytest.fail("the model was asked"))
    cells = ["icontains: hello", "llm-rubric: is kind", "similar: hello", "plain"]
    tasks = [Task(str(n), f"question {n}", expected=cell) for n, cell in enumerate(cells)]
    assert [judge(tasks[0], output).value for output in ("HELLO there", "Bye")] == [1, 0]
    (warning,) = [w for w in plan(tasks, judge, run=max, propose=max).warnings if "begins" in w]
    assert "'similar:'" in warning
