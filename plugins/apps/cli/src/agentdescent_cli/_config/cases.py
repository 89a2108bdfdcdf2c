"""An Agent Skill's own cases, as its `evals/evals.json` has them."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

from agentdescent import ConfigError, Task
from agentdescent.columns import Annotation
from agentdescent.workspaces import TaskFiles
from agentdescent_cli._config.schema import read_text

Case = dict[str, Any]

_STATEMENTS = ("assertions", "expectations")
_ANSWER = "expected_output"


def holds_cases(path: Path) -> bool:
    """Whether a file is meant as a skill's cases. It may have faults all the same."""
    if path.suffix.lower() != ".json":
        return False
    try:
        _cases_in(path)
    except ConfigError:
        return path.name == "evals.json"
    return True


def skill_root(path: Path, skill: Path | None = None) -> Path:
    """Where the cases' `files` start: the skill that holds this file, or else `skill`."""
    own = path.parent.parent if path.parent.name == "evals" else path.parent
    return own if skill is None or (own / "SKILL.md").is_file() else skill


def read_cases(
    path: Path,
    skill: Path | None = None,
    *,
    expected: str | None = None,
    group: str | None = None,
    judged: bool = False,
) -> list[Task]:
    """One task for each case, or a `ConfigError` that names the case and its fault.

    A task expects the field `expected`. By default that is `expected_output`, or the statements
    of a case that has none. For a judge, which `judged` asks for, it is both.
    """
    tasks: dict[str, Task] = {}
    root = skill_root(path.absolute(), skill)
    for number, case in enumerate(_cases_in(path), 1):
        name = case.get("id", number) if isinstance(case, dict) else number
        try:
            if not isinstance(case, dict):
                raise ConfigError(f"it must be an object with a prompt, not {case!r:.60}")
            if (task_id := f"{path.stem}-{name}") in tasks:
                raise ConfigError("an earlier case has the same id")
            tasks[task_id] = Task(
                task_id,
                _prompt(case),
                _meta(case, root),
                _expected(case, expected, judged),
                group=group and _as_text(_field(case, group)),
            )
        except ConfigError as error:
            raise ConfigError(f"{path}: case {name}: {error}") from error
    if not tasks:
        raise ConfigError(f'{path} has no cases under "evals"')
    return list(tasks.values())


def _cases_in(path: Path) -> list[Any]:
    try:
        document = json.loads(read_text(path))
    except (json.JSONDecodeError, RecursionError) as error:
        raise ConfigError(f"{path} is not JSON: {error}") from error
    if not isinstance(document, dict) or not isinstance(cases := document.get("evals"), list):
        raise ConfigError(
            f'{path} is not a skill\'s cases, which are {{"evals": [...]}}; '
            "to read it as a table, name its `input` under [data]"
        )
    return cases


def _prompt(case: Case) -> str:
    if not isinstance(prompt := _field(case, "prompt"), str) or not prompt.strip():
        raise ConfigError(f"its prompt must be text, not {prompt!r:.60}")
    return prompt


def _meta(case: Case, root: Path) -> dict[str, Any]:
    """The other fields are annotations, which a scorer can read and a solver is not sent."""
    known = ("id", "prompt", "files", _ANSWER, *_STATEMENTS)
    meta: dict[str, Any] = {k: Annotation(_as_text(v)) for k, v in case.items() if k not in known}
    if statements := _statements(case):
        meta["assertions"] = Annotation(_as_text(statements))
    if files := TaskFiles(_texts(case, "files"), root):
        meta["files"] = files
    return meta


def _expected(case: Case, field: str | None, judged: bool) -> Any:
    statements, answer = _statements(case), case.get(_ANSWER)
    answer = None if answer in (None, "") else _as_text(answer)
    if field in _STATEMENTS:
        if not statements:
            raise ConfigError(f"it has no {field}")
        answer = None
    elif field is not None:
        return _as_text(_field(case, field))
    if judged and statements:
        return ({_ANSWER: answer} if answer else {}) | {"assertions": statements}
    return answer or statements or None


def _statements(case: Case) -> list[str]:
    """The two sources of the format have different names for them."""
    return list(dict.fromkeys(text for name in _STATEMENTS for text in _texts(case, name)))


def _texts(case: Case, name: str) -> list[str]:
    given = case.get(name) or []
    texts = given if isinstance(given, list) else [given]
    for text in texts:
        if not isinstance(text, str) or not text.strip():
            raise ConfigError(f"each of its {name} must be text, not {text!r:.60}")
    return texts


def _field(case: Case, name: str) -> Any:
    if case.get(name) in (None, ""):
        raise ConfigError(f"it has no {name}")
    return case[name]


def _as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
