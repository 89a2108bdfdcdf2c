"""Where a model is, and the key that opens it."""

from __future__ import annotations

import os
import re
from urllib.parse import urlsplit

from attrs import field, frozen

from agentdescent import ConfigError

# Local servers are given keys such as `ollama` or `EMPTY`, which an honest answer may hold too.
_SHORTEST_REAL_KEY = 12


@frozen
class Endpoint:
    url: str
    key_variable: str
    key: str = field(repr=False)

    @classmethod
    def of(cls, provider: str, home: str, base_url: str | None, variable: str | None) -> Endpoint:
        prefix = provider.upper()
        url = _checked(base_url or os.environ.get(f"{prefix}_BASE_URL") or home)
        if variable is not None and not re.fullmatch(r"[A-Za-z_]\w*", variable):
            raise ConfigError("api_key_env must be the name of an environment variable, not a key")
        name = variable or f"{prefix}_API_KEY"
        key = os.environ.get(name, "").strip()
        if not key and (variable or urlsplit(url).hostname == urlsplit(home).hostname):
            advice = "" if variable else ", or give the base_url of a server of your own"
            raise ConfigError(f"there is no key for {url}: set {name} in the environment{advice}")
        if not re.fullmatch(r"[!-~]*", key):
            raise ConfigError(f"the key in {name} holds a space or a character that no key has")
        return cls(url, name, key)

    def without_key(self, error: str) -> str:
        return error.replace(self.key, "[key]") if self.key else error

    def answer_without_key(self, text: str) -> str:
        return self.without_key(text) if len(self.key) >= _SHORTEST_REAL_KEY else text


def _checked(url: str) -> str:
    try:
        parts = urlsplit(url.strip())
        is_address = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_address = False
    if "?" in url or (is_address and "@" in parts.netloc):
        raise ConfigError("base_url must hold no password and no query; for a key, use api_key_env")
    if not is_address:
        raise ConfigError(f"base_url must look like http://127.0.0.1:11434/v1, not {url!r}")
    return url.strip().rstrip("/")
