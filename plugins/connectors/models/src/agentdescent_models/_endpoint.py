"""Where a model is, and the key that opens it."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Mapping
from urllib.parse import parse_qsl, urlencode, urlsplit

from attrs import field, frozen

from agentdescent import ConfigError
from agentdescent_models._headers import SECRET_NAME, Headers

# Local servers are given keys such as `ollama` or `EMPTY`, which an honest answer may hold too.
_SHORTEST_REAL_KEY = 12
_LOOPBACK = ("localhost", "127.0.0.1", "::1")


@frozen
class Endpoint:
    url: str
    """Without its query."""
    key_variable: str
    key: str = field(repr=False)
    query: Mapping[str, str] = field(factory=dict, hash=False)
    headers: Headers = field(factory=Headers, hash=False)
    warnings: tuple[str, ...] = ()

    @classmethod
    def of(
        cls,
        provider: str,
        home: str,
        base_url: str | None,
        variable: str | None,
        extra_headers: Mapping[str, str] | None = None,
    ) -> Endpoint:
        usual, headers = f"{provider.upper()}_API_KEY", Headers.of(extra_headers)
        url, query = _split(base_url or os.environ.get(f"{provider.upper()}_BASE_URL") or home)
        if variable == "" or (variable is None and headers.key_header):
            return cls(url, usual, "", query, headers)
        name, host = variable or usual, urlsplit(url).hostname
        key, is_home = _key_in(name), host == urlsplit(home).hostname
        # A config that names the usual variable may since have been pointed at a local server.
        is_needed = is_home or (variable and not (name == usual and host in _LOOPBACK))
        if not key and is_needed and not (name == usual and headers.key_header):
            advice = "" if variable else ", or give the base_url of a server of your own"
            raise ConfigError(f"there is no key for {url}: set {name} in the environment{advice}")
        warning = (
            f"the key in {usual} is sent to {urlsplit(url).netloc}, which is not "
            f'{urlsplit(home).netloc}. Set api_key_env = "{usual}" if that is meant, or to the '
            'variable that holds this server\'s key, or to "" to send none'
        )
        is_unannounced = key and variable is None and not is_home
        return cls(url, name, key, query, headers, (warning,) if is_unannounced else ())

    @property
    def full_url(self) -> str:
        return f"{self.url}?{urlencode(self.query)}" if self.query else self.url

    @property
    def secrets(self) -> list[str]:
        """The key, and those in the headers."""
        return [secret for secret in (self.key, *self.headers.secrets) if secret]

    def without_key(self, error: str) -> str:
        """A server may quote any header in an error, and a secret may have an innocent name."""
        return _without([*self.secrets, *_long(self.headers.values.values())], error)

    def answer_without_key(self, text: str) -> str:
        return _without(_long(self.secrets), text)


def _long(secrets: Iterable[str]) -> list[str]:
    return [secret for secret in secrets if len(secret) >= _SHORTEST_REAL_KEY]


def _without(secrets: list[str], text: str) -> str:
    for secret in sorted(secrets, key=len, reverse=True):
        text = text.replace(secret, "[key]")
    return text


def _key_in(variable: str) -> str:
    if not re.fullmatch(r"[A-Za-z_]\w*", variable):
        raise ConfigError("api_key_env must be the name of an environment variable, not a key")
    key = os.environ.get(variable, "").strip()
    if not re.fullmatch(r"[!-~]*", key):
        raise ConfigError(f"the key in {variable} holds a space or a character that no key has")
    return key


def _split(base_url: str) -> tuple[str, dict[str, str]]:
    """The address to which the SDK adds its route, and the query."""
    url, _, after = base_url.strip().partition("?")
    query = dict(parse_qsl(after, keep_blank_values=True))
    try:
        parts = urlsplit(url)
        is_address = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_address = False
    if any(map(SECRET_NAME.search, query)) or (is_address and "@" in parts.netloc):
        raise ConfigError(
            "base_url is stored with the run, so it must hold no password and no key; "
            "use api_key_env or extra_headers"
        )
    if not is_address:
        raise ConfigError(f"base_url must look like http://127.0.0.1:11434/v1, not {url!r}")
    # Azure's portal shows the whole route as a deployment's address.
    return url.rstrip("/").removesuffix("/chat/completions"), query
