"""`init` on files in the shapes of well-known data sets. The rows are made up."""

import json
import random
import tomllib

import pytest
from click.testing import CliRunner

from agentdescent_cli import main
from agentdescent_cli._commands import init
from support.cli import cli, write_csv
from support.server import ModelServer, Reply, Status

ANIMALS = "ant bee cat dog elk fox gnu hen ibis jay kiwi lark mole newt owl pig"
WEATHER = {"name": "weather", "parameters": {"type": "object"}}


def words(n, count):
    return random.Random(n).sample(ANIMALS.split(), count)


def text(n, count=8):
    return " ".join(words(n, count))


def ask(n):
    return f"What about {text(n, 4)}?"


def name(n):
    return f"{text(n + 99, 1)}{'s' * (n % 4)} {text(n + 500, 1)}ton".title()


def reply(n):
    return f"Thank you for writing to us. We will look at {text(n + 99, 9)} today."


def passage(n):
    return f"It is told that {text(n, 12)} met {name(n)} long before {text(n + 7, 12)}."


def mood(n):
    return ["glad", "sad", "calm"][n % 3]


def turns(n, last=None):
    return [{"role": "user", "content": ask(n)}, *([{"role": "assistant", **last}] if last else [])]


def call(n):
    return {"name": "weather", "arguments": {"city": name(n)}}


# A row, and then the input, the answer and the scorer that suit it.
SHAPES = {
    "sst2": (lambda n: {"idx": n, "sentence": text(n), "label": n % 2}, "sentence label exact"),
    "label names": (
        lambda n: {"text": text(n), "label": n % 3, "label_text": mood(n)},
        "text label_text exact",
    ),
    "predictions": (
        lambda n: {"Mail": text(n), "predicted_label": mood(n + 1), "trueLabel": mood(n)},
        "Mail trueLabel exact",
    ),
    "unnamed": (lambda n: {"Stimmung": mood(n), "Satz": text(n)}, "Satz Stimmung exact"),
    "mnli": (
        lambda n: {"premise": text(n), "hypothesis": ask(n), "genre": "a", "label": mood(n)},
        "premise,hypothesis label exact",
    ),
    "mmlu": (
        lambda n: {"question": ask(n), "subject": mood(n), "choices": words(n, 4), "answer": n % 4},
        "question,choices answer exact",
    ),
    "lettered": (
        lambda n: {
            "question": ask(n),
            **dict(zip("ABC", words(n, 3), strict=True)),
            "answerKey": "ABC"[n % 3],
        },
        "question,A,B,C answerKey exact",
    ),
    "boolq": (
        lambda n: {"question": ask(n), "answer": n % 2 == 0, "passage": passage(n)},
        "question,passage answer exact",
    ),
    "many labels": (
        lambda n: {"text": text(n), "labels": [mood(n), "loud"][: 1 + n % 2]},
        "text labels list-f1",
    ),
    "gsm8k": (
        lambda n: {
            "question": f"Add {n} to 4.",
            "answer": f"It is {n} + 4 = {n + 4}.\n#### {n + 4}",
        },
        "question answer numeric",
    ),
    "small sums": (lambda n: {"q": f"What is {n} mod 3?", "a": n % 3}, "q a numeric"),
    "prices": (lambda n: {"problem": ask(n), "result": f"${n},250.50"}, "problem result numeric"),
    "boxed numbers": (
        lambda n: {
            "problem": ask(n),
            "level": mood(n),
            "solution": rf"So $\boxed{{\frac{n % 9}8}}$.",
        },
        "problem solution numeric",
    ),
    "math500": (
        lambda n: {
            "problem": ask(n),
            "solution": reply(n),
            "answer": rf"{n}\sqrt{{2}}" if n % 4 else n,
        },
        "problem answer math",
    ),
    "aime": (lambda n: {"Problem": ask(n), "Answer": f"{n * 37:03d}"}, "Problem Answer numeric"),
    "mail": (
        lambda n: {"subject": ask(n), "description": text(n), "team": mood(n)},
        "subject,description team exact",
    ),
    "zip codes": (lambda n: {"text": text(n), "zip": f"0{n + 1000}"}, "text zip exact"),
    "squad": (
        lambda n: {
            "id": n,
            "context": passage(n),
            "question": ask(n),
            "answers": {"text": [name(n), f"met {name(n)}"] * (n > 0), "answer_start": [9, 5]},
        },
        "context,question answers.text token-f1",
    ),
    "aliases": (lambda n: {"q": ask(n), "a": [name(n), name(n + 50)]}, "q a exact"),
    "triviaqa": (
        lambda n: {"question": ask(n), "answer": {"aliases": [name(n)], "normalized_aliases": []}},
        "question answer.aliases exact",
    ),
    "word sorting": (
        lambda n: {"input": f"Sort: {text(n)}", "target": " ".join(sorted(words(n, 8)))},
        "input target exact",
    ),
    "list sorting": (
        lambda n: {"input": f"Sort: {text(n)}", "answer": sorted(words(n, 8))},
        "input answer exact",
    ),
    "fields": (
        lambda n: {"document": passage(n), "fields": {"name": name(n), "at": {"day": n}}},
        "document fields json-fields",
    ),
    "a vector": (lambda n: {"q": ask(n), "answer": [n, n + 2]}, "q answer exact"),
    "entities": (lambda n: {"text": text(n), "entities": words(n, n % 3)}, "text entities list-f1"),
    "alpaca": (
        lambda n: {
            "instruction": ask(n),
            "input": text(n) * (n % 2),
            "output": reply(n),
            "text": f"Task: {ask(n)} Reply: {reply(n)}",
        },
        "instruction,input output judge",
    ),
    "sql": (
        lambda n: {"question": ask(n), "answer": f"SELECT a FROM t WHERE b > {n}"},
        "question answer judge",
    ),
    "wrapped": (
        lambda n: {"inputs": {"question": ask(n)}, "outputs": {"city": name(n)}},
        "inputs.question outputs.city exact",
    ),
    "chat log": (lambda n: {"messages": turns(n, {"content": reply(n)})}, "messages - judge"),
    "chat labels": (lambda n: {"messages": turns(n, {"content": mood(n)})}, "messages - exact"),
    "openai evals": (lambda n: {"input": turns(n), "ideal": name(n)}, "input ideal exact"),
    "chat calls": (
        lambda n: {"messages": turns(n, {"tool_calls": [call(n)]}), "tools": [WEATHER]},
        "messages - tool-calls",
    ),
    "calls": (
        lambda n: {"query": ask(n), "answers": [call(n)], "tools": [WEATHER]},
        "query answers tool-calls",
    ),
    "promptfoo": (
        lambda n: {"body": ask(n), "__expected": f"icontains: {name(n)}"},
        "body __expected checks",
    ),
    "own rubrics": (
        lambda n: {"prompt": ask(n), "rubric": f"Names {name(n)}"},
        "prompt rubric judge",
    ),
    "one rubric": (
        lambda n: {"prompt": ask(n), "answer": "", "criteria": "Is kind."},
        "prompt - judge",
    ),
}


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("OPENAI_API_KEY", "sk-test")


def written(row, folder, rows=24):
    path = folder / "rows.jsonl"
    path.write_text("".join(json.dumps(row(n)) + "\n" for n in range(rows)), encoding="utf-8")
    return path


def config(folder, server=None):
    path = folder / "agentdescent.toml"
    if server:
        path.write_text(path.read_text().replace("https://api.openai.com/v1", server.url))
    return tomllib.loads(path.read_text())


@pytest.mark.parametrize("shape", SHAPES)
def test_it_picks_the_columns_and_the_scorer(shape, tmp_path):
    row, wanted = SHAPES[shape]
    found = cli("init", written(row, tmp_path), "--json").json
    assert f"{','.join(found['input'])} {found['expected'] or '-'} {found['scorer']}" == wanted
    tables = config(tmp_path)
    assert "strategy" not in tables["artifact"] and tables["model"]["api_key_env"]
    assert tables["score"].get("whole_list", False) == (shape in ("list sorting", "a vector"))
    if shape in ("squad", "list sorting", "chat log", "chat calls", "promptfoo", "one rubric"):
        assert cli("plan", "agentdescent.toml", "--json").json["splits"]["test"] == 5


UNCLEAR = {
    "dolly": (
        lambda n: {"instruction": ask(n), "response": reply(n), "category": mood(n)},
        ("--expected", "category", "exact"),
    ),
    "two languages": (lambda n: {"en": text(n), "fr": ask(n)}, ("--input", "fr", "token-f1")),
    "lists": (
        lambda n: {"input": ask(n), "output": [name(n), name(n + 50)]},
        ("--scorer", "list-f1", "list-f1"),
    ),
    "two rubrics": (
        lambda n: {"prompt": ask(n), "rubric": name(n), "checklist": name(n + 1)},
        ("--expected", "checklist", "judge"),
    ),
    "no answers": (lambda n: {"id": n, "prompt": ask(n)}, ("--criteria", "Is kind.", "judge")),
    "an empty object": (
        lambda n: {"text": text(n), "expected": {"a": n} if n else {}},
        ("--scorer", "judge", "judge"),
    ),
}


@pytest.mark.parametrize("shape", UNCLEAR)
def test_where_it_cannot_tell_it_names_the_flag_or_asks(shape, tmp_path, monkeypatch):
    row, (flag, value, scorer) = UNCLEAR[shape]
    data = written(row, tmp_path)
    assert flag in cli("init", data, status=2).err
    assert list(tmp_path.iterdir()) == [data]
    assert cli("init", data, flag, value, "--json").json["scorer"] == scorer

    monkeypatch.setattr(init, "at_a_terminal", lambda: True)
    assert flag in cli("init", data, "--output", "asked.toml", "--json", status=2).json["error"]
    done = CliRunner().invoke(main, ["init", str(data), "--output", "asked.toml"], input=value)
    assert done.exit_code == 0, done.output
    asked = tomllib.loads((tmp_path / "asked.toml").read_text())
    assert all(asked[table] == config(tmp_path)[table] for table in ("data", "score"))


def test_it_says_when_any_item_of_a_list_will_count(tmp_path):
    data = written(lambda n: {"q": ask(n), "answer": [name(n), name(n + 50)]}, tmp_path)
    assert "Any one item" in " ".join(cli("init", data, "--json").json["notes"])


def test_a_file_with_no_header_is_refused(tmp_path):
    data = write_csv(tmp_path / "sms.csv", [(mood(n), text(n)) for n in range(24)])
    assert "add a row above it" in cli("init", data, status=2).err


def test_a_column_that_fills_a_placeholder_is_not_the_answer(tmp_path):
    (tmp_path / "prompt.md").write_text("Put {{phrase}} into {{language}}.")
    data = written(lambda n: {"phrase": text(n), "language": mood(n), "x": name(n)}, tmp_path)
    found = cli("init", data, "--prompt", "prompt.md", "--json").json
    assert (found["input"], found["expected"]) == (["phrase", "language"], "x")


def test_a_jinja_prompt_is_rendered(tmp_path):
    (tmp_path / "prompt.md").write_text("{% if not vip %}Be brief.{% endif %}")
    data = written(lambda n: {"text": text(n), "vip": n > 22, "x": mood(n)}, tmp_path)
    assert cli("init", data, "--prompt", "prompt.md", "--json").json["expected"] == "x"
    sent = cli("plan", "agentdescent.toml", "--json").json["first_request"]["messages"]
    assert sent[0] == {"role": "system", "content": "Be brief."}


def test_rows_that_share_a_customer_stay_together(tmp_path):
    cli("init", written(lambda n: {"customer_id": n // 2, "text": text(n), "x": mood(n)}, tmp_path))
    assert config(tmp_path)["data"]["group"] == "customer_id"


def test_the_config_works_on_a_model_that_reasons(tmp_path):
    def reasoner(request):
        body = request.body
        if "temperature" in body:
            return Status(400, "Unsupported value: 'temperature'", "unsupported_value")
        if "max_tokens" in body:
            said = "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead."
            return Status(400, said, "unsupported_parameter")
        if (cap := body["max_completion_tokens"]) < 5000:
            return Reply("", finish="length", usage=(7, cap))
        if request.prompt not in answers:
            return Reply('<insert after="1">Mind the mood.</insert>', usage=(7, 5000))
        return Reply(answers[request.prompt] if "mood" in request.text else "sad", usage=(7, 5000))

    answers = {text(n): mood(n) for n in range(12)}
    cli("init", written(lambda n: {"text": text(n), "label": mood(n)}, tmp_path, rows=12))
    with ModelServer(reasoner) as server:
        config(tmp_path, server)
        result = cli("run", "agentdescent.toml", "--json").json
    assert result["test"]["seed"] < result["test"]["final"] == 1
    assert not any("temperature" in request.body for request in server.requests)


@pytest.mark.parametrize("shape", ["calls", "own rubrics"])
def test_a_right_reply_scores_1_under_the_config(shape, tmp_path):
    def model(request):
        n = next(n for n in range(24) if ask(n) in request.text)
        if request.body.get("tools"):
            return Reply(None, calls=[("weather", {"city": name(n)})])
        if request.prompt == ask(n):
            assert "Names" not in request.text  # the rubric is for the judge alone
            return "It is him."
        return json.dumps({"score": 10 * (f"Names {name(n)}" in request.prompt)})

    cli("init", written(SHAPES[shape][0], tmp_path))
    with ModelServer(model) as server:
        config(tmp_path, server)
        cli("eval", "agentdescent.toml", "--fail-under", 1)


def test_a_port_is_named_with_one_word(tmp_path):
    cli("init", written(SHAPES["sst2"][0], tmp_path))
    with (tmp_path / "agentdescent.toml").open("a") as file:
        file.write('[policies]\naggregator = "gepa"\n')
    assert "gepa" in cli("plan", "agentdescent.toml", "--json").out
