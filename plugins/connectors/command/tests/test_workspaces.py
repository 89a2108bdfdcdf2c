import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import psutil
import pytest

from agentdescent import (
    BackendError,
    ConfigError,
    Task,
    TransientError,
    UnusableReply,
    evaluate,
    evolve,
)
from agentdescent.workspaces import TaskFiles
from agentdescent_command import CommandModel, CommandScorer, CommandSolver
from agentdescent_files import Files
from agentdescent_gateway import Gateway
from agentdescent_scorers import Judge
from support.gateway import model_at
from support.upstream import Upstream

SKILL = {"SKILL.md": "---\nname: tidy\ndescription: Tidies files.\n---\nBe tidy.\n"}
RENDERED = Files().render(SKILL)


def sh(script):
    return ["sh", "-c", script]


def solver(script, **options):
    return CommandSolver(sh(script), workspace=True, **options)


def scored(tasks, run, reward, **options):
    return evaluate(tasks, reward, run=run, strategy="files", initial_state=SKILL, **options)


def has_ended(pid):
    deadline = time.monotonic() + 10
    while time.monotonic() < deadline:
        try:
            if psutil.Process(pid).status() == psutil.STATUS_ZOMBIE:
                return True
        except psutil.NoSuchProcess:
            return True
        time.sleep(0.02)
    return False


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    """The folder for temporary files, which each test must leave empty."""
    (folder := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    yield folder
    assert not list(folder.iterdir())


@pytest.fixture
def task(tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in/a.txt").write_text("given\n")
    return Task("t/1", "Tidy it.", {"files": TaskFiles(["in/a.txt"], tmp_path)}, "the-answer")


def test_the_agent_gets_its_files_and_the_skill_and_no_answer(task, tmp_path):
    run = solver("find . -type f | sort; cat; echo x > in/a.txt", skill_path=".claude/skills")
    output = run(RENDERED, task)
    *names, request = output.splitlines()
    assert names == ["./.claude/skills/tidy/SKILL.md", "./in/a.txt"]
    assert json.loads(request)["files"] == ["in/a.txt"]
    assert "the-answer" not in request and str(tmp_path / "in") not in request
    assert output.written == ["in/a.txt"] and (tmp_path / "in/a.txt").read_text() == "given\n"
    output.release()


def test_a_test_command_and_a_function_score_in_the_agents_workspace(task, tmp_path):
    (tmp_path / "agent.sh").write_text('test ! -e where && echo "$PWD" > where')
    (tmp_path / "check.sh").write_text('test "$(cat where)" = "$(pwd -P)" && test -f in/a.txt')
    run = CommandSolver(["sh", "agent.sh"], cwd=tmp_path, workspace=True)
    tasks = [task, Task("u", "Again.", task.meta)]
    for reward in (
        CommandScorer(["sh", "check.sh"], cwd=tmp_path, by="status"),
        lambda _, output: (output.workspace / "where").is_file(),
    ):
        assert [rollout.reward for rollout in scored(tasks, run, reward).rollouts] == [1, 1]
    assert not (tmp_path / "where").exists()


def test_a_scorer_that_is_tried_again_finds_the_same_workspace(task):
    seen = []

    def reward(_, output):
        seen.append((output, (output.workspace / "out").read_text()))
        if len(seen) == 1:
            raise TransientError("busy", retry_after=0.01)
        return 1

    done = scored([task], solver("echo $$ > out; echo '<think>hm</think>done'"), reward)
    assert seen[0] == seen[1] and seen[0][0] == "done" and done.usage["solver"].calls == 1
    assert type(done.rollouts[0].output) is str


def test_an_answer_that_a_stopped_run_left_unscored_is_made_again(tmp_path, scratch):
    tasks = [Task(str(n), f"Task {n}.") for n in range(4)]
    found, stops = [], [BackendError("the judge's key is wrong")]

    def reward(_, output):
        if stops:
            raise stops.pop()
        found.append((output.workspace / "out").is_file())
        return 1

    options = {"strategy": "files", "initial_state": SKILL, "rounds": 1, "max_concurrency": 1}
    options |= {"run": solver("touch out"), "reflector": str, "run_dir": tmp_path / "run"}
    with pytest.raises(BackendError, match="key is wrong"):
        evolve(tasks, reward, **options)
    assert not list(scratch.iterdir())
    assert evolve(tasks, reward, **options).final_reward == 1
    assert found and all(found)


def test_only_failed_workspaces_are_kept(tmp_path):
    script = 'read -r word; echo "$word" > out; test "$word" != crash'
    run = solver(script, stdin="prompt", skill_path="skills", keep_failed=tmp_path / "kept")
    tasks = [Task(f"../{word}", word) for word in ("good", "bad", "crash")]
    scored(tasks, run, CommandScorer(sh("grep -q good out"), by="status"))
    assert sorted(f.read_text() for f in tmp_path.glob("kept/*/out")) == ["bad\n", "crash\n"]


def test_a_task_is_known_by_what_its_files_hold(task, tmp_path):
    shutil.copytree(tmp_path / "in", tmp_path / "moved/in")
    assert TaskFiles(["in"], tmp_path / "moved") == task.meta["files"]
    assert list(TaskFiles(["in/."], tmp_path)) == ["a.txt"]
    (tmp_path / "in/a.txt").write_text("other\n")
    assert TaskFiles(["in"], tmp_path) != task.meta["files"]
    with pytest.raises(BackendError, match="has changed since the run began"):
        solver("true")(RENDERED, task)


def test_what_the_agent_leaves_behind_harms_nothing(task, tmp_path):
    (private := tmp_path / "in/a.txt").chmod(0o400)
    script = (
        f"mkdir d; ln -s {private.parent} d/folder; ln -s {private} link; ln {private} d/hard; "
        "mkfifo pipe; chmod 0 d"
    )
    output = solver(script)(RENDERED, task)
    assert set(output.read(["link", "pipe"], 999).values()) == {
        "[not a readable file in the workspace]"
    }
    output.release()
    assert (private.read_text(), private.stat().st_mode & 0o777) == ("given\n", 0o400)
    with pytest.raises(UnusableReply, match="removed its own workspace"):
        solver('rm -r "$PWD"')(RENDERED, task)


@pytest.mark.skipif(not shutil.which("setsid"), reason="it needs setsid")
def test_children_and_daemons_end_with_the_agent(task):
    script = "sleep 99 & echo $!; setsid sh -c 'echo $$ > pid; exec sleep 99' &\n"
    output = solver(f"{script} until test -s pid; do sleep 0.01; done; cat pid")(RENDERED, task)
    output.release()
    assert [has_ended(int(pid)) for pid in output.split()] == [True, True]


@pytest.mark.skipif(not shutil.which("setsid"), reason="it needs setsid")
def test_without_a_workspace_a_daemon_is_left_for_later_calls(tmp_path):
    script = "setsid sh -c 'echo $$ > pid; exec sleep 99' & until test -s pid; do sleep 0.01; done"
    CommandSolver(sh(script), cwd=tmp_path)("", Task("t", "Go."))
    daemon = psutil.Process(int((tmp_path / "pid").read_text()))
    with pytest.raises(psutil.TimeoutExpired):
        daemon.wait(0.1)
    assert daemon.status() != psutil.STATUS_ZOMBIE
    daemon.kill()


def test_without_a_workspace_inline_code_keeps_its_own_variables():
    script = 'config_dir=a workspace=b; echo "${config_dir}${workspace}"'
    assert CommandSolver(sh(script))("", Task("t", "Go.")) == "ab"


@pytest.mark.parametrize("edited", ["checks/deep/test.sh", "marks.json", "judge.sh"])
def test_an_edit_to_what_a_scorer_names_makes_it_a_new_one(tmp_path, edited):
    (tmp_path / "checks/deep").mkdir(parents=True)
    verdicts = ['{"score": 0}', '{"score": 1}']
    read = "cat $1/deep/test.sh $2 2>/dev/null || true"
    scorer = CommandScorer([*sh(read), "-", "{config_dir}/checks", "marks.json"], cwd=tmp_path)
    if edited == "judge.sh":
        verdicts = [f"""echo '{{"score": {mark}}}'""" for mark in (0, 10)]
        scorer = Judge(model=CommandModel(["sh", edited], cwd=tmp_path))
    tasks = [Task(name, name, expected="right") for name in "abcd"]
    given = {"run": lambda text, task: "so", "propose": lambda *_: "", "rounds": 0}
    for score, reuse in enumerate([None, tmp_path / "0"]):
        (tmp_path / edited).write_text(verdicts[score])
        result = evolve(tasks, scorer, **given, run_dir=tmp_path / str(score), reuse=reuse)
        assert result.seed_reward == score


def test_a_killed_run_leaves_no_agent_and_no_workspace(tmp_path, scratch):
    agent = sh(f"cat; sleep 99 & echo $! > {tmp_path}/pid; kill -9 $PPID; wait")
    program = (
        "from agentdescent import Task; from agentdescent_command import CommandSolver\n"
        f"CommandSolver({agent!r}, workspace=True)('', Task('t', 'Go.'))"
    )
    done = subprocess.run([sys.executable, "-c", program], env=os.environ | {"TMPDIR": scratch})
    assert done.returncode == -signal.SIGKILL
    assert has_ended(int((tmp_path / "pid").read_text()))
    deadline = time.monotonic() + 10
    while list(scratch.iterdir()) and time.monotonic() < deadline:
        time.sleep(0.05)


def test_an_agent_behind_the_gateway_is_scored_in_its_workspace(task, monkeypatch):
    code = """import json, os, urllib.request as u
body = json.dumps({"model": "m", "messages": [{"role": "user", "content": "Hi"}]}).encode()
headers = {"authorization": "Bearer " + os.environ["OPENAI_API_KEY"]}
reply = u.urlopen(u.Request(os.environ["OPENAI_BASE_URL"] + "/chat/completions", body, headers))
open("out", "wb").write(reply.read())"""
    agent = CommandSolver([sys.executable, "-IS", "-c", code], workspace=True, gateway=True)
    with Upstream(lambda request: "from-upstream") as upstream:
        run = Gateway(agent, model_at(upstream, monkeypatch))
        done = scored([task], run, CommandScorer(sh("grep -q from-upstream out"), by="status"))
    assert done.rollouts[0].reward == 1


def test_a_new_scorer_is_never_given_an_answer_without_its_workspace(tmp_path):
    tasks = [Task(str(n), f"Task {n}.") for n in range(4)]
    options = {"strategy": "files", "initial_state": SKILL, "rounds": 1}
    options |= {"run": solver("touch out"), "reflector": str}
    evolve(tasks, CommandScorer(["true"], by="status"), run_dir=tmp_path / "old", **options)
    reward = CommandScorer(["test", "-f", "out"], by="status")
    result = evolve(tasks, reward, reuse=tmp_path / "old", run_dir=tmp_path / "new", **options)
    assert result.final_reward == 1 and result.usage["solver"].calls


def test_another_process_is_refused_before_the_agent_runs(task, tmp_path):
    with ProcessPoolExecutor(1) as pool, pytest.raises(ConfigError, match="remove the executor"):
        scored([task], solver(f"touch {tmp_path}/ran"), lambda *_: 1, executor=pool)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"skill_path": "skills"}, "skill_path has no use without workspace"),
        ({"keep_failed": True}, "keep_failed has no use without workspace"),
        ({"workspace": True, "skill_path": "../skills"}, "inside the workspace"),
        ({"workspace": True, "skill_path": "~/.claude/skills"}, "inside the workspace"),
        ({"workspace": True, "stdin": "prompt"}, "skill_path must say where"),
        ({"workspace": True, "artifact_name": "in"}, "in the way of the artifact"),
        ({}, "has files, so the solver needs workspace"),
    ],
)
def test_a_workspace_that_cannot_work_is_refused(options, cause, task):
    with pytest.raises(ConfigError, match=cause):
        scored([task], CommandSolver(["true"], **options), lambda *_: 1)


def test_a_command_as_a_model_runs_apart_from_the_users_files(tmp_path):
    (tmp_path / "reflect.sh").write_text("cat; ls; touch stray")
    assert CommandModel(["sh", "reflect.sh"], cwd=tmp_path)("$(é)") == "$(é)"
    assert not Path(tmp_path, "stray").exists()


def test_a_model_that_never_replied_stops_the_run_and_one_that_did_is_tried_again():
    model = CommandModel(sh('read -r word; echo "$word"; test "$word" = fine'))
    with pytest.raises(BackendError, match="status 1\nPlease log in"):
        model("Please log in")
    assert model("fine") == "fine"
    with pytest.raises(TransientError, match="Overloaded"):
        model("Overloaded")
