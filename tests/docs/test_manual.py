"""The manual's examples run, and it leaves out no option."""

import re
import subprocess
import sys
import tomllib

import pytest
from attrs import fields_dict

from agentdescent import list_plugins, plugin_options
from agentdescent._engine.settings import Settings
from agentdescent_cli import main
from agentdescent_cli._config.schema import KEYS, check_tables
from support import ports
from support.cli import cli, quiz_config
from support.data import ROOT, public_data
from support.server import ModelServer

PAGES = [ROOT / "README.md", *ROOT.glob("docs/**/*.md"), *ROOT.glob("plugins/*/*/README.md")]


def text_of(*names):
    return "".join((ROOT / name).read_text(encoding="utf-8") for name in names)


def blocks(language, pages=PAGES):
    """A block that is marked `py` is an excerpt, and is not run."""
    return [
        pytest.param(block, id=f"{page.relative_to(ROOT)}-{number}")
        for page in sorted(pages)
        for number, block in enumerate(re.findall(f"(?s)```{language}\n(.*?)\n```", text_of(page)))
    ]


@pytest.mark.parametrize("code", blocks("python"))
def test_each_python_example_runs(code, tmp_path):
    done = subprocess.run(
        [sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("fragment", blocks("toml"))
def test_each_config_has_known_keys_only(fragment):
    if "project" not in (tables := tomllib.loads(fragment)):  # a plugin's own pyproject.toml
        check_tables(tables)


def test_every_page_reads_whole_on_a_code_host():
    assert not [page.name for page in PAGES if re.search(r"--8 ?<|^!!!", text_of(page), re.M)]


@pytest.mark.parametrize("name", ["agent.py", "agent.toml"])
def test_the_agent_on_its_page_is_the_one_that_is_tested(name):
    assert text_of(f"docs/examples/order-agent/{name}") in text_of("docs/your-agent.md")


PORT_PAGES = [page for page in PAGES if "Departures from the original" in text_of(page)]


@ports.needs_sandbox
@pytest.mark.parametrize("config", blocks("toml", PORT_PAGES))
def test_each_ports_config_runs(config, tmp_path):
    with ModelServer(lambda request: ports.reflect(request.text)) as server:
        path = quiz_config(tmp_path, server)
        rows = (tmp_path / "quiz.csv").read_text().splitlines()[:9]
        (tmp_path / "examples.csv").write_text("\n".join(rows))
        path.write_text(config.replace("http://127.0.0.1:11434/v1", server.url) + "\nrounds = 1")
        assert cli("run", path, "--json").json["calls"] == len(server.requests) > 0


@pytest.mark.parametrize("name", ["banking77", "clinc6", "clinc6-gepa"])
def test_each_example_config_can_be_planned(name, tmp_path):
    data = public_data(name.partition("-")[0]).parent.resolve()
    text = text_of(f"docs/examples/{name}.toml").replace("../../../shared/data", data.as_posix())
    (tmp_path / "config.toml").write_text(text)
    assert cli("plan", tmp_path / "config.toml", "--json").json["splits"]["test"]


def absent(names, text):
    return [name for name in names if not re.search(f"`{re.escape(name)}[` =]", text)]


def test_every_config_key_and_keyword_is_described():
    keys = [key for table in KEYS.values() for key in table]
    assert not absent(keys, text_of("docs/config.md", "docs/python.md"))
    assert not absent(fields_dict(Settings), text_of("docs/python.md"))


def test_every_command_and_flag_is_described():
    flags = [flag for c in main.commands.values() for p in c.params for flag in p.opts]
    names = [*main.commands, *(flag for flag in flags if flag.startswith("--"))]
    assert not absent(names, text_of("docs/cli.md"))


def test_every_plugin_and_option_is_described():
    plugins = list_plugins()
    names = {plugin.name for plugin in plugins}.union(*map(plugin_options, plugins))
    assert not absent(sorted(names), text_of(*PAGES))


def test_every_public_module_is_in_the_reference():
    reference = text_of("docs/reference.md")
    public = [f for f in ROOT.glob("plugins/*/*/src/*/__init__.py") if "__all__" in text_of(f)]
    assert not [file for file in public if f"::: {file.parent.name}\n" not in reference]
