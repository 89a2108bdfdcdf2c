"""`agentdescent init`."""

from __future__ import annotations

from pathlib import Path

import click

from agentdescent import ConfigError
from agentdescent_cli._commands.common import PATH, json_option
from agentdescent_cli._config.schema import no_such_path, read_text
from agentdescent_cli._starter.asking import Asker, at_a_terminal
from agentdescent_cli._starter.examples import SCORERS, Given, study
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
@click.option("--scorer", type=click.Choice(SCORERS), help="How an answer is scored.")
@click.option(
    "--criteria", metavar="TEXT", help="What a judge looks for, where rows have no answer."
)
@click.option("--encoding", default="utf-8", show_default=True, help="Of a text file.")
@click.option("--sheet", help="Of a workbook.")
@json_option
def init(
    data: Path,
    output: Path,
    prompt: Path | None,
    inputs: tuple[str, ...],
    expected: str | None,
    scorer: str | None,
    criteria: str | None,
    encoding: str,
    sheet: str | None,
    as_json: bool,
) -> None:
    """Look at a file of examples, and write a config for it. Nothing is overwritten."""
    if not data.exists():
        raise no_such_path(data)
    if output.exists() or output.is_symlink():
        raise ConfigError(f"{output} exists already; name another with --output")
    artifact = prompt or output.with_name(f"{output.stem}-prompt.md")
    if not prompt and (artifact.exists() or artifact.is_symlink()):
        raise ConfigError(f"{artifact} exists already; to begin from it, add --prompt {artifact}")
    given = Given(
        inputs=inputs,
        expected=expected,
        scorer=scorer,
        criteria=criteria,
        encoding=encoding,
        sheet=sheet,
        prompt=read_text(prompt) if prompt else "",
    )
    found = study(data, given, Asker(at_a_terminal() and not as_json))
    text = config_text(found, data, artifact, output.parent)
    output.parent.mkdir(parents=True, exist_ok=True)
    if not prompt:
        _create(artifact, found.kind.prompt)
    _create(output, text)
    asked, answer = found.columns["input"], found.columns["expected"]
    if as_json:
        guesses = {"input": asked, "expected": answer, "scorer": found.kind.scorer}
        about = {"rows": found.rows, "notes": found.notes}
        print_json({"config": str(output), "artifact": str(artifact), **guesses, **about})
        return
    facts(
        [
            ("Data", f"{count(found.rows, 'row')}: the answers are {found.kind.description}"),
            ("Input", ", ".join(asked)),
            *([("Expected", answer)] if answer else []),
            ("Scorer", found.kind.scorer),
            ("Prompt", near(artifact) + ("" if prompt else " (a starter: make it your own)")),
            ("Config", f"{near(output)} (name your model under [model])"),
            *(("Note", note) for note in found.notes),
            ("Next", command("plan", output)),
        ]
    )


def _create(path: Path, text: str) -> None:
    with path.open("x", encoding="utf-8") as file:
        file.write(text)
