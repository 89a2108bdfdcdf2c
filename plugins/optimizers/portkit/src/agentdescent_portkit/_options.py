"""Options with a range."""

import math
from typing import Any

from attrs import Attribute, field

from agentdescent import ConfigError


def option(default: Any, *, least: float = -math.inf, most: float = math.inf) -> Any:
    """A keyword of a port. A number outside `least` to `most` is a `ConfigError`."""

    def check(_: object, attribute: "Attribute[Any]", value: Any) -> None:
        if isinstance(value, int | float) and not least <= value <= most:
            wanted = f"at least {least}" if most == math.inf else f"from {least} to {most}"
            raise ConfigError(f"{attribute.name} must be {wanted}, not {value!r}")

    return field(default=default, validator=check, kw_only=True)
