import re

import pytest

from agentdescent import Policies, Task, evolve, open_run
from agentdescent_files import Folder, read_directory
from support import quiz
from support.cli import SKILLED, cli, editor, skill_config

FRONT = "---\r\nname: quiz\r\ndescription:   'Answers a quiz.'\r\n---\r\n"
STEPS = "# Quiz\r\n\r\n1. Read the question.  \r\n2. Answer it.\r\n"


def lessons(prompt):
    topics = dict.fromkeys(re.findall(r"Input: .*?(topic-\d+)", prompt))
    return "".join(f'<insert path="SKILL.md" after="3">2. Mind {t}.</insert>' for t in topics)


def write_skill(folder):
    (folder / "scripts").mkdir(parents=True, exist_ok=True)
    (folder / "SKILL.md").write_bytes((FRONT + STEPS).encode())
    (folder / "logo.png").write_bytes(b"\x89PNG\0")
    (folder / "scripts/run.sh").write_text("#!/bin/sh\necho hello\n")
    (folder / "scripts/run.sh").chmod(0o750)
    (folder / "run").symlink_to("scripts/run.sh")
    return folder


def quick_config(folder, server, **changes):
    solver = {"function": "support.quiz:solve_from_state"}
    return skill_config(folder, server, "quiz", model={}, solver=solver, **changes)


def steps_of(text):
    return re.findall(r"^(\d+)\. (.*?) *\r$", text, re.MULTILINE)


@pytest.mark.parametrize("aggregator", ["credit", "pipeline", "gepa"])
def test_ten_edits_to_one_skill_file_are_all_kept(tmp_path, aggregator):
    tasks = [Task(str(n), f"Question {n} on topic-{n % 10}") for n in range(60)]
    result = evolve(
        tasks[:40],
        lambda task, output: output == "right",
        run=lambda text, task: ["wrong", "right"][task.prompt[-7:] in text.state["SKILL.md"]],
        reflector=lessons,
        strategy=Folder(write_skill(tmp_path / "quiz")),
        policies=Policies(aggregator=aggregator),
        held_out=tasks[40:],
        max_calls=700,
    )
    numbers, steps = zip(*steps_of(result.state["SKILL.md"]), strict=True)
    assert numbers == tuple(map(str, range(1, 13)))
    assert sorted(steps[1:-1]) == [f"Mind topic-{n}." for n in range(10)]
    assert result.seed_state == read_directory(tmp_path / "quiz")
    assert result.state == result.seed_state | {"SKILL.md": result.state["SKILL.md"]}


def test_a_directory_is_edited_by_blocks_and_the_rest_comes_back_unchanged(server, tmp_path):
    breaks = '<edit path="scripts/run.sh"><old>echo</old><new>if</new></edit>'
    server.reply = lambda request: lessons(request.prompt) + breaks
    config = quick_config(tmp_path, server, run={"max_calls": 200})
    before = read_directory(skill := write_skill(tmp_path / "quiz"))
    cli("run", config)
    assert "syntax-error" in open_run(tmp_path / "runs/quiz").result.problems
    assert re.search(r"^SKILL\.md .* Mind topic-3", cli("show", tmp_path / "runs/quiz").out, re.M)
    cli("apply", tmp_path / "runs/quiz")
    after = read_directory(skill)
    assert after == open_run(tmp_path / "runs/quiz").result.state
    assert after == read_directory(tmp_path / "runs/quiz/result")
    assert after | {"SKILL.md": ""} == before | {"SKILL.md": ""}
    assert after["SKILL.md"].startswith(FRONT + STEPS.partition("2.")[0])
    assert after["SKILL.md"].count("Mind topic") == SKILLED.count("Mind topic")
    assert (skill / "scripts/run.sh").stat().st_mode & 0o777 == 0o750


def test_an_invalid_skill_is_refused_unless_the_config_is_a_released_one(server, tmp_path):
    config = skill_config(tmp_path, server, "quiz")
    assert "must begin with front matter" in " ".join(
        cli("plan", config, "--json").json["warnings"]
    )
    config = skill_config(tmp_path, server, "quiz", artifact={"strategy": "folder"})
    (tmp_path / "quiz/SKILL.md").write_text(FRONT.replace("name: quiz", "name: other"))
    assert "its folder, 'quiz'" in " ".join(cli("run", config, status=2).err.split())
    assert not server.requests


def test_a_stored_run_of_files_resumes_from_a_config_that_names_no_strategy(server, tmp_path):
    server.reply = editor()
    cli("run", quick_config(tmp_path, server, artifact={"strategy": "files"}))
    cli("run", quick_config(tmp_path, server, run={"max_calls": 130}))
    result = open_run(tmp_path / "runs/quiz").result
    assert (result.policies["strategy"]["name"], result.state) == ("files", {"SKILL.md": SKILLED})


def test_a_run_that_is_under_way_gives_its_best_so_far_as_files(tmp_path):
    seen = []
    result = evolve(
        **quiz.options(propose=None, reflector=lessons, rounds=1),
        strategy=Folder(write_skill(tmp_path / "quiz")),
        run_dir=tmp_path / "run",
        on_round=lambda row: seen.append(open_run(tmp_path / "run").result),
    )
    assert (seen[-1].state, seen[-1].seed_state) == (result.state, result.seed_state)
    assert "Mind topic" in seen[-1].state["SKILL.md"]


def test_credit_merges_two_rewrites_of_one_block_as_prose():
    replies = [f'<replace block="1">Answer. Mind topic-{n}.</replace>' for n in range(2)]
    result = evolve(
        **quiz.options(propose=lambda text, task, *_: replies[int(task.prompt[-1]) % 2]),
        strategy="folder",
        initial_state={"notes.md": "Answer.\n"},
        policies=Policies(aggregator="credit"),
        max_calls=200,
    )
    assert sorted(result.state["notes.md"].split()) == [
        "Answer.",
        "Mind",
        "Mind",
        "topic-0.",
        "topic-1.",
    ]
