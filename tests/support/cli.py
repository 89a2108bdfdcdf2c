"""The command line, run in this process or in its own, on the quiz."""

import csv
import json
import re
import sys

import tomli_w
from attrs import frozen
from click.testing import CliRunner

from agentdescent_cli import main
from support import ports, quiz

COMMAND = [sys.executable, "-m", "agentdescent_cli"]
PROMPT = "# Quiz\n\nAnswer the question.\n"
SKILLED = "".join(f"Mind topic-{n}.\n" for n in range(6))
# The shortest run that changes the artifact, for a test of what comes after the search.
QUICK = {
    "data": {"test": 4, "held_out": 12},
    "policies": {"aggregator": "pipeline", "acceptance": "strict"},
    "run": {"rounds": 2, "n_workers": 2, "asynchronous": False},
}


@frozen
class Ran:
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


def cli(*arguments, status=0):
    done = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert done.exit_code == status, done.output
    return Ran(done.stdout, done.stderr)


def write_csv(path, rows):
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(rows)
    return path


def teacher(request):
    """A server's replies for `quiz_config` under the `document` strategy."""
    if request.body["model"] != "writer":
        return ports.answer(request.text)
    return ports.lesson(" ".join(re.findall("Input: .*", request.prompt)))


def skill_config(folder, server, directory=".", **changes):
    """Like `quiz_config`, with a directory as the artifact. Its `SKILL.md` is written too."""
    (folder / directory).mkdir(parents=True, exist_ok=True)
    (folder / directory / "SKILL.md").write_text("Answer.\n", encoding="utf-8")
    path = quiz_config(folder, server, **{"run": {"max_calls": 120}, **changes})
    path.write_text(path.read_text().replace('file = "prompt.md"', f'directory = "{directory}"'))
    return path


def editor(*more):
    """A server's replies for `skill_config`. The reflector writes `SKILLED`, and these blocks."""
    reply = "".join([f'<file path="SKILL.md">\n{SKILLED}</file>', *more])
    return lambda request: reply if request.body["model"] == "writer" else teacher(request)


def quiz_config(folder, server, **changes):
    """Write data, a prompt and a config. A table's changes are merged, and `{}` removes it."""
    rows = [(task.prompt, task.expected) for task in quiz.questions(60, "a")]
    write_csv(folder / "quiz.csv", [("question", "answer"), *rows])
    (folder / "prompt.md").write_text(PROMPT, encoding="utf-8")
    prices = {"base_url": server.url, "input_price": 1, "output_price": 2}
    tables = {
        "data": {"path": "quiz.csv", "input": "question", "expected": "answer"},
        "artifact": {"file": "prompt.md"},
        "model": {"name": "solver", "max_tokens": 50, **prices},
        "reflector": {"name": "writer", "max_tokens": 500, **prices},
        "run": {"max_calls": 220},
    }
    for name, table in changes.items():
        tables[name] = tables.get(name, {}) | table if table else None
    path = folder / "quiz.toml"
    path.write_text(tomli_w.dumps({k: v for k, v in tables.items() if v}), encoding="utf-8")
    return path
