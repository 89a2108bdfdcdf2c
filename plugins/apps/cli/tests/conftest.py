import pytest

from support.cli import cli, quiz_config, teacher
from support.server import ModelServer


@pytest.fixture
def server():
    with ModelServer(teacher) as server:
        yield server


@pytest.fixture
def finished(server, tmp_path):
    """The directory of a run that has improved `prompt.md`."""
    cli("run", quiz_config(tmp_path, server))
    return tmp_path / "runs/quiz"
