"""The commands that the READMEs and the errors give, run on the source."""

import pytest

from support import ports
from support.cli import quiz_config
from support.data import ROOT
from support.server import ModelServer

pytestmark = pytest.mark.packaging

ON_DASK = """
from agentdescent import Task, evolve

if __name__ == "__main__":
    tasks = [Task(str(n), "?") for n in range(10)]
    cluster = {"name": "dask", "workers": 1}
    result = evolve(
        tasks, lambda *_: 1, run=lambda *_: "", propose=lambda *_: "", rounds=1, executor=cluster
    )
    print(result.final_reward)
"""
ADDING = "## Adding the command line and a model client"


def readme(folder):
    return (ROOT / folder / "README.md").read_text(encoding="utf-8")


def reply(request):
    return (ports.reflect if request.body["model"] == "writer" else ports.answer)(request.text)


@pytest.mark.slow
def test_the_first_command_ends_in_the_demo_and_an_error_leads_to_the_extra(clone):
    assert "Better" in clone.follow(readme("."))
    assert not clone.installed() & {"dspy", "dask", "matplotlib", "pytest"}

    error = clone.run("python", "-c", ON_DASK, status=1).splitlines()[-1]
    assert "`dask` extra" in error
    clone.follow(error)
    assert float(clone.uv("run", "python", "-c", ON_DASK)) == 1

    clone.uv("sync", "--extra", "all")
    assert clone.installed() >= {"dspy", "distributed"}


@pytest.mark.timeout(600)
@pytest.mark.skipif(not (ROOT / ".git").exists(), reason="this copy is not a git checkout")
@pytest.mark.slow
def test_with_pip_from_a_git_url_and_an_extra(clone):
    # The libraries and build tools come by a quicker way, so that pip has only ours to build.
    libraries = clone.uv("export", "--no-emit-workspace", "--no-hashes")
    (clone.folder / "libraries.txt").write_text(libraries)
    clone.install("-r", "libraries.txt", "pip", "flit_core", "hatchling")
    bundle = f"agentdescent-all[dask] @ git+{ROOT.as_uri()}"
    clone.run("pip", "install", "--no-build-isolation", "--no-compile", bundle)
    assert clone.installed() & {"distributed", "dspy"} == {"distributed"}
    assert clone.demo_gain()[0] > 0


def test_an_optimizers_readme_leads_from_it_alone_to_a_run_from_a_config(clone):
    clone.install("--no-editable", "./plugins/optimizers/gepa")
    clients, command = readme("plugins/optimizers/gepa").split("\n$ ")[1:]
    clone.follow(f"$ {clients}")
    assert clone.installed() & {"openai", "click"} == {"openai"}
    clone.follow(f"$ {command}")
    (clone.folder / "plugins").rename(clone.folder / "gone")  # the install outlives the clone
    with ModelServer(reply) as server:
        config = quiz_config(clone.folder, server, policies={"aggregator": "gepa"})
        assert "Better" in clone.run("agentdescent", "run", config)


def test_every_optimizers_readme_gives_the_same_commands():
    folders = [file.parent for file in ROOT.glob("plugins/optimizers/*/pyproject.toml")]
    sections = {readme(each).partition(ADDING)[2] for each in folders if each.name != "portkit"}
    assert len(sections) == 1 and all(sections)
