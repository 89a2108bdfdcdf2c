"""A program that reads pairs of answers, one to a line, and says whether each pair is equal."""

import json
import logging
import re
import sys
from typing import Any

from math_verify import parse, verify

_SET_OFF = re.compile(r"(?<!\\)\$.+\$|\\[(\[]", re.DOTALL)
_PROSE = re.compile(r"(?<![\\{a-zA-Z])[a-zA-Z]{2,} [a-zA-Z]{2,}")


def _expression(answer: str) -> Any:
    """The library looks for mathematics in prose, so a bare expression must be set off."""
    is_bare = not _SET_OFF.search(answer) and ("\\" in answer or not _PROSE.search(answer))
    return parse(rf"\boxed{{{answer}}}" if is_bare else answer)


if __name__ == "__main__":
    logging.disable()
    for line in sys.stdin:
        wanted, given = map(_expression, json.loads(line))
        print(json.dumps(bool(verify(wanted, given))), flush=True)
