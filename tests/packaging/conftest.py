import json
import os
import subprocess
import sys

import pytest
from uv import find_uv_bin

from support.data import ROOT


def run(*command, cwd=None, status=0):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    done = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout + done.stderr * bool(status)


class Environment:
    """A clean virtual environment outside the checkout, which finds the built wheels."""

    def __init__(self, folder, wheels):
        self.folder, self._wheels = folder, wheels
        run(find_uv_bin(), "venv", "--python", sys.executable, folder / "venv", cwd=folder)

    def pip(self, *arguments):
        return run(find_uv_bin(), "pip", *arguments, "--python", "venv", cwd=self.folder)

    def install(self, *names):
        self.pip("install", "--find-links", self._wheels, *names)

    def installed(self):
        return {entry["name"] for entry in json.loads(self.pip("list", "--format=json"))}

    def run(self, program, *arguments, status=0):
        return run(self.folder / "venv/bin" / program, *arguments, cwd=self.folder, status=status)


@pytest.fixture(scope="session")
def wheels(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    run(find_uv_bin(), "build", "--all-packages", "--out-dir", folder, cwd=ROOT)
    return folder


@pytest.fixture
def environment(wheels, tmp_path):
    return Environment(tmp_path, wheels)
