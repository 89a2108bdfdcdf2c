import json
import os
import re
import shlex
import shutil
import subprocess
import sys

import pytest
from uv import find_uv_bin

from support.data import ROOT

_INHERITED = ("PYTHONPATH", "VIRTUAL_ENV", "UV_PROJECT_ENVIRONMENT", "UV_PYTHON")


def run(*command, cwd=None, status=0, **variables):
    inherited = {name: value for name, value in os.environ.items() if name not in _INHERITED}
    done = subprocess.run(
        command, cwd=cwd, env=inherited | variables, capture_output=True, text=True
    )
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout + done.stderr * bool(status)


class Environment:
    """A clean virtual environment outside the checkout, which finds any built wheels."""

    def __init__(self, folder, wheels=None):
        self.folder, self._venv = folder, folder / ".venv"
        self._links = ["--find-links", wheels] if wheels else []
        run(find_uv_bin(), "venv", "--python", sys.executable, self._venv, cwd=folder)

    def uv(self, *arguments):
        return run(find_uv_bin(), *arguments, cwd=self.folder, VIRTUAL_ENV=str(self._venv))

    def install(self, *names):
        self.uv("pip", "install", *self._links, *names)

    def installed(self):
        return {entry["name"] for entry in json.loads(self.uv("pip", "list", "--format=json"))}

    def run(self, program, *arguments, status=0):
        return run(self._venv / "bin" / program, *arguments, cwd=self.folder, status=status)

    def follow(self, text):
        """Run the first uv command in a page or an error, as it is written there."""
        command = re.search(r"(?:^\$ |`)uv ([^`\n]+)", text, re.MULTILINE)[1]
        return self.uv(*shlex.split(command, comments=True))

    def demo_gain(self):
        return json.loads(self.run("agentdescent", "demo", "--json"))["test"]["interval"]


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    # The tests that need the wheels share a process, so that they are built once.
    for item in items:
        if item.get_closest_marker("packaging"):
            group = "wheels" if "wheels" in item.fixturenames else "source"
            item.add_marker(pytest.mark.xdist_group(group))


@pytest.fixture(scope="session")
def wheels(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    run(find_uv_bin(), "build", "--all-packages", "--out-dir", folder, cwd=ROOT)
    return folder


@pytest.fixture
def environment(wheels, tmp_path):
    return Environment(tmp_path, wheels)


@pytest.fixture(scope="module")
def reused(wheels, tmp_path_factory):
    """For installs with `--exact`, which remove the rest. NumPy is then compiled only once."""
    return Environment(tmp_path_factory.mktemp("reused"), wheels)


@pytest.fixture
def shell(tmp_path):
    """Runs lines of bash in an empty folder, with uv but none of the tests' environment."""

    def run_lines(lines, **variables):
        first = f'set -e; uv() {{ {shlex.quote(find_uv_bin())} "$@"; }}'
        path = os.pathsep.join([f"{sys.base_prefix}/bin", os.defpath])
        script = "\n".join([first, *lines])
        return run("bash", "-c", script, cwd=tmp_path, PATH=path, **variables)

    return run_lines


@pytest.fixture
def clone(tmp_path):
    """An empty environment in a copy of the source, with no wheels."""
    for folder in ("core", "plugins"):
        shutil.copytree(ROOT / folder, tmp_path / folder, ignore=shutil.ignore_patterns("__pyc*"))
    for file in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / file, tmp_path)
    return Environment(tmp_path)
