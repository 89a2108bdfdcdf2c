"""A strategy that turns failures into worked examples, sent as chat turns."""

from collections.abc import Callable

from agentdescent import hookimpl
from agentdescent_examples._strategy import Examples
from agentdescent_examples._text import Example, read_examples

__all__ = ["Example", "Examples", "read_examples"]


@hookimpl
def agentdescent_strategy() -> dict[str, Callable[..., object]]:
    return {"examples": Examples}
