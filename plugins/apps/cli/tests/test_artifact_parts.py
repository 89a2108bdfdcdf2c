"""[artifact.parts]: reading each text from where it is, and writing it back there."""

import json
import runpy
import shutil
import subprocess
import tomllib

import pytest
import tomli_w

from agentdescent_cli._applying import changes
from agentdescent_cli._config.job import opened
from agentdescent_cli._config.schema import load_config
from support.cli import QUICK, cli, quiz_config

SOLVER = """\
def solve(rendered, task):
    mended = sum("ISO" in text for text in rendered.parts.values())
    return task.expected if int(task.id[-1]) < 10 * mended / len(rendered.parts) else "no"
"""
PLANNER = "\ufeff# Plan\r\n\r\n- Think.\r\n"
TOOLS = (
    '\ufeff[ {"function" :{"name":"search",\r\n\t"description" : "Search the caf\\u00e9\\/bar",'
    ' "n": 1.50, "a/b~": "Fetch a page."}} ]'
)
AGENT = '''\
def write(notes):  # it's café
    """Write the answer.

    Be kind.

    Args:
        notes: What was found.
    """
'''
FILES = {"prompts/planner.md": PLANNER, "tools.json": TOOLS, "agent.py": AGENT}
PARTS = {
    "planner": "prompts/planner.md",
    "search": {"file": "tools.json", "pointer": "/0/function/description"},
    "writer": {"file": "agent.py", "text": "Write the answer.\n\nBe kind.\n"},
}
REPLY = (
    '<insert after="planner.2">- Use ISO.</insert>'
    '<insert after="search.1">- Takes "ISO" días.</insert>'
    '<insert after="writer.1">Give ISO dates.</insert>'
)
APPLIED = {
    "prompts/planner.md": PLANNER + "- Use ISO.\r\n",
    "tools.json": TOOLS.replace('bar"', 'bar. Takes \\"ISO\\" d\\u00edas."'),
    "agent.py": AGENT.replace("    Be kind", "    Give ISO dates.\n\n    Be kind"),
}
DATA = {"path": "quiz.csv", "input": "question", "expected": "answer"}
AWKWARD = 'ISO: "a" \'b\' """ \'\'\' `c` \\n \\ { } ${ } é 🙂 "'


@pytest.fixture
def project(server, tmp_path):
    """Writes files and a config of these parts, and sets what the reflector replies."""

    def write(files=FILES, parts=PARTS, reply=REPLY, **tables):
        folder = tmp_path / "project"
        for name, text in {**files, "parts_solver.py": SOLVER}.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(text.encode())
        server.reply = lambda request: reply
        config = quiz_config(folder, server, **QUICK)
        document = tomllib.loads(config.read_text())
        document["model"] = document.pop("reflector")
        document |= {"solver": {"function": "parts_solver:solve"}, **tables}
        document["artifact"] = {"parts": parts, **tables.get("artifact", {})}
        text = tomli_w.dumps({name: table for name, table in document.items() if table})
        config.write_text(f'# It\'s "mine".\n{text}', encoding="utf-8")
        return config

    return write


@pytest.fixture
def ran(project):
    """The folder of a project whose run has mended all three parts."""
    cli("run", config := project())
    return config.parent


def contents(folder, names=FILES):
    return {name: (folder / name).read_bytes().decode() for name in names}


def copies(folder):
    return {path.stem: path.read_bytes().decode() for path in folder.glob("runs/quiz/result/*")}


def test_each_part_goes_back_where_it_came_from(ran):
    assert contents(ran) == FILES
    assert copies(ran) == {
        "planner": "# Plan\n\n- Think.\n- Use ISO.\n",
        "search": 'Search the café/bar. Takes "ISO" días.',
        "writer": "Write the answer.\n\nGive ISO dates.\n\nBe kind.",
    }
    config, before = ran / "quiz.toml", (ran / "quiz.toml").read_text()
    assert cli("eval", config, "--json").json["score"] == 0
    assert cli("eval", config, "--artifact", ran / "runs/quiz/result", "--json").json["score"] == 1
    assert "agentdescent apply" in cli("show", ran / "runs/quiz").out

    assert len(cli("apply", ran / "runs/quiz", "--json").json["backups"]) == 4
    assert contents(ran) == APPLIED
    assert contents(ran, [f"{name}.bak" for name in FILES]) == {
        f"{name}.bak": text for name, text in FILES.items()
    }
    quote = '"""\nWrite the answer.\n\nGive ISO dates.\n\nBe kind."""'
    assert config.read_text() == before.replace(json.dumps(PARTS["writer"]["text"]), quote)
    assert cli("eval", config, "--json").json["score"] == 1
    assert "already" in cli("apply", ran / "runs/quiz").out


def test_failing_on_the_second_of_three_leaves_all_three(ran, monkeypatch):
    overwrite, seen = changes.overwrite, []

    def full_disk(path, data, mode):
        seen.append(path.name)
        if len(seen) == 2:
            assert contents(ran) != FILES
            raise OSError(28, "No space left on device")
        overwrite(path, data, mode)

    before = contents(ran, [*FILES, "quiz.toml"])
    monkeypatch.setattr(changes, "overwrite", full_disk)
    assert "No space" in cli("apply", ran / "runs/quiz", status=1).err
    assert contents(ran, before) == before


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("prompts/planner.md", "Think", "Ponder", "part planner has changed"),
        ("tools.json", "Search the", "Scan the", "part search has changed"),
        ("tools.json", "description", "about", "names nothing"),
        ("agent.py", "Be kind.", "Be kind. Be fair.", "part writer has changed"),
        ("agent.py", "Be kind.", "Be blunt.", "the text is not there"),
    ],
)
def test_one_changed_part_stops_them_all(name, old, new, message, ran):
    (ran / name).write_bytes(FILES[name].replace(old, new).encode())
    before = contents(ran)
    error = cli("apply", ran / "runs/quiz", status=2).err
    assert message in error and "nothing was written" in error
    assert contents(ran) == before


def test_a_change_to_the_rest_of_a_file_is_kept(ran):
    (ran / "agent.py").write_bytes(f"LIMIT = 'none'\n{AGENT}".encode())
    cli("apply", ran / "runs/quiz")
    assert contents(ran)["agent.py"] == f"LIMIT = 'none'\n{APPLIED['agent.py']}"


def test_a_copy_of_the_project_gets_the_result_unless_it_shares_a_file(ran, tmp_path):
    copy = shutil.copytree(ran, tmp_path / "copy")
    (copy / "tools.json").unlink()
    (copy / "tools.json").symlink_to(ran / "tools.json")
    assert "also belongs" in cli("apply", copy / "runs/quiz", status=2).err
    (copy / "tools.json").unlink()
    shutil.copy(ran / "tools.json", copy)
    cli("apply", copy / "runs/quiz")
    assert (contents(copy), contents(ran)) == (APPLIED, FILES)


def test_an_earlier_result_can_replace_a_later_one(project):
    first = REPLY.partition("</insert>")[2]
    cli("run", config := project(reply=first, run={"rounds": 2}, policies={}, data=DATA))
    folder, earlier = config.parent, APPLIED | {"prompts/planner.md": PLANNER}
    cli("run", project(run={"rounds": 12}, policies={}, data=DATA))
    cli("apply", folder / "runs/quiz")
    assert contents(folder) == APPLIED
    cli("apply", folder / "runs/quiz", "--result", 1)
    assert contents(folder) == earlier


def test_a_text_with_no_file_is_not_applied_until_it_has_one(project):
    config = project(parts=PARTS | {"writer": {"text": PARTS["writer"]["text"]}})
    assert "part writer has no file" in cli("plan", config).out
    cli("run", config)
    error = cli("apply", config.parent / "runs/quiz", status=2).err
    assert "part writer has no file" in error and "runs/quiz/result" in error
    assert contents(config.parent) == FILES
    cli("apply", project().parent / "runs/quiz")
    assert contents(config.parent) == APPLIED


def test_several_parts_share_a_file_and_a_string(project):
    parts = {
        "a": PARTS["search"],
        "b": {"file": "./tools.json", "pointer": "/0/function/a~1b~0"},
        "c": {"file": "agent.py", "text": "Write the answer."},
        "d": {"file": "agent.py", "text": "What was found."},
    }
    reply = "".join(f'<replace block="{name}.1">ISO {name}.</replace>' for name in parts)
    cli("run", config := project(parts=parts, reply=reply))
    cli("apply", config.parent / "runs/quiz")
    tools = TOOLS.replace("Search the caf\\u00e9\\/bar", "ISO a.").replace("Fetch a page", "ISO b")
    agent = AGENT.replace("Write the answer", "ISO c").replace("What was found", "ISO d")
    assert contents(config.parent) == FILES | {"tools.json": tools, "agent.py": agent}


def rewritten(project, name, source, reply):
    """A file after an edit to its two-line text, and the text that the run ended with."""
    parts = {"p": {"file": name, "text": "Plan well.\nBe brief."}}
    cli("run", config := project({name: source}, parts, reply))
    cli("apply", config.parent / "runs/quiz")
    assert cli("eval", config, "--json").json["score"] == 1
    return config.parent / name, copies(config.parent)["p"]


@pytest.mark.parametrize(
    "literal",
    [
        r"'Plan well.\nBe \x62rief.'",
        '"""\\\r\nPlan well.\r\nBe brief."""',
        "(\r\n    'Plan well.\\n'  # it's first\r\n    \"Be brief.\"\r\n)",
        'f"{str()}Plan well.\\nBe brief."',
    ],
)
def test_any_text_is_escaped_for_python(literal, project):
    source = f"\ufeffé = 'é'; P = {literal}\r\n"
    path, text = rewritten(project, "a.py", source, f'<insert after="p.2">{AWKWARD}</insert>')
    assert text.endswith(AWKWARD)
    assert runpy.run_path(path)["P"] == text
    assert b"\n" not in path.read_bytes().replace(b"\r\n", b"")


@pytest.mark.skipif(not shutil.which("node"), reason="it runs Node")
@pytest.mark.parametrize(
    "literal",
    [
        r"'Plan well.\nBe \u{62}rief.'",
        "`${['`'].slice(1)}Plan well.\r\nBe brief.`",
        "'Plan well.\\n' +\n  \"Be brief.\"",
    ],
)
def test_any_text_is_escaped_for_javascript(literal, project):
    source = f"// it's `\nconst q = /['`]/; /* \" */ const p = {literal};\nprocess.stdout.write(p)"
    path, text = rewritten(project, "a.js", source, f'<insert after="p.2">{AWKWARD}</insert>')
    assert text.endswith(AWKWARD)
    assert subprocess.run(["node", path], capture_output=True).stdout.decode() == text


@pytest.mark.parametrize(
    ("name", "source", "wanted"),
    [
        ("a.py", 'P = (\n  "Plan well.\\n"\n  "Be brief."\n)\n', 'P = (\n  "ISO well."\n)\n'),
        ("a.md", "# A\r\nPlan well.\r\nBe brief.\r\nEnd\n", "# A\r\nISO well.\r\nEnd\n"),
        ("a.ts", "f(`\n  Plan well. \n  Be brief.\n`)", "f(`\n  ISO well.\n`)"),
        ("a.json", '{"a" : "Plan well.\\nBe brief."}', '{"a" : "ISO well."}'),
    ],
)
def test_a_shortened_passage_leaves_nothing_behind(name, source, wanted, project):
    reply = '<replace block="p.1">ISO well.</replace><delete block="p.2"/>'
    parts = {"p": {"file": name, "text": "Plan well.\nBe brief."}}
    config = project({name: source}, parts, reply, solver={"function": "brief_solver:solve"})
    (config.parent / "brief_solver.py").write_text(
        SOLVER.replace('"ISO" in text', '(("ISO" in text) + ("brief" not in text)) / 2')
    )
    cli("run", config)
    cli("apply", config.parent / "runs/quiz")
    assert contents(config.parent, [name]) == {name: wanted}


def quoting(file, text="Be brief."):
    return {"p": {"file": file, "text": text}}


def pointing(pointer, file="tools.json"):
    return {"p": {"file": file, "pointer": pointer}}


ODD_FILES = {
    "empty.md": " \n",
    "twice.json": '{"a": "x", "a": "y"}',
    "cut.json": '{"a": "x"',
    "twice.py": "A = 'Be brief.'\nB = 'Be brief.'",
    "comment.py": "# Be brief.",
    "accent.py": "A = 'Be brief, Rene\u0301.'",
    "raw.py": "A = r'Be brief.'",
    "format.py": "A = 'Be brief. {0}'.format(1)",
    "field.py": "A = f'Be brief with {user} today.'",
    "cut.py": "A = 'Be brief.",
    "raw.ts": "const a = String.raw`Be brief.`",
    "cut.ts": "const a = `Be brief.",
    "page.tsx": '<Agent prompt="Be brief." />',
    "agent.yaml": "a: Be brief.",
}


@pytest.mark.parametrize(
    ("parts", "tables", "message"),
    [
        ({}, {}, "[artifact.parts] is empty"),
        ({"p": "prompts/planer.md"}, {}, "did you mean"),
        ({"p": "prompts"}, {}, "cannot read"),
        ({"p": "empty.md"}, {}, "it is empty"),
        ({"p": {"text": " "}}, {}, "p is empty"),
        ({"p": "quiz.csv"}, {}, "holds the data"),
        ({"p": "tools.json"}, {}, "with `pointer`"),
        ({"p": 3}, {}, "must be a file's path"),
        ({"p": {"fiel": "a"}}, {}, "did you mean 'file'"),
        ({"p": {"pointer": "/a"}}, {}, "needs the file"),
        ({"p": {"file": "a", "pointer": "", "text": "a"}}, {}, "both pointer and text"),
        ({"../p": {"text": "a"}}, {}, "only letters"),
        ({"p": {"text": "a"}, "P": {"text": "b"}}, {}, "only in case"),
        (pointing("0/function"), {}, "no JSON pointer"),
        (pointing("/0/function/descripton"), {}, "did you mean 'description'"),
        (pointing("/1"), {}, "it is a list of 1"),
        (pointing("/0/function"), {}, "names an object, not a string"),
        (pointing("/0/function/n"), {}, "names 1.5, not a string"),
        (pointing("/a", "twice.json"), {}, "there twice"),
        (pointing("/a", "cut.json"), {}, "not valid JSON"),
        (PARTS | quoting("tools.json", "Search the"), {}, "search and p overlap"),
        (PARTS | quoting("prompts/planner.md", "Think"), {}, "planner and p overlap"),
        (quoting("agent.py", "Write an answer."), {}, "is 'Write the answer.'"),
        (quoting("twice.py"), {}, "2 times (line 1, 2)"),
        (quoting("comment.py"), {}, "not there"),
        (quoting("accent.py", "Be brief, Ren\xe9."), {}, "only looks the same"),
        (quoting("raw.py"), {}, "raw string"),
        (quoting("format.py"), {}, "format()"),
        (quoting("field.py", "Be brief with {user} today."), {}, "The program fills in"),
        (quoting("cut.py"), {}, "does not parse"),
        (quoting("raw.ts"), {}, "the tag raw"),
        (quoting("cut.ts"), {}, "never closes"),
        (quoting("page.tsx"), {}, "JSX attribute"),
        (quoting("agent.yaml"), {}, "could not be written back safely"),
        (PARTS, {"artifact": {"text": "a"}}, "both text and parts"),
        (PARTS, {"artifact": {"strategy": "document"}}, "needs the strategy 'parts'"),
        (PARTS, {"artifact": {"strategy": {"name": "parts", "texts": {}}}}, "only"),
        (PARTS, {"artifact": {"strategy": {"name": "parts", "lock": {"x": []}}}}, "lock names"),
        (PARTS, {"solver": {}}, "needs a [solver]"),
        (PARTS, {"run": {"run_dir": "prompts"}}, "holds the artifact"),
    ],
)
def test_bad_parts_are_refused_before_any_call(parts, tables, message, project, server):
    assert message in cli("run", project(FILES | ODD_FILES, parts, **tables), status=2).err
    assert not server.requests


def test_eval_takes_only_a_folder_with_every_part(ran):
    result = ran / "runs/quiz/result"
    arguments = ("eval", ran / "quiz.toml", "--artifact")
    assert "is a file" in cli(*arguments, result / "search.md", status=2).err
    (result / "search.md").unlink()
    assert "has planner.md, writer.md" in cli(*arguments, result, status=2).err


def test_a_job_knows_its_own_artifact_while_it_runs_another(ran, server, tmp_path):
    with opened(load_config(ran / "quiz.toml"), artifact=ran / "runs/quiz/result") as job:
        assert job.own_rendered().parts["search"] == "Search the café/bar"
    (other := tmp_path / "other.md").write_text("Other.")
    with opened(load_config(quiz_config(tmp_path, server)), artifact=other) as job:
        assert job.own_rendered() == (tmp_path / "prompt.md").read_text()
