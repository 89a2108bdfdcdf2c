"""A first config for a skill, from its own cases or from cases of when it should be used."""

from __future__ import annotations

import shlex
from pathlib import Path

from agentdescent import ConfigError
from agentdescent.workspaces import files_of
from agentdescent_cli._config.cases import read_cases
from agentdescent_cli._starter.agents import USUAL, Agent, installed_agent, named_agent
from agentdescent_cli._starter.draft import HEADER, MODEL, Draft, line, relative
from agentdescent_cli._starter.few_cases import how_many_would_do, rows_to_test, what_they_can_show
from agentdescent_cli._starter.skill_cases import TRIGGER, SkillCases, rivals_of, trigger_files
from agentdescent_cli._terminal.text import command, count, near
from agentdescent_data import fold, read_table, read_tasks

_PASSES, _LEAST_SEARCH, _MOST_SEARCH = 6, 40, 600

_WORK = """\
{header}
[data]
{path}
{test}

[artifact]
{directory}

{actors}

[score]
name = "judge" # checks each of a case's statements, or else its expected output

[run]
max_calls = {max_calls} # never passed; a case takes two, one to do it and one to judge it
max_concurrency = 4 # calls in flight at once
"""
_AGENT = """\
[solver] # your coding agent
{solve}
stdin = "prompt"
workspace = true # each case runs in a fresh folder, with its files and a copy of the skill
{skill_path} # where the agent looks for skills
timeout = 600 # seconds for a case
# keep_failed = true # keeps the folders of the cases that failed

[reflector] # writes the edits, and judges
{reflect}"""
_TRIGGERING = """\
{header}
[data]
{path}
{input}
{expected}
{test}

[artifact]
{directory}
strategy = "description" # only the description changes

[solver]
name = "trigger"
{rivals} # your other skills, or folders of them
{actors}

[score]
name = "trigger"

[constraints]
false_trigger = {{ max = "seed" }} # it may not be chosen wrongly more often than it is now

[run]
max_calls = {max_calls} # never passed
max_concurrency = 8 # calls in flight at once
"""


def skill_draft(cases: SkillCases, agent_line: str | None, folder: Path) -> Draft:
    """The config, with its paths from `folder`."""
    agent = None if agent_line is None else named_agent(agent_line, folder)
    return (_triggering if cases.of_triggering else _work)(cases, agent, folder)


def _work(cases: SkillCases, named: Agent | None, folder: Path) -> Draft:
    tasks = read_cases(cases.path, cases.skill, judged=True)
    if bare := [task.id for task in tasks if task.expected is None]:
        raise ConfigError(
            f"{cases.path}: {bare[0]!r} has no expected_output or assertions to judge it by"
        )
    agent, notes = named or installed_agent(), []
    has_scripts = (cases.skill / "scripts").is_dir()
    if not agent and (has_scripts or any(map(files_of, tasks))):
        agent = USUAL
        notes += ["No coding agent was found: put yours under [solver] and [reflector]."]
    elif not agent:
        notes += [
            "No coding agent was found, so the skill is sent to a model as its prompt. Name the "
            "model under [model], or run init again with --agent."
        ]
    if agent and agent.allow_scripts and has_scripts:
        notes += [
            "The agent may edit files, but not run the skill's scripts. To let it, which gives it "
            f"your shell, add {agent.allow_scripts} to [solver] command."
        ]
    actors = f"[model]\n{MODEL}"
    if agent:
        actors = _AGENT.format(
            solve=line("command", agent.solve),
            skill_path=line("skill_path", agent.skill_path),
            reflect=line("command", agent.reflect),
        )
    text = _WORK.format(
        **_shared(cases, len(tasks), folder), actors=actors, max_calls=2 * _rollouts(len(tasks))
    )
    for other in trigger_files(cases.skill):
        again = command("init", other, "--output", "triggering.toml")
        notes += [f"To improve when the skill is chosen: {again}"]
    return _draft(cases, text, len(tasks), agent, notes, ("prompt", None, "judge"))


def _triggering(cases: SkillCases, agent: Agent | None, folder: Path) -> Draft:
    columns = {fold(column): column for column in read_table(cases.path).columns}
    query = columns.get("query") or columns.get("prompt") or "query"
    tasks = read_tasks(cases.path, input=query, expected=columns[TRIGGER])
    rivals = rivals_of(cases.skill)
    notes = [] if rivals else ["No other skill is beside it: name yours as [solver] rivals."]
    if len({fold(task.expected) for task in tasks}) == 1:
        notes += ["Add cases of the other kind, or a description could win by ignoring them."]
    actors = f"\n[model] # chooses among the skills, and writes the edits\n{MODEL}"
    if agent:
        solver = f"{line('command', agent.solve)}\n{line('skill_path', agent.skill_path)}"
        actors = f"{solver}\n\n[reflector]\n{line('command', agent.reflect)} # writes the edits"
    text = _TRIGGERING.format(
        **_shared(cases, len(tasks), folder),
        input=line("input", query),
        expected=line("expected", columns[TRIGGER]),
        rivals=line("rivals", [relative(rival, folder) for rival in rivals]),
        actors=actors,
        max_calls=_rollouts(len(tasks)) + (0 if agent else 100),
    )
    return _draft(cases, text, len(tasks), agent, notes, (query, columns[TRIGGER], "trigger"))


def _shared(cases: SkillCases, rows: int, folder: Path) -> dict[str, str]:
    if rows < 2:
        raise ConfigError(f"{cases.path} has one case, and a run needs two. {how_many_would_do()}")
    test = rows_to_test(rows)
    why = "cases that the search never sees" if test else "too few cases; with more, set a third"
    return {
        "header": HEADER,
        "path": line("path", relative(cases.path, folder)),
        "test": f"test = {test} # {why}",
        "directory": line("directory", relative(cases.skill, folder)),
    }


def _draft(
    cases: SkillCases,
    text: str,
    rows: int,
    agent: Agent | None,
    notes: list[str],
    choices: tuple[str, str | None, str],
) -> Draft:
    what = "of when the skill should be chosen" if cases.of_triggering else "of the skill's work"
    facts = [
        ("Data", f"{count(rows, 'case')} {what}, in {near(cases.path)}"),
        ("Skill", near(cases.skill)),
        *([("Agent", shlex.join(agent.solve))] if agent else []),
    ]
    asked, expected, scorer = choices
    notes = [*what_they_can_show(rows), *notes]
    return Draft(text, cases.skill, rows, [asked], expected, scorer, facts, notes, not agent)


def _rollouts(rows: int) -> int:
    test = rows_to_test(rows)
    return 2 * test + max(_LEAST_SEARCH, min(_MOST_SEARCH, _PASSES * (rows - test)))
