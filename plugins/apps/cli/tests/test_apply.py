"""`apply` in a project that was copied or moved, and on files with links or other owners."""

import os
import shutil
import tempfile
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import pytest

import support.cli
from agentdescent_files import read_directory
from support.cli import PROMPT, QUICK, SKILLED, cli, editor
from support.server import unused_url

quiz_config = partial(support.cli.quiz_config, **QUICK)
skill_config = partial(support.cli.skill_config, **QUICK)
OWNER, GROUP, USER = 1234, 2345, 3456
needs_root = pytest.mark.skipif(os.name != "posix" or os.geteuid(), reason="it changes owners")


@pytest.fixture
def project(tmp_path):
    (folder := tmp_path / "project").mkdir()
    return folder


@pytest.fixture
def shared():
    """A folder that any user can enter, which pytest's own are not."""
    with tempfile.TemporaryDirectory() as name:
        Path(name).chmod(0o777)
        yield Path(name)


@contextmanager
def as_another_user():
    os.seteuid(USER)
    try:
        yield
    finally:
        os.seteuid(0)


def improved(folder):
    return (folder / "prompt.md").read_text() != PROMPT


def identity(path):
    status = path.stat()
    return status.st_uid, status.st_gid, status.st_mode, status.st_nlink


@pytest.mark.parametrize("run", ["runs/quiz", "kept/for/later"])
@pytest.mark.parametrize("place", ["copy", "project/copy"])
def test_a_copy_gets_the_result_and_the_original_does_not(run, place, server, project, tmp_path):
    cli("run", quiz_config(project, server), "--run-dir", project / run)
    copy = shutil.copytree(project, tmp_path / "draft").rename(tmp_path / place)
    assert str(copy / "prompt.md") in cli("show", copy / run).out
    cli("apply", copy / run)
    assert improved(copy) and not improved(project)
    (copy / "quiz.toml").rename(copy / "mine.toml")
    assert "cannot tell which project" in cli("apply", copy / run, status=2).err
    assert "already" in cli("apply", copy / run, "--config", copy / "mine.toml").out


def test_a_moved_directory_gets_the_result(server, project, tmp_path):
    server.reply = editor()
    cli("run", skill_config(project, server))
    moved = project.rename(tmp_path / "moved")
    cli("apply", moved / "runs/quiz")
    assert (moved / "SKILL.md").read_text() == SKILLED and not project.exists()


def test_show_says_how_to_go_on_from_the_present_place(server, project, tmp_path):
    config = quiz_config(project, server, model={"base_url": unused_url()}, run={"retries": 0})
    cli("run", config, status=1)
    moved = project.rename(tmp_path / "moved")
    said = cli("show", moved / "runs/quiz").out
    assert f"agentdescent run {moved / 'quiz.toml'} --run-dir {moved / 'runs/quiz'}" in said


def test_a_run_outside_the_project_is_applied_only_without_doubt(
    server, project, tmp_path, monkeypatch
):
    cli("run", quiz_config(project, server), "--run-dir", run := tmp_path / "run")
    copy = shutil.copytree(project, tmp_path / "copy")
    assert "cannot tell" in cli("apply", shutil.copytree(run, tmp_path / "run2"), status=2).err
    for folder in (project, run):
        shutil.copytree(folder, tmp_path / "both" / folder.name)
    cli("apply", tmp_path / "both/run")
    monkeypatch.chdir(copy)
    assert "cannot tell" in cli("apply", run, status=2).err
    cli("apply", run, "--config", "quiz.toml")
    assert improved(tmp_path / "both/project") and improved(copy) and not improved(project)
    monkeypatch.chdir(tmp_path)
    cli("apply", run)
    assert improved(project)


def test_a_copy_whose_runs_are_a_link_gets_the_result(server, project, tmp_path):
    (tmp_path / "disk").mkdir()
    (project / "runs").symlink_to(tmp_path / "disk")
    cli("run", quiz_config(project, server))
    copy = shutil.copytree(project, tmp_path / "copy", symlinks=True)
    cli("apply", copy / "runs/quiz")
    assert improved(copy) and not improved(project)


@pytest.mark.parametrize("link", [os.link, os.symlink])
def test_a_copy_that_shares_the_originals_file_is_refused(link, server, project, tmp_path):
    cli("run", quiz_config(project, server))
    copy = shutil.copytree(project, tmp_path / "copy")
    (copy / "prompt.md").unlink()
    link(project / "prompt.md", copy / "prompt.md")
    assert "copied from" in cli("apply", copy / "runs/quiz", status=2).err
    assert not improved(project)


def test_a_hard_link_sees_the_result_and_the_backup_does_not(finished, tmp_path):
    (tmp_path / "twin.md").hardlink_to(tmp_path / "prompt.md")
    cli("apply", finished)
    assert improved(tmp_path) and (tmp_path / "twin.md").samefile(tmp_path / "prompt.md")
    assert (tmp_path / "prompt.md.bak").read_text() == PROMPT


def test_a_directory_keeps_its_links_and_modes(server, tmp_path):
    server.reply = editor('<delete path="old/note.md"/><file path="old">\nnow a file\n</file>')
    config, skill = skill_config(tmp_path, server, "skill"), tmp_path / "skill"
    (skill / "old").mkdir()
    for name in ("old/note.md", "same.md", ".env"):
        (skill / name).write_text("kept\n")
    (skill / "SKILL.md").chmod(0o640)
    for name in ("SKILL.md", "same.md"):
        (tmp_path / name).hardlink_to(skill / name)
    cli("run", config)
    before, paths = read_directory(skill, []), [skill / "SKILL.md", skill / "same.md", skill]
    modes = [path.stat().st_mode for path in paths]
    cli("apply", tmp_path / "runs/quiz")
    assert (tmp_path / "SKILL.md").read_text() == SKILLED and (skill / "old").is_file()
    assert (tmp_path / "same.md").samefile(skill / "same.md")
    assert [path.stat().st_mode for path in paths] == modes
    assert read_directory(tmp_path / "skill.bak", []) == before


def test_two_names_of_one_file_that_would_differ_are_refused(server, tmp_path):
    server.reply, config = editor(), skill_config(tmp_path, server, "skill")
    (tmp_path / "skill/twin.md").hardlink_to(tmp_path / "skill/SKILL.md")
    cli("run", config)
    assert "hard links to one file" in cli("apply", tmp_path / "runs/quiz", status=2).err
    assert (tmp_path / "skill/SKILL.md").read_text() == "Answer.\n"


def test_a_failure_half_way_undoes_the_rest(server, tmp_path):
    blocks = '<delete path="z/note.md"/><file path="a/new.md">\n</file><file path="z">\n</file>'
    server.reply, config = editor(blocks), skill_config(tmp_path, server, "skill")
    (tmp_path / "skill/z").mkdir()
    for name in ("note.md", ".env"):
        (tmp_path / "skill/z" / name).write_text("kept\n")
    cli("run", config)
    before = read_directory(tmp_path / "skill", [])
    cli("apply", tmp_path / "runs/quiz", status=1)
    assert read_directory(tmp_path / "skill", []) == before


@needs_root
def test_root_keeps_the_owners_in_a_directory(server, tmp_path):
    server.reply = editor('<file path="more/new.md">\n</file>')
    cli("run", skill_config(tmp_path, server, "skill"))
    for path in (skill := tmp_path / "skill", skill / "SKILL.md"):
        os.chown(path, OWNER, GROUP)
    cli("apply", tmp_path / "runs/quiz")
    paths = [skill, *skill.rglob("*"), *tmp_path.glob("skill.bak/*")]
    assert len(paths) == 5 and {identity(path)[:2] for path in paths} == {(OWNER, GROUP)}


@needs_root
def test_another_owners_file_is_written_into_or_refused(server, shared):
    cli("run", quiz_config(shared, server))
    os.chown(prompt := shared / "prompt.md", OWNER, GROUP)
    with as_another_user():
        assert "you may not change" in cli("apply", shared / "runs/quiz", status=2).err
    assert not improved(shared) and not list(shared.glob("*.bak"))
    prompt.chmod(0o666)
    before = identity(prompt)
    with as_another_user():
        cli("apply", shared / "runs/quiz")
    assert improved(shared) and identity(prompt) == before
