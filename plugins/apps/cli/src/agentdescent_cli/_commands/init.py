"""`agentdescent init`."""

from __future__ import annotations

from pathlib import Path

import click
from click.core import ParameterSource

from agentdescent import ConfigError
from agentdescent_cli._commands.common import PATH, json_option
from agentdescent_cli._config.schema import no_such_path, read_text
from agentdescent_cli._starter.asking import Asker, at_a_terminal
from agentdescent_cli._starter.draft import Draft
from agentdescent_cli._starter.examples import SCORERS, Given, study
from agentdescent_cli._starter.skill_cases import find_cases
from agentdescent_cli._starter.skills import skill_draft
from agentdescent_cli._starter.template import examples_draft
from agentdescent_cli._terminal.text import command, facts, near, print_json

_FOR_SKILLS = ("skill", "agent")
_FOR_TABLES = ("prompt", "inputs", "expected", "scorer", "criteria", "encoding", "sheet")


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
@click.option("--skill", type=PATH, metavar="DIR", help="The skill, if its cases lie elsewhere.")
@click.option("--agent", metavar="COMMAND", help="The coding agent that runs a skill.")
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
    skill: Path | None,
    agent: str | None,
    as_json: bool,
) -> None:
    """Write a config for a file of examples, or for a skill's folder. Nothing is overwritten."""
    if not data.exists():
        raise no_such_path(data)
    asker = Asker(at_a_terminal() and not as_json)
    if cases := find_cases(data, skill, asker):
        _refuse_flags(_FOR_TABLES, "a skill's cases")
        output = _outside(cases.skill, output)
        _require_new(output, "name another with --output")
        draft = skill_draft(cases, agent, output.parent)
    else:
        _refuse_flags(_FOR_SKILLS, f"{data}, which does not hold a skill's cases")
        _require_new(output, "name another with --output")
        artifact = prompt or output.with_name(f"{output.stem}-prompt.md")
        if not prompt:
            _require_new(artifact, f"to begin from it, add --prompt {artifact}")
        given = Given(
            inputs=inputs,
            expected=expected,
            scorer=scorer,
            criteria=criteria,
            encoding=encoding,
            sheet=sheet,
            prompt=read_text(prompt) if prompt else "",
        )
        found = study(data, given, asker)
        draft = examples_draft(found, data, artifact, output.parent, is_new=not prompt)
    output.parent.mkdir(parents=True, exist_ok=True)
    if draft.starter:
        _create(draft.artifact, draft.starter)
    _create(output, draft.text)
    _print(draft, output, as_json)


def _print(draft: Draft, output: Path, as_json: bool) -> None:
    if as_json:
        paths = {"config": str(output), "artifact": str(draft.artifact)}
        choices = {"input": draft.inputs, "expected": draft.expected, "scorer": draft.scorer}
        print_json(paths | choices | {"rows": draft.rows, "notes": draft.notes})
        return
    config = near(output) + " (name your model under [model])" * draft.has_model
    notes = [("Note", note) for note in draft.notes]
    facts([*draft.facts, ("Config", config), *notes, ("Next", command("plan", output))])


def _is_given(name: str | None) -> bool:
    source = click.get_current_context().get_parameter_source(name or "")
    return source is ParameterSource.COMMANDLINE


def _refuse_flags(names: tuple[str, ...], what: str) -> None:
    for option in init.params:
        if option.name in names and _is_given(option.name):
            raise ConfigError(f"{option.opts[0]} has no use for {what}; remove it")


def _outside(skill: Path, output: Path) -> Path:
    """A config and its runs would be shipped with the skill that held them."""
    if not output.resolve().is_relative_to(skill.resolve()):
        return output
    if _is_given("output"):
        raise ConfigError(f"{output} is inside the skill; give --output a place outside it")
    return skill.parent / output.name


def _require_new(path: Path, advice: str) -> None:
    if path.exists() or path.is_symlink():
        raise ConfigError(f"{path} exists already; {advice}")


def _create(path: Path, text: str) -> None:
    with path.open("x", encoding="utf-8") as file:
        file.write(text)
