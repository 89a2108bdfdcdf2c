import sys

import psutil
import pytest

from agentdescent import BackendError, ConfigError, Task, TransientError, UnusableReply
from agentdescent_command import CommandScorer, CommandSolver

TASK = Task("t", "$(touch made); `x` 'é' {artifact}", expected="yes")


def python(code, *arguments):
    return [sys.executable, "-c", f"import json, os, subprocess, sys\n{code}", *arguments]


def test_the_task_and_the_artifact_arrive_as_data(tmp_path):
    echo = python(
        "r = json.load(sys.stdin); print(r['prompt'], open(sys.argv[1]).read())", "{artifact}"
    )
    assert CommandSolver(echo, cwd=tmp_path)("; rm", TASK) == f"{TASK.prompt} ; rm"
    assert not list(tmp_path.iterdir())


def test_a_hung_command_is_stopped_with_its_children(tmp_path):
    hang = python(
        "child = subprocess.Popen(['sleep', '99'], start_new_session=True)\n"
        "open('pid', 'w').write(str(child.pid)); child.wait()"
    )
    with pytest.raises(UnusableReply, match="timeout"):
        CommandSolver(hang, cwd=tmp_path, timeout=2)("", TASK)
    pid = int((tmp_path / "pid").read_text())
    left = [process for process in psutil.process_iter() if process.pid == pid]
    assert all(p.status() == psutil.STATUS_ZOMBIE for p in psutil.wait_procs(left, 2)[1])


@pytest.mark.parametrize(
    ("code", "error", "cause"),
    [
        ("sys.exit('no good')", UnusableReply, "no good"),
        ("while True: print('x' * 9999)", UnusableReply, "output-limit"),
        ("sys.exit(75)", TransientError, "status 75"),
        ("sys.exit(78)", BackendError, "status 78"),
    ],
)
def test_each_failure_has_its_kind(code, error, cause):
    with pytest.raises(error, match=cause):
        CommandSolver(python(code))("", TASK)


def test_a_scorer_prints_its_score_or_exits_with_it():
    printing = python(
        "print(json.dumps({'score': 0.5, 'feedback': json.load(sys.stdin)['output']}))"
    )
    assert CommandScorer(printing)(TASK, "an answer").feedback == "an answer"
    failing = CommandScorer(python("sys.exit('2 tests failed')"), by="status")(TASK, "")
    assert (failing.value, failing.feedback) == (0, "2 tests failed")


@pytest.mark.parametrize(
    ("command", "cause"), [("ls -l", "a list"), (["no-such-agent"], "missing")]
)
def test_a_command_that_cannot_start_is_refused_beforehand(command, cause):
    with pytest.raises(ConfigError, match=cause):
        CommandSolver(command)
