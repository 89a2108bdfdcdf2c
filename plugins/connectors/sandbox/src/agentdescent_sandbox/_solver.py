"""An artifact's own code as the solver."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from attrs import asdict, fields_dict

from agentdescent import ConfigError, Rendered, Task, nearest_choice
from agentdescent.abilities import HasIdentity, HasWarnings, IsPriced, declared, supports
from agentdescent.chat import require_plain
from agentdescent_sandbox._sandbox import Sandbox


class SandboxSolver:
    """Runs a function of the artifact's Python files as `function(prompt, llm)`, in a sandbox.

    Args:
        function: `module:function`, where the module is one of the artifact's files.
        model: What `llm` asks.
        sandbox: A `Sandbox`, or a table of its options.
    """

    metered = True

    def __init__(
        self,
        function: str = "agent:solve",
        model: Callable[[str], Any] | None = None,
        sandbox: Sandbox | Mapping[str, Any] | None = None,
    ) -> None:
        if not re.fullmatch(r"\w+(\.\w+)*:\w+", function):
            raise ConfigError(f"{function!r} must be module:function, such as 'agent:solve'")
        self.function, self.model, self.sandbox = function, model, sandbox_of(sandbox)

    @property
    def identity(self) -> dict[str, Any]:
        """The options that must be the same when a run is resumed."""
        model = self.model.identity if supports(self.model, HasIdentity) else None
        return {"function": self.function, "model": model, "sandbox": asdict(self.sandbox)}

    @property
    def priced(self) -> bool | None:
        return self.model.priced if supports(self.model, IsPriced) else None

    @property
    def warnings(self) -> Sequence[str]:
        return [*self.sandbox.warnings, *declared(self.model, HasWarnings, ())]

    def check_run(self, seed: Rendered, tasks: Sequence[Task], budgets: object) -> None:
        for task in tasks:
            require_plain(task, "the sandbox")

    def __call__(self, rendered: Rendered, task: Task) -> Any:
        files = dict(rendered.state)
        module = self.function.partition(":")[0].replace(".", "/")
        # An artifact with no Python files is itself the source of the module.
        if not any(path.endswith(".py") for path in files):
            files = {f"{module}.py": str(rendered)}
        return self.sandbox.call(files, self.function, [task.prompt], self.model)


def sandbox_of(given: Sandbox | Mapping[str, Any] | None) -> Sandbox:
    if isinstance(given, Sandbox):
        return given
    if not isinstance(given, Mapping | None):
        raise ConfigError(f"sandbox must be a table of options, not {given!r}")
    for name in given or ():
        if name not in (known := fields_dict(Sandbox)):
            raise ConfigError(f"the sandbox has no option {name!r}; {nearest_choice(name, known)}")
    try:
        return Sandbox(**given or {})
    except (TypeError, ValueError) as error:
        raise ConfigError(f"the sandbox refused its options: {error.args[0]}") from error
