"""The limits, against files and a server that each test sets up."""

import os
import sys
import textwrap
import uuid

import psutil
import pytest

from agentdescent import ConfigError, Task, UnusableReply, evaluate, evolve, resolve
from agentdescent_files import Files
from agentdescent_sandbox import Sandbox
from support import quiz
from support.ports import needs_sandbox
from support.server import ModelServer, Reply


def module(body):
    return "import os, sys\ndef solve(task, llm):\n" + textwrap.indent(body, "    ")


def call(body, task="", model=None, **limits):
    return Sandbox(**limits).call({"agent.py": module(body)}, "agent:solve", [task], model)


def failure(body, task="", model=None, **limits):
    with pytest.raises(UnusableReply) as raised:
        call(body, task, model, **limits)
    return raised.value


@needs_sandbox
def test_a_program_imports_its_files_prints_freely_and_asks_the_model():
    files = {"agent.py": module("from lib import x\nprint('{')\nreturn [x.N, llm(task)]")}
    result = Sandbox().call(files | {"lib/x.py": "N = 1"}, "agent:solve", ["é"], str.upper)
    assert result == [1, "É"]


@needs_sandbox
def test_it_sees_none_of_the_users_files_or_environment(tmp_path, monkeypatch):
    (secret := tmp_path / "secret").write_text("mine")
    monkeypatch.setenv("MY_KEY", "mine")
    assert call("return os.path.exists(task)", str(secret), unsafe_no_isolation=True)
    assert not call("return os.path.exists(task)", str(secret))
    assert not call("return os.path.exists(task)", os.environ["HOME"])
    assert "MY_KEY" not in call("return dict(os.environ)")


@needs_sandbox
def test_it_cannot_reach_a_server_on_loopback():
    connect = "import socket\nsocket.create_connection(('127.0.0.1', task), 5)\nreturn 'in'"
    with ModelServer(None) as server:
        port = int(server.url.split(":")[2].removesuffix("/v1"))
        assert call(connect, port, unsafe_no_isolation=True) == "in"
        assert "Error" in failure(connect, port).detail


@needs_sandbox
def test_it_writes_only_to_a_small_scratch_directory_that_does_not_last():
    assert call("return open('note', 'w').write('abc')") == 3
    assert call("return os.listdir()") == ["agent.py"]
    assert "Read-only" in failure("open('/note', 'w')").detail
    assert "No space" in failure("open('big', 'wb').write(bytes(3 << 20))", scratch_mb=1).detail


@needs_sandbox
@pytest.mark.parametrize(
    ("body", "limits", "cause", "detail"),
    [
        ("while True: pass", {"timeout": 1}, "timeout", "1 s"),
        ("1 / 0", {}, "crash", "line 4"),
        ("os._exit(3)", {}, "crash", "without an answer"),
        ("while True: print('x' * 999)", {"max_output": 9999}, "output-limit", "9999"),
        ("bytearray(200 << 20)", {"memory_mb": 128}, "memory", "memory"),
        ("while True: llm('a')", {"max_model_calls": 3}, "call-limit", "3 times"),
        ("llm(7)", {}, "crash", "takes text"),
        ("llm('a', 9)", {}, "crash", "temperature"),
    ],
)
def test_each_failure_has_its_cause_and_leaves_no_process(body, limits, cause, detail):
    mark = uuid.uuid4().hex
    child = f"import subprocess; subprocess.Popen(['sh', '-c', 'sleep 99; : {mark}'])"
    error = failure(f"{child}\n{body}", model=str, **limits)
    assert error.cause == cause and detail in error.detail
    left = [p for p in psutil.process_iter(["cmdline"]) if mark in str(p.info["cmdline"])]
    assert not psutil.wait_procs(left, timeout=10)[1]


@needs_sandbox
def test_the_count_of_processes_is_limited():
    starting = (
        "import subprocess\nreturn len([subprocess.Popen(['sleep', '9']) for _ in range(task)])"
    )
    assert call(starting, 2, max_processes=4) == 2
    assert "BlockingIOError" in failure(starting, 6, max_processes=4).detail


def test_without_bubblewrap_it_refuses_unless_told_in_so_many_words(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(ConfigError, match=r"bwrap is not on PATH.*unsafe_no_isolation"):
        Sandbox()
    assert call("return 1", unsafe_no_isolation=True) == 1


@pytest.mark.parametrize(
    "said",
    [
        "setting up uid map: Permission denied",
        "loopback: Failed RTM_NEWADDR: Operation not permitted",
    ],
)
def test_a_denial_by_apparmor_names_its_cure(said, tmp_path, monkeypatch):
    (tmp_path / "bwrap").write_text(f"#!/bin/sh\necho 'bwrap: {said}' >&2\nexit 1\n")
    (tmp_path / "bwrap").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(ConfigError, match="apparmor_restrict_unprivileged_userns=0"):
        Sandbox()


def test_on_macos_no_limit_on_memory_is_set_and_the_user_is_told(monkeypatch):
    options = {"unsafe_no_isolation": True, "memory_mb": 99}
    limit = "import resource\nreturn resource.getrlimit(resource.RLIMIT_AS)[0]"
    monkeypatch.setattr(sys, "platform", "darwin")
    assert call(limit, **options) != 99 << 20
    (warning,) = resolve("solver", {"name": "sandbox", "sandbox": options}).warnings
    assert "memory_mb has no effect" in warning


def test_a_wrong_option_is_refused_by_name():
    with pytest.raises(ConfigError, match="did you mean 'timeout'"):
        resolve("solver", {"name": "sandbox", "sandbox": {"timeot": 1}})


@needs_sandbox
def test_model_calls_count_against_the_budget_and_a_cut_off_reply_is_no_answer():
    def reply(request):
        return Reply("half", "length") if request.prompt == "long" else request.prompt

    with ModelServer(reply) as server:
        model = resolve("model", {"name": "openai", "model": "m", "base_url": server.url})
        done = evaluate(
            [Task(text, text, expected=2 * text) for text in ("a", "b", "long")],
            quiz.reward,
            run=resolve("solver", "sandbox", model=model),
            strategy=Files(),
            initial_state={"agent.py": module("return llm(task) + llm(task)")},
        )
    assert [(r.reward, r.problem) for r in done.rollouts] == [(1, ""), (1, ""), (0, "cut-off")]
    assert done.calls == len(server.requests) == 5


@needs_sandbox
def test_the_reason_for_a_crash_reaches_the_proposer():
    reflector = quiz.Counted(
        lambda prompt: '<file path="agent.py">\n' + module("return 'right'</file>")
    )
    result = evolve(
        quiz.questions(5),
        quiz.reward,
        run=resolve("solver", "sandbox"),
        reflector=reflector,
        strategy=Files(),
        initial_state={"agent.py": module("return {}['missing']")},
        rounds=2,
    )
    assert "KeyError: 'missing'" in reflector.calls[0][0]
    assert (result.seed_reward, result.final_reward) == (0, 1)
