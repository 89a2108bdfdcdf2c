# /// script
# dependencies = ["nox>=2025.2.9", "uv>=0.8"]
# ///
"""The project's checks. `python -m nox` runs the default ones, and `--list` shows them all."""

import os
import shutil
import sys
from pathlib import Path

import nox
from uv import find_uv_bin

ROOT = Path(__file__).parent
MEMBERS = [ROOT / "core", *sorted(file.parent for file in ROOT.glob("plugins/*/*/pyproject.toml"))]
PEERS = ["agentdescent==0.7.0", "gepa==0.1.4"]
ROUTER_WORKLOAD = ["huggingface-hub", "numpy", "onnxruntime", "tokenizers<1"]

# The sessions share one environment: filling it takes longer than most of them do.
nox.options.default_venv_backend = "none"


@nox.session
def lint(session):
    """Check style and formatting."""
    run(session, "ruff", "check")
    run(session, "ruff", "format", "--check")


@nox.session
def types(session):
    """Type-check the source."""
    run(session, "mypy", *(member / "src" for member in MEMBERS))


@nox.session
def imports(session):
    """Check who imports whom."""
    run(session, "lint-imports", "--no-cache")


@nox.session
def tests(session):
    """Run the tests, less the slowest. Arguments go to pytest."""
    pytest(session, "not slow and not site")


@nox.session(default=False)
def slow(session):
    """Run the slowest tests: long statistical runs, and installs from the source."""
    pytest(session, "slow")


@nox.session(default=False)
def packaging(session):
    """Run only the tests that build the wheels, and use them in clean environments."""
    pytest(session, "packaging")


@nox.session
def docs(session):
    """Build the manual into site/, and try it in a browser."""
    session.env["NO_MKDOCS_2_WARNING"] = "1"  # the theme's notice about its own future
    run(session, "mkdocs", "build", "--strict")
    run(session, "pytest", "tests/docs/test_site.py")


@nox.session(default=False)
def live(session):
    """Run against a real language model, served on loopback."""
    with session.chdir(ROOT / "tests"):
        run(session, "python", "-m", "live", *session.posargs)


@nox.session(default=False)
def bench(session):
    """Run the named benchmarks, or all: `nox -s bench -- cluster "speed --seeds 1"`."""
    commands = [argument.split() for argument in session.posargs] or [[n] for n in benchmarks()]
    known = {file.stem for file in ROOT.glob("tests/benchmarks/*.py")}
    if unknown := [command[0] for command in commands if command[0] not in known]:
        session.error(f"no benchmark {unknown[0]!r}; choose from: {', '.join(benchmarks())}")
    # One peer shares this project's import name, so they get an environment of their own.
    peers = environment(session, "peers", *PEERS, *ROUTER_WORKLOAD)
    session.env["PEERS_PYTHON"] = shutil.which("python", path=peers)
    environment(session, "workspace", "--group", "bench")
    with session.chdir(ROOT / "tests"):
        for name, *arguments in commands:
            run(session, "python", "-m", f"benchmarks.{name}", *arguments)


@nox.session(default=False)
def release(session):
    """Build every wheel and sdist into dist/, or the folder given, and check them. No upload."""
    folder = Path(session.invoked_from, *session.posargs or [ROOT / "dist"])
    session.run(find_uv_bin(), "build", "--quiet", "--all-packages", "--out-dir", folder)
    tools = environment(session, "release", "--group", "release")
    built = sorted([*folder.glob("*.whl"), *folder.glob("*.tar.gz")])
    session.run(shutil.which("twine", path=tools), "check", "--strict", *built, log=False)
    session.run(shutil.which("python", path=tools), ROOT / "tests/support/archives.py", folder)


def benchmarks():
    """The modules that run as scripts, less those that need a reflector of the caller's."""
    files = sorted(ROOT.glob("tests/benchmarks/*.py"))
    scripts = [file.stem for file in files if '"__main__"' in file.read_text(encoding="utf-8")]
    return [
        name for name in scripts if not name.startswith(("_", "agent_traces", "strong_reflector"))
    ]


def pytest(session, marks):
    if npm := shutil.which("npm"):  # without it, the tests of the agent in Node skip
        quietly = ["--no-package-lock", "--ignore-scripts", "--no-audit", "--no-fund"]
        with session.chdir(ROOT / "tests/agents/node"):
            session.run(npm, "install", *quietly, "--no-update-notifier", "--loglevel=error")
    # Many tests wait for a server or a child, so one more process keeps the cores busy.
    spread = ["-n", str((os.cpu_count() or 1) + 1), "--dist", "loadgroup"]
    run(session, "pytest", *spread, "-m", marks, *session.posargs)


def run(session, program, *arguments):
    """Run a program of the environment that holds every member, editable."""
    members = [f"--editable={member}" for member in MEMBERS]
    scripts = environment(session, "workspace", "--group", "dev", *members)
    session.log(" ".join([program, *(a for a in arguments if isinstance(a, str))]))
    path = {"PATH": f"{scripts}{os.pathsep}{os.environ['PATH']}"}
    session.run(shutil.which(program, path=scripts), *arguments, env=path, log=False)


_filled = set()


def environment(session, name, *requirements):
    """The scripts folder of .nox/NAME, which is brought up to date once in each run of nox."""
    folder, uv = ROOT / ".nox" / name, find_uv_bin()
    if (name, requirements) not in _filled:
        session.log(f"Filling .nox/{name}")
        create = ["venv", "--allow-existing", "--python", sys.executable, folder]
        install = ["pip", "install", "--compile-bytecode", "--python", folder, *requirements]
        for command in (create, install):
            session.run(uv, "--quiet", "--directory", ROOT, *command, log=False)
        _filled.add((name, requirements))
    return folder / ("Scripts" if os.name == "nt" else "bin")
