"""The headers that the user adds to each request, and the secrets among them."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping

from attrs import field, frozen

from agentdescent import ConfigError

SECRET_NAME = re.compile(
    r"key|token|auth|secret|pass|cookie|credential|signature|^(sig|code)$", re.I
)
_KEY_HEADERS = ("authorization", "api-key", "x-api-key")
_OWN_HEADERS = ("host", "content-length", "content-type", "transfer-encoding")
_VARIABLE = re.compile(r"\$\{(\w+)\}")


@frozen
class Headers:
    values: Mapping[str, str] = field(factory=dict, repr=False)
    """By their names in lower case."""
    secrets: tuple[str, ...] = field(default=(), repr=False)

    @classmethod
    def of(cls, given: Mapping[str, str] | None) -> Headers:
        """No error shows a value, since any of them may be a key."""
        if not isinstance(given, Mapping | None):
            raise ConfigError('extra_headers must be a table, such as { api-key = "${MY_KEY}" }')
        values: dict[str, str] = {}
        secrets: list[str] = []
        for name, written in (given or {}).items():
            if not (isinstance(name, str) and re.fullmatch(r"[\w.-]+", name, re.ASCII)):
                raise ConfigError("a name in extra_headers holds a character that no header has")
            if name.lower() in _OWN_HEADERS:
                raise ConfigError(f"extra_headers cannot set {name!r}, which the client controls")
            if name.lower() in values:
                raise ConfigError(f"extra_headers sets {name!r} twice")
            values[name.lower()] = value = _expanded(name, written)
            secrets += [_from_environment(name, each) for each in _VARIABLE.findall(written)]
            if SECRET_NAME.search(name):
                secrets.append(value.split()[-1])  # without a scheme, such as `Bearer`
        return cls(values, tuple(secrets))

    @property
    def key_header(self) -> str | None:
        """The one that takes the place of the usual key, if there is one."""
        return next((name for name in _KEY_HEADERS if name in self.values), None)


def _expanded(name: str, written: object) -> str:
    if not isinstance(written, str):
        raise ConfigError(f"the value of {name!r} in extra_headers must be text")
    value = _VARIABLE.sub(lambda match: _from_environment(name, match[1]), written).strip()
    if not re.fullmatch(r"[ -~]+", value):
        raise ConfigError(f"the value of {name!r} in extra_headers must be one line of ASCII text")
    return value


def _from_environment(header: str, variable: str) -> str:
    if not (value := os.environ.get(variable, "").strip()):
        raise ConfigError(f"the header {header!r} needs {variable}; set it in the environment")
    return value
