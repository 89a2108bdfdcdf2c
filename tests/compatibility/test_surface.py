"""A program written against any release finds all that it used."""

import json
import re
from pathlib import Path

import pytest

from compatibility import surface

RELEASES = sorted(Path(__file__).parent.glob("releases/*"))
# Unset, the share is still 0.4. `None` tells that from a share that the user chose.
INTENDED = {" keywords held_out_frac was 0.4, and is None"}


@pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)
def test_no_name_parameter_key_or_flag_is_lost(release):
    released = json.loads((release / "surface.json").read_text(encoding="utf-8"))
    assert set(surface.losses(released, surface.describe())) <= INTENDED


@pytest.mark.parametrize(
    ("now", "loss"),
    [
        ({}, "f is gone"),
        ({"f": {"()": []}}, "lost its parameter a"),
        ({"f": {"()": [["a", "KEYWORD_ONLY", "1"]]}}, "moved its parameter a"),
        ({"f": {"()": [["a", "POSITIONAL_OR_KEYWORD", "2"]]}}, "changed the default of a"),
        ({"f": {"()": [["b", "KEYWORD_ONLY", "required"]]}}, "now requires b"),
    ],
)
def test_each_kind_of_loss_is_noticed(now, loss):
    released = {"f": {"()": [["a", "POSITIONAL_OR_KEYWORD", "1"]]}}
    assert re.search(loss, " ".join(surface.losses(released, now)))
