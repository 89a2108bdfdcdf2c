"""What a solver or a scorer may say about the code behind it."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Protocol


class HasSourceFiles(Protocol):
    """A solver or a scorer that runs the user's own files, which its identity only names."""

    source_files: Sequence[Path]
    """If one has been edited, a run with `reuse=` scores the stored outputs again, for a scorer,
    and warns, for a solver."""
