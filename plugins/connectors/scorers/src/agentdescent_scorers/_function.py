"""A function of the user's own, by name."""

from __future__ import annotations

import importlib
import re
from collections.abc import Callable
from typing import Any

from agentdescent import ConfigError, nearest_choice


def load_function(function: str) -> Callable[..., Any]:
    """Import the callable named by `module:function`; a `ConfigError` says why it cannot."""
    if not re.fullmatch(r"\w+(\.\w+)*:\w+(\.\w+)*", function):
        raise ConfigError(f"{function!r} must be module:function, such as 'scoring:reward'")
    module, _, path = function.partition(":")
    try:
        found: Any = importlib.import_module(module)
    except (Exception, SystemExit) as error:
        advice = "; leave out .py" if module.endswith(".py") else ""
        cause = f"{type(error).__name__}: {error}"
        raise ConfigError(f"cannot import {module!r} ({cause}){advice}") from error
    for name in path.split("."):
        if not hasattr(found, name):
            public = [known for known in dir(found) if not known.startswith("_")]
            raise ConfigError(f"{module!r} has no {path!r}; {nearest_choice(name, public)}")
        found = getattr(found, name)
    if not callable(found):
        raise ConfigError(f"{function} is a {type(found).__name__}, not a function")
    loaded: Callable[..., Any] = found
    return loaded
