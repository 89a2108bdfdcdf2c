"""What holds for an `identity`, which a run stores and compares when it is resumed."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from typing import Any

from agentdescent._abilities.callables import HasIdentity
from agentdescent._abilities.lookup import declared
from agentdescent._contracts.encoding import plain
from agentdescent.testing._check import Subject, global_seed, only_if, require

_SECRET = re.compile(r"(api_?key|access_token|auth_token|authorization|secret|password)$", re.I)


def require_alike_when_rebuilt(subject: Subject) -> None:
    identities = []
    for seed in (1, 2):
        with global_seed(seed):
            identities.append(_stored(subject.build()))
    require(identities[0] == identities[1], f"one had {identities[0]}, the other {identities[1]}")


def require_fit_to_store(subject: Subject, use: Callable[[Any], object]) -> None:
    """Fail for an identity that holds a secret, differs between builds, or changes in `use`."""
    thing = subject.build()
    only_if((before := _stored(thing)) is not None)
    # This comes first, because the other failures print the identity.
    secrets = [name for name in _text_fields(before) if _SECRET.search(name)]
    require(not secrets, f"it holds {', '.join(secrets)}, which would be written to disk")
    require_alike_when_rebuilt(subject)
    use(thing)
    require(_stored(thing) == before, f"use changed it from {before} to {_stored(thing)}")


def _stored(thing: Any) -> Any:
    return plain(declared(thing, HasIdentity))


def _text_fields(data: Any) -> Iterator[str]:
    """The names of the fields that hold text, at any depth."""
    if isinstance(data, dict):
        yield from (name for name, value in data.items() if value and isinstance(value, str))
        data = list(data.values())
    if isinstance(data, list):
        for item in data:
            yield from _text_fields(item)
