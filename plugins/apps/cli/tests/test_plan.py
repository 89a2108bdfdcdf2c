"""What `plan` says of a run, before and after `--try`."""

import json

import pytest

from support import ports
from support.cli import cli, quiz_config, teacher, write_csv
from support.server import Reply, Status


def billed(answer):
    """A server's replies, with a token for every four characters."""

    def reply(request):
        text = answer(request)
        return Reply(text, usage=(8 + len(request.text) // 4, 1 + len(text) // 4))

    return reply


def solver_says(text):
    return lambda request: teacher(request) if request.body["model"] == "writer" else text


def test_the_first_request_is_the_one_that_is_sent(server, tmp_path):
    config = quiz_config(tmp_path, server)
    (tmp_path / "prompt.md").write_text("Answer [bold]this[/bold] in {{language}}: {question}\n")
    plan = cli("plan", config, "--json").json
    released = "splits removed duplicates conflicts policies budgets least_calls smallest_gain"
    assert plan.keys() >= {*released.split(), "warnings"} and not server.requests
    assert plan["cost"].keys() >= {"most", "estimate", "text"}
    first, said = plan["first_request"], cli("plan", config, "--try", 1).out
    assert server.requests[0].messages == first["messages"]
    assert server.requests[0].body["model"] == first["model"]["model"]
    assert f"[user]\nAnswer [bold]this[/bold] in {{{{language}}}}: {first['input']}" in said
    assert any("Warning" in line and "language" in line for line in said.splitlines())
    assert "scored 0\nInput" in said and "Output    wrong" in said
    assert "12 test rows nearly like" in said and plan["near_duplicates"]["test"] == 12


def test_policies_and_long_texts_are_behind_a_flag(server, tmp_path):
    config = quiz_config(tmp_path, server, policies={"aggregator": "pipeline"})
    (tmp_path / "prompt.md").write_text(prompt := "word " * 900 + "end")
    rows = [(a + b, "right") for a in "abcdefgh" for b in "stuvwxyz"]
    write_csv(tmp_path / "quiz.csv", [("question", "answer"), *rows])
    short, whole = cli("plan", config).out, cli("plan", config, "--verbose").out
    assert "Staleness" in whole and prompt in whole
    assert "Staleness" not in short and "more characters" in short and "word end" in short
    assert "none across the splits" in short


@pytest.mark.parametrize(
    ("optimizer", "prompt"),
    [("pipeline", "Answer."), ("gepa", "Answer. " * 400)],
    ids=["a short prompt that grows", "a long prompt, and a high cap on replies"],
)
def test_the_range_holds_the_true_cost(optimizer, prompt, server, tmp_path):
    def answer(request):
        if request.body["model"] != "writer":
            return ports.answer(request.text)
        lesson = f"Mind topic-{request.number % 7}, {request.number}: {'and why ' * 25}"
        return ports.fenced(f"{prompt}\n{lesson}") if optimizer == "gepa" else lesson

    server.reply = billed(answer)
    config = quiz_config(
        tmp_path,
        server,
        policies={"aggregator": optimizer},
        reflector={"max_tokens": 8000},
        run={"max_calls": 110, "asynchronous": False, "max_concurrency": 1},
    )
    (tmp_path / "prompt.md").write_text(prompt)
    before = cli("plan", config, "--json").json["cost"]
    after = cli("plan", config, "--try", 5, "--json").json["cost"]
    true = cli("run", config, "--json").json["cost"]
    assert before["low"] <= true <= before["high"] and before["assumptions"]
    assert after["low"] <= true <= after["high"] <= 2 * after["low"]


def test_the_range_keeps_within_the_budgets_and_needs_prices(server, tmp_path):
    for limit in ({"max_cost": 0.0005}, {"max_tokens": 250}):
        plan = cli("plan", quiz_config(tmp_path, server, run=limit), "--json").json
        assert 0 < plan["cost"]["low"] < plan["cost"]["high"] <= plan["cost"]["most"] == 0.0005
        assert f"{next(iter(limit))} looks too small" in plan["warnings"][0]
    config = quiz_config(tmp_path, server)
    config.write_text(config.read_text().replace("input_price", "#").replace("output_price", "#"))
    cost = cli("plan", config, "--json").json["cost"]
    assert cost["low"] is None and cost["tokens"][0] > 0 and "input_price" in cost["text"]


def test_try_pays_for_training_rows_and_one_edit_and_stores_nothing(server, tmp_path):
    config = quiz_config(tmp_path, server, data={"test": "test.csv", "held_out": "held.csv"})
    for name in ("test", "held"):
        rows = [(f"secret {name} {n}", "right") for n in range(6)]
        write_csv(tmp_path / f"{name}.csv", [("question", "answer"), *rows])
    files = set(tmp_path.rglob("*"))
    tried = cli("plan", config, "--try", 5, "--json").json["tried"]
    assert [r.body["model"] for r in server.requests] == ["solver"] * 5 + ["writer"]
    assert {row["input"] for row in tried["rows"]} == {r.prompt for r in server.requests[:5]}
    assert (tried["calls"], tried["cost"]) == (6, pytest.approx(6 * 13e-6))
    assert not any("secret" in request.text for request in server.requests)
    assert set(tmp_path.rglob("*")) == files
    assert "Mind topic" in cli("plan", config, "--try", 5).out
    assert "more than the 60 training rows" in cli("plan", config, "--try", 61, status=2).err


def test_a_small_or_unpriced_trial_pays_for_its_rows_alone(server, tmp_path):
    config = quiz_config(tmp_path, server)
    server.reply = lambda request: Reply("wrong", usage=(3, 1))
    assert "4 calls, 16 tokens, cost $0.00002" in cli("plan", config, "--try", 4).out
    config.write_text(config.read_text().replace("input_price", "#").replace("output_price", "#"))
    cli("plan", config, "--try", 5)
    assert [request.body["model"] for request in server.requests] == ["solver"] * 9


def test_try_keeps_within_the_budget(server, tmp_path):
    server.reply = lambda request: Reply("wrong", usage=(100, 50))
    config = quiz_config(tmp_path, server, run={"max_tokens": 700})
    plan = cli("plan", config, "--try", 9, "--json").json
    assert 0 < len(server.requests) * 150 <= 700
    assert plan["tried"]["unmeasured"] == 9 - len(server.requests)


@pytest.mark.parametrize(
    ("expected", "output", "doubt"),
    [
        ("12 pens", "It comes to 12  PENS.", "stands inside 3 outputs"),
        ("12", "It comes to 12.5, or -12, or 312", "every score is 0"),
        ('["Washington", "D.C."]', "It is Washington", "stands inside 3 outputs"),
        ("3 + 4 = 7\n#### 7", "7", "stands inside 3 outputs"),
        ("right", "right", None),
    ],
)
def test_try_says_when_the_scorer_seems_at_fault(expected, output, doubt, server, tmp_path):
    server.reply, config = solver_says(output), quiz_config(tmp_path, server)
    rows = [(f"question {n}", expected) for n in range(20)]
    write_csv(tmp_path / "quiz.csv", [("question", "answer"), *rows])
    warnings = cli("plan", config, "--try", 3, "--json").json["warnings"]
    doubts = [warning for warning in warnings if "scorer may be at fault" in warning]
    assert [doubt in warning for warning in doubts] == ([True] if doubt else [])


def test_try_does_not_blame_the_scorer_for_replies_that_were_cut_off(server, tmp_path):
    server.reply = solver_says(Reply("The answer is", finish="length"))
    said = json.dumps(cli("plan", quiz_config(tmp_path, server), "--try", 2, "--json").json)
    assert "cut-off" in said and "scorer may be at fault" not in said


def test_try_shows_its_rows_and_fails_if_the_reflector_would_end_a_run(server, tmp_path):
    server.reply = lambda r: Status(401, "bad key") if r.body["model"] == "writer" else "wrong"
    failed = cli("plan", quiz_config(tmp_path, server), "--try", 5, "--json", status=1).json
    assert "reflector" in failed["error"] and len(failed["tried"]["rows"]) == 5
