import json

import pytest

from support.data import DATA


@pytest.fixture(scope="session")
def vectors():
    """Values computed by the original authors' code, which are kept beside the public data."""
    path = DATA.parent / "cases" / "optimizer-vectors.json"
    if not path.exists():
        pytest.skip("no cases/optimizer-vectors.json beside the folder of public data")
    return json.loads(path.read_text(encoding="utf-8"))
