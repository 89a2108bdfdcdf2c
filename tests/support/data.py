"""Public data sets, which are kept outside the project."""

import os
from pathlib import Path

ROOT = Path(__file__).parents[2]
DATA = Path(os.environ.get("AGENTDESCENT_DATA", ROOT.parent / "shared" / "data"))


def public_data(name):
    """The folder of a data set; the calling test skips where it is absent."""
    import pytest  # the benchmarks read DATA where pytest is not installed

    if not (DATA / name).is_dir():
        pytest.skip(f"no {name} data: set AGENTDESCENT_DATA to a folder that holds {name}/")
    return DATA / name
