"""`agentdescent init`."""

from __future__ import annotations

from pathlib import Path

import click

from agentdescent import ConfigError
from agentdescent_cli._commands.common import PATH, json_option
from agentdescent_cli._config.schema import no_such_path, read_text
from agentdescent_cli._starter.guess import guess
from agentdescent_cli._starter.template import config_text
from agentdescent_cli._terminal.text import command, count, facts, near, print_json


@click.command()
@click.argument("data", type=PATH)
@click.option(
    "--output", type=PATH, default="agentdescent.toml", show_default=True, help="The new config."
)
@click.option("--prompt", type=PATH, help="The prompt that you have. Without it, one is written.")
@click.option("--input", "inputs", multiple=True, metavar="COLUMN", help="What the model is given.")
@click.option("--expected", metavar="COLUMN", help="The right answer.")
@click.option("--encoding", default="utf-8", show_default=True, help="Of a text file.")
@click.option("--sheet", help="Of a workbook.")
@json_option
def init(
    data: Path,
    output: Path,
    prompt: Path | None,
    inputs: tuple[str, ...],
    expected: str | None,
    encoding: str,
    sheet: str | None,
    as_json: bool,
) -> None:
    """Look at a file of examples, and write a config for it. Nothing is overwritten."""
    if not data.exists():
        raise no_such_path(data)
    if output.exists() or output.is_symlink():
        raise ConfigError(f"{output} exists already; name another with --output")
    found = guess(data, list(inputs), expected, encoding, sheet)
    artifact = prompt or output.with_name(f"{output.stem}-prompt.md")
    if prompt:
        read_text(prompt)
    elif artifact.exists() or artifact.is_symlink():
        raise ConfigError(f"{artifact} exists already; to begin from it, add --prompt {artifact}")
    text = config_text(found, output.parent, artifact, has_prompt=prompt is not None)
    output.parent.mkdir(parents=True, exist_ok=True)
    if not prompt:
        _create(artifact, found.starter_prompt)
    _create(output, text)
    if as_json:
        guesses = {"input": found.inputs, "expected": found.expected, "scorer": found.scorer}
        print_json({"config": str(output), "artifact": str(artifact), **guesses})
        return
    facts(
        [
            ("Data", f"{count(len(found.answers), 'row')}: {found.description}"),
            ("Input", ", ".join(found.inputs)),
            ("Expected", found.expected),
            ("Prompt", near(artifact) + ("" if prompt else " (a starter: make it your own)")),
            ("Config", f"{near(output)} (name your model under [model])"),
            ("Next", command("plan", output)),
        ]
    )


def _create(path: Path, text: str) -> None:
    with path.open("x", encoding="utf-8") as file:
        file.write(text)
