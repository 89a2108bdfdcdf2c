"""Says how to install DSPy when it is missed."""

from importlib.util import find_spec


def require_dspy() -> None:
    """An adapter can be optimized without DSPy, so this is asked only where DSPy is wanted."""
    if not find_spec("dspy"):
        raise ModuleNotFoundError(
            "a DSPy program or model needs the `dspy` extra: in a clone, run "
            '`uv pip install ".[dspy]"` or `pip install ".[dspy]"`; '
            'elsewhere, `pip install "dspy>=3.5"`',
            name="dspy",
        )
