"""Prompts with placeholders, Jinja prompts, and prompts in a field of a YAML or JSON file."""

import json

import pytest
import tomli_w
import yaml

from agentdescent_cli._parts.files import open_field
from support.cli import PROMPT, cli, quiz_config

ROWS = [
    {"q": f"Question {word}", "a": "x", "Language": language, "vip": vip, "tags": ["p", "q"]}
    | {"notes": "the answer is x"}
    for word, language, vip in zip("abcdefgh", ["fr", "de"] * 4, [True, False] * 4, strict=True)
]


def config(folder, server, text, data=(), **artifact):
    server.reply = lambda request: "x"
    (folder / "rows.jsonl").write_text("\n".join(map(json.dumps, ROWS)))
    tables = {
        "data": {"path": "rows.jsonl", "input": "q", "expected": "a", **dict(data)},
        "artifact": {"text": text, **artifact},
        "model": {"name": "solver", "base_url": server.url},
    }
    (folder / "c.toml").write_text(tomli_w.dumps(tables))
    return folder / "c.toml"


def sent(path, server):
    """The turns of the request for the second row."""
    cli("eval", path, "--split", "all")
    (request,) = [request for request in server.requests if "question b" in request.text.lower()]
    return [(turn["role"], turn["content"]) for turn in request.messages]


def warnings(path):
    return " ".join(cli("plan", path, "--json").json["warnings"])


def test_a_placeholder_is_filled_from_a_column_that_is_no_input(server, tmp_path):
    path = config(tmp_path, server, "Reply in {{language}}.")
    assert sent(path, server) == [("system", "Reply in de."), ("user", "Question b")]
    assert "{{" not in warnings(path)


@pytest.mark.parametrize(
    ("text", "warning"),
    [
        ("Reply in {{langauge}}.", "nothing fills {{langauge}}"),
        ("Say {a}.", "nothing fills {a}"),
        ("Reply in {{Target language}}.", "nothing fills {{Target language}}"),
        ("{{#if vip}}Be brief.{{/if}}", "nothing fills {{#if vip}}"),
        ("For $5, answer $q.", "nothing fills $q"),
        ("{% if vip %}Be brief.{% endif %}", 'template = "jinja"'),
        ("Answer {{ q | upper }}", 'template = "jinja"'),
        ("Use {notes}.", "the column 'notes' fills a placeholder"),
    ],
)
def test_plan_reports_what_would_not_be_sent_as_meant(text, warning, server, tmp_path):
    assert warning in warnings(config(tmp_path, server, text))


@pytest.mark.parametrize(
    ("text", "turns"),
    [
        (
            "{% if vip %}Dear{% else %}Hi{% endif %} {{ tags | join('+') }} {{ q | upper }} {a}",
            [("user", "Hi p+q QUESTION B {a}")],
        ),
        (
            "{% if 'b' in q %}In {{ language }}, {{ vip }}.{% endif %}",
            [("system", "In de, false."), ("user", "Question b")],
        ),
    ],
)
def test_jinja_is_rendered_and_the_input_is_sent_once(text, turns, server, tmp_path):
    path = config(tmp_path, server, text, template="jinja")
    assert sent(path, server) == turns
    assert "jinja" not in warnings(path).lower()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("One\n{% if vip %}", "line 2 of the Jinja template"),
        ("{{ tone }}", "'tone' is undefined"),
        ("{{ a }}", "'a' is undefined"),
        ("{{ q.__class__ }}", "unsafe"),
    ],
)
def test_a_template_that_cannot_be_rendered_is_refused_first(text, cause, server, tmp_path):
    path = config(tmp_path, server, text, template="jinja")
    assert cause in " ".join(cli("run", path, status=2).err.split())
    assert not server.requests


YAML = (
    "# Prompts\r\nname: quiz  # ours\r\nprompts:\r\n  - system: |  # main\r\n{}\r\n    n: 1.10\r\n"
)


def test_a_run_improves_one_field_and_apply_changes_nothing_else(server, tmp_path):
    def indented(text):
        return "".join(f"      {line}\r\n" if line else "\r\n" for line in text.splitlines())

    (file := tmp_path / "p.yaml").write_bytes(YAML.format(indented(PROMPT)).encode())
    whole = quiz_config(tmp_path, server, artifact={"file": "p.yaml"})
    assert 'pointer = "/system"' in warnings(whole)
    field = {"file": "p.yaml", "pointer": "/prompts/0/system"}
    path = quiz_config(tmp_path, server, artifact=field, data={"test": 0}, run={"max_calls": 90})
    result = cli("run", path, "--json").json["rendered"]
    assert server.requests[0].messages[0]["content"] == PROMPT != result
    assert (tmp_path / "runs/quiz/result.txt").read_text() == result
    file.write_bytes(file.read_bytes() + b"added: since\r\n")
    cli("apply", tmp_path / "runs/quiz")
    assert file.read_bytes().decode() == YAML.format(indented(result)) + "added: since\r\n"


FIELDS = {
    "plain.yaml": ("a: 1\np:", " Old words  # why\n", "b: [x]\n"),
    "single.yaml": ("a: 1\np:", " 'Old: it''s'\n", "b: x\n"),
    "double.yml": ("a: 1\np:", ' "Old\\nwords"\n', "b: x\n"),
    "folded.yaml": ("a: 1\np:", " >-\n  Old\n  words\n", "\n# next\nb: x\n"),
    "last.yaml": ("p: &name", " |\n    Old words", ""),
    "flow.yaml": ("{a: 1, p:", " Old words", ", b: x}\n"),
    "fields.json": ('{"a":1.10,\t"p":', ' "Old words"', ' , "b": "\\u00e9"}'),
}


@pytest.mark.parametrize("name", FIELDS)
@pytest.mark.parametrize("text", ["New", "yes", 'a: b # "c\'s"', "One\n\n- é\n", "  Lead\n\tb\n\n"])
def test_any_text_is_written_into_a_field_of_any_style(name, text, tmp_path):
    before, _, after = FIELDS[name]
    (path := tmp_path / name).write_text(source := "".join(FIELDS[name]), encoding="utf-8")
    written = open_field(path, "/p").with_texts({"/p": text}).decode()
    load = json.loads if name.endswith(".json") else yaml.safe_load
    assert load(written) == load(source) | {"p": text}
    assert written.startswith(before) and written.endswith(after)
    assert ("# why" in written) == ("# why" in source)


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("sytem: Hi\n", "did you mean 'sytem'"),
        ("system: [Hi]\n", "a list of 1, not a string"),
        ("system: &a Hi\nother: *a\n", "an alias uses the same text"),
        ("system: 'Hi\n", "not valid YAML"),
    ],
)
def test_a_field_that_cannot_be_the_prompt_is_refused(source, cause, server, tmp_path):
    (tmp_path / "p.yaml").write_text(source)
    path = quiz_config(tmp_path, server, artifact={"file": "p.yaml", "pointer": "/system"})
    assert cause in " ".join(cli("plan", path, status=2).err.split())


def test_an_edit_that_jinja_cannot_render_does_not_end_the_run(server, tmp_path):
    path = config(tmp_path, server, "Answer {{ q }}", template="jinja", strategy="single-slot")
    model = "input_price = 1\noutput_price = 1\n"
    rest = '[policies]\naggregator = "pipeline"\n[run]\nrounds = 2\nn_workers = 1\nmax_cost = 1\n'
    path.write_text(f"{path.read_text()}max_tokens = 50\n{model}{rest}")
    server.reply = lambda r: "Answer {{ q }} in {{ tone }}" if "{{" in r.text else "wrong"
    done = cli("run", path, "--json").json
    assert "'tone' is undefined" in json.dumps(done)
    assert done["cost"] == pytest.approx(len(server.requests) * 10e-6)
