"""Prompts that are Jinja templates, rendered from a task's inputs in Jinja's sandbox."""

from __future__ import annotations

import inspect
import json
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import cache, lru_cache
from typing import TYPE_CHECKING, Any

from attrs import evolve, frozen

from agentdescent import ConfigError, Rendered, Task, UnusableReply
from agentdescent.abilities import ChecksRun, declared, identity_of

if TYPE_CHECKING:
    import jinja2

_MOST_CHECKED = 2000
"""How many tasks a template is tried on before a run."""


class JinjaPrompt(Rendered):
    """A template. It sees `input`, which is the task's prompt, and each of `task.inputs`.

    A value that is a JSON list, object, number, `true` or `false` can be used as one.

    Raises:
        ConfigError: From any method, if the template is malformed or cannot be rendered.
    """

    def variables(self) -> frozenset[str]:
        """The names that the template reads."""
        return _compiled(str(self)).variables

    def fill(self, task: Task) -> str:
        """The text for one task."""
        compiled, given = _compiled(str(self)), {"input": task.prompt, **task.inputs}
        values = {
            name: _typed(given[name], is_prompt=given[name] is task.prompt)
            for name in compiled.variables & given.keys()
        }
        try:
            return compiled.template.render(values)
        except Exception as error:  # a template's expressions can raise anything
            unlisted = sorted(compiled.variables & (task.meta.keys() - given.keys()))
            advice = f"; list {', '.join(unlisted)} under `variables`" if unlisted else ""
            raise ConfigError(
                f"the Jinja template fails on task {task.id!r}: {error}{advice}"
            ) from error

    def messages(self, task: Task) -> list[dict[str, Any]]:
        """The user's turn if the template shows the whole input, and else the system message."""
        text, shown = self.fill(task), _compiled(str(self)).shown
        parts = {name for name, value in task.inputs.items() if _is_part(name, value, task)}
        if task.prompt and ("input" in shown or (parts and parts <= shown)):
            return Rendered("").messages(evolve(task, prompt=text))
        # By way of a placeholder, so that braces in the task's own text are left alone.
        return Rendered("{text}").messages(evolve(task, meta={"text": text}))


def with_jinja(solver: Callable[..., Any]) -> Callable[..., Any]:
    """A solver that renders the artifact as a `JinjaPrompt` for each task, and calls `solver`."""
    is_async = any(map(inspect.iscoroutinefunction, (solver, type(solver).__call__)))
    return (_AsyncSolver if is_async else _Solver)(solver)


class _Solver:
    def __init__(self, solver: Callable[..., Any]) -> None:
        self._solver = solver
        self._seed: str | None = None
        self.identity = {"template": "jinja", "solver": identity_of(solver)}

    def __call__(self, rendered: str, task: Task) -> Any:
        try:
            filled = _Filled(JinjaPrompt(rendered), task)
        except ConfigError as error:
            if self._seed in (None, rendered):
                raise
            # The fault is an edit's, and must not end the run. Nothing was sent.
            raise UnusableReply("invalid", str(error)) from error
        return self._solver(filled, task)

    def __getattr__(self, name: str) -> Any:
        """The solver's other abilities, such as its prices. A chat would bypass the template."""
        if name.startswith("_") or name == "chat":
            raise AttributeError(name)
        with suppress(AttributeError):
            return getattr(self._solver, name)
        return getattr(getattr(self._solver, "__self__", None), name)

    def check_run(
        self, seed: Rendered, tasks: Sequence[Task], budgets: Mapping[str, float | None]
    ) -> None:
        if type(seed).messages is not Rendered.messages:
            raise ConfigError(
                "this strategy makes chat turns of its own, which a Jinja template would lose; "
                "name another strategy, such as `document`"
            )
        self._seed = str(seed)
        for task in tasks[:_MOST_CHECKED]:
            JinjaPrompt(seed).fill(task)
        if check := declared(self._solver, ChecksRun):
            check(seed, tasks, budgets)


class _AsyncSolver(_Solver):
    async def __call__(self, rendered: str, task: Task) -> Any:
        return await super().__call__(rendered, task)


class _Filled(Rendered):
    _prompt: JinjaPrompt

    def __new__(cls, prompt: JinjaPrompt, task: Task) -> _Filled:
        filled = super().__new__(cls, prompt.fill(task))
        filled._prompt = prompt
        return filled

    def messages(self, task: Task) -> list[dict[str, Any]]:
        return self._prompt.messages(task)


@frozen
class _Compiled:
    template: jinja2.Template
    variables: frozenset[str]
    shown: frozenset[str]
    """The variables that are used for more than a condition."""


@cache
def _environment() -> jinja2.Environment:
    from jinja2 import StrictUndefined  # Jinja is slow to import, and most prompts are plain
    from jinja2.sandbox import ImmutableSandboxedEnvironment

    return ImmutableSandboxedEnvironment(undefined=StrictUndefined)


@lru_cache(maxsize=64)
def _compiled(source: str) -> _Compiled:
    from jinja2 import TemplateSyntaxError, meta, nodes

    try:
        tree = _environment().parse(source)
        variables = frozenset(meta.find_undeclared_variables(tree))
        template = _environment().from_string(source)
    except TemplateSyntaxError as error:
        raise ConfigError(f"line {error.lineno} of the Jinja template: {error.message}") from error
    tests = [node.test for node in tree.find_all((nodes.If, nodes.CondExpr))]  # type: ignore[attr-defined]
    tested = {id(name) for test in tests for name in (test, *test.find_all(nodes.Name))}
    shown = {name.name for name in tree.find_all(nodes.Name) if id(name) not in tested}
    return _Compiled(template, variables, variables & shown)


def _is_part(name: str, value: Any, task: Task) -> bool:
    """Whether an input is the prompt, or one of its `column: value` lines."""
    return bool(value == task.prompt) or f"{name}: {value}" in str(task.prompt)


def _typed(value: Any, is_prompt: bool) -> Any:
    """A cell is text, but `{% if vip %}` must not take `false` for true, nor loop over letters."""
    if not isinstance(value, str):
        return value
    data: Any = None
    with suppress(RecursionError, ValueError):
        data = json.loads(value.lower() if len(value) <= len("false") else value)
    kind = _KINDS.get(type(data))
    if kind is None or (is_prompt and not isinstance(data, list | dict)):
        return value
    typed = kind(data)
    typed._text = value
    return typed


class _Spelled:
    """Data that prints as its cell does, and equals that text as well as its value."""

    _text: str

    def __str__(self) -> str:
        return self._text

    def __eq__(self, other: object) -> bool:
        return self._text == other if isinstance(other, str) else super().__eq__(other)

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __hash__(self) -> int:
        return hash(self._text)


_KINDS: dict[type, Any] = {
    kind: type(kind.__name__, (_Spelled, int if kind is bool else kind), {})
    for kind in (bool, int, float, list, dict)
}
