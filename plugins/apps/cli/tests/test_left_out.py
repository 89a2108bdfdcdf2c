"""The data, the config and the runs are never part of the artifact."""

import shutil
import sys

import pytest

from agentdescent import Policies, evolve, open_run, resolve
from agentdescent_data import read_tasks, split_tasks
from agentdescent_files import read_directory
from support.cli import SKILLED, cli, editor, quiz_config, skill_config, write_csv

OWN_FILES = {"SKILL.md", "prompt.md"}


def rows(split):
    return [
        ("question", "answer"),
        *((f"{split} question {n} on topic-{n}", "right") for n in (1, 2)),
    ]


def seed_of(run):
    return set(open_run(run).result.seed_state)


def test_a_whole_project_can_be_the_artifact(server, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    server.reply, config = editor(), skill_config(tmp_path, server)
    assert cli("run", "quiz.toml", "--json").json["test"]["gain"] == 1
    cli("eval", config, "--output", "answers.txt")
    cli("report", "runs/quiz", "--output", "page.html")
    assert not [r for r in server.requests if "question,answer" in r.text or "base_url" in r.text]
    paid = len(server.requests)
    cli("run", config)
    assert len(server.requests) == paid

    for name in ("quiz.csv", "quiz.toml"):
        (tmp_path / name).write_text((tmp_path / name).read_text() + "\n")
    before = read_directory(tmp_path, exclude=["runs"])
    cli("apply", "runs/quiz")
    assert read_directory(".", exclude=["runs"]) == before | {"SKILL.md": SKILLED}
    (backup,) = tmp_path.glob("runs/quiz/*.bak")
    assert read_directory(backup) == {name: before[name] for name in OWN_FILES}
    assert "already" in cli("apply", "runs/quiz").out


def test_every_way_to_the_answers_is_left_out_and_listed(server, tmp_path):
    (tmp_path / "sets").mkdir()
    for split in ("held", "test", "kept"):
        write_csv(tmp_path / f"sets/{split}.csv", rows(split))
    (tmp_path / "via").symlink_to("sets")
    guard = {"name": "capability-guard", "suites": [{"name": "kept", "tasks": "sets/kept.csv"}]}
    data = {"held_out": "via/held.csv", "test": "sets/test.csv"}
    server.reply = editor()
    config = skill_config(tmp_path, server, data=data, policies={"acceptance": guard})
    (tmp_path / "soft.csv").symlink_to(tmp_path / "quiz.csv")
    (tmp_path / "hard.txt").hardlink_to(tmp_path / "sets/test.csv")
    shutil.copy(tmp_path / "quiz.csv", tmp_path / "copy.csv")
    (tmp_path / "sets/quiz.csv").write_text("This only shares a name with the data.\n")
    cli("run", config, "--run-dir", tmp_path / "tries/first")
    (tmp_path / "best").symlink_to("tries/first/result")
    cli("eval", config, "--output", tmp_path / "out.csv")
    cli("run", config)
    assert seed_of(tmp_path / "runs/quiz") == {*OWN_FILES, "sets/quiz.csv"}
    assert set(cli("plan", config, "--json").json["left_out"]) >= {
        *("quiz.csv", "sets/held.csv", "sets/test.csv", "sets/kept.csv", "via", "soft.csv"),
        *("hard.txt", "copy.csv", "quiz.toml", "runs", "tries/first", "best", "out.csv"),
    }
    assert "hard.txt (the data)" in cli("plan", config).out


@pytest.mark.parametrize("path", ["cases/all.csv", "cases", "quiz.toml", "runs/new/x", "out.csv"])
def test_no_edit_creates_what_is_left_out(path, server, tmp_path):
    server.reply = editor(f'<file path="{path}">\nmine\n</file>')
    config = skill_config(tmp_path, server, data={"path": "cases/all.csv"})
    (tmp_path / "cases").mkdir()
    (tmp_path / "quiz.csv").rename(tmp_path / "cases/all.csv")
    cli("eval", config, "--output", tmp_path / "out.csv")
    assert cli("run", config, "--json").json["verdict"].startswith("Unchanged")
    assert "is reserved" in open_run(tmp_path / "runs/quiz").result.problems["unsafe-path"].example


def test_a_commands_copy_lacks_the_data_in_any_version_of_the_directory(server, tmp_path):
    listing = "import os, sys; print('right' * (os.listdir(sys.argv[1]) == ['SKILL.md']))"
    solver = {"command": [sys.executable, "-S", "-c", listing, "{artifact}"]}
    data = {"path": "skill/cases.csv", "test": 2}
    config = skill_config(tmp_path, server, "skill", data=data, model={}, solver=solver)
    (tmp_path / "quiz.csv").rename(tmp_path / "skill/cases.csv")
    write_csv(shutil.copytree(tmp_path / "skill", tmp_path / "old") / "cases.csv", rows("old"))
    assert cli("eval", config, "--json").json["score"] == 1
    assert cli("eval", config, "--artifact", tmp_path / "old", "--json").json["score"] == 1


def test_the_strategys_own_directory_option_leaves_out_the_same(server, tmp_path):
    config = quiz_config(tmp_path, server, artifact={}, run={"rounds": 0})
    table = '[artifact]\nstrategy = { name = "files", directory = "." }\n'
    config.write_text(config.read_text() + table)
    cli("run", config)
    assert seed_of(tmp_path / "runs/quiz") == {"prompt.md"}


@pytest.mark.parametrize("name", ["quiz.csv", "soft.md", "hard.md", "quiz.toml"])
def test_the_data_or_the_config_cannot_be_the_file(name, server, tmp_path):
    config = quiz_config(tmp_path, server, artifact={"file": name})
    (tmp_path / "soft.md").symlink_to("quiz.csv")
    (tmp_path / "hard.md").hardlink_to(tmp_path / "quiz.csv")
    for command in ("plan", "run", "eval"):
        assert "cannot be the artifact" in cli(command, config, status=2).err
    cli("eval", quiz_config(tmp_path, server), "--artifact", tmp_path / name, status=2)
    assert not server.requests


def test_a_run_that_began_with_its_data_resumes_with_a_warning_and_spares_it(server, tmp_path):
    server.reply = editor('<file path="skill.csv">\nspoilt\n</file>')
    data = {"path": "skill/skill.csv", "held_out": "held.csv", "test": 0}
    config = skill_config(tmp_path, server, "skill", data=data)
    cases = (tmp_path / "quiz.csv").rename(tmp_path / "skill/skill.csv")
    write_csv(tmp_path / "held.csv", rows("held"))
    before, columns = cases.read_bytes(), {"input": "question", "expected": "answer"}
    served = {"name": "openai", "base_url": server.url, "input_price": 1, "output_price": 2}
    source = {"kind": "directory", "path": str(cases.parent), "exclude": None}
    evolve(  # This is the call that release 0.1.0 made of such a config.
        split_tasks(read_tasks(cases, **columns), 0, 0)[0],
        resolve("scorer", "exact"),
        held_out=read_tasks(tmp_path / "held.csv", **columns),
        run=resolve("model", {**served, "model": "solver", "max_tokens": 50}).solve,
        reflector=resolve("model", {**served, "model": "writer", "max_tokens": 500}),
        strategy="files",
        initial_state=read_directory(cases.parent),
        policies=Policies(aggregator="credit"),
        asynchronous=True,
        max_calls=120,
        run_dir=tmp_path / "runs/quiz",
        metadata={"config": str(config), "source": source, "source_digest": "unused"},
    )
    assert "skill.csv in its artifact" in cli("run", config).err
    assert "no part of the artifact: skill.csv" in cli("apply", tmp_path / "runs/quiz").out
    assert cases.read_bytes() == before and (tmp_path / "skill/SKILL.md").read_text() == SKILLED
