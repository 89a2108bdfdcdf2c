"""`agentdescent demo`."""

from __future__ import annotations

from importlib.resources import files
from pathlib import Path

import click

from agentdescent_cli._commands.common import PATH, json_option
from agentdescent_cli._commands.run import run_config
from agentdescent_cli._config.schema import load_config
from agentdescent_cli._terminal.text import near, say

_FILES = ("demo.toml", "tickets.csv", "queues.txt")


@click.command()
@click.option(
    "--dir",
    "folder",
    type=PATH,
    default="agentdescent-demo",
    show_default=True,
    help="Where to put the demo's files. Any that are there already are kept.",
)
@click.option("--model-folder", type=PATH, help="A copy of MiniLM, in place of the download.")
@json_option
def demo(folder: Path, model_folder: Path | None, as_json: bool) -> None:
    """Teach a small real model to route support tickets. It needs no key.

    The first time, it downloads MiniLM (90 MB) from Hugging Face.
    """
    folder.mkdir(parents=True, exist_ok=True)
    for name in _FILES:
        if not (folder / name).exists():
            (folder / name).write_bytes((files("agentdescent_cli") / "demo" / name).read_bytes())
    config = load_config(folder / _FILES[0])
    if model_folder:
        config.model["folder"] = str(model_folder.absolute())
    say(f"Routing {near(folder / _FILES[1])}, as {near(config.path)} says.", stderr=True)
    run_config(config, None, as_json)
