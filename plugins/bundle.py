"""The build hook that makes `agentdescent-all` require every member of the workspace."""

import os
import tomllib
from pathlib import Path
from typing import Any

from hatchling.metadata.plugin.interface import MetadataHookInterface


class Bundle(MetadataHookInterface):
    def update(self, metadata: dict[str, Any]) -> None:
        root = Path(self.root)
        members = sorted(
            [*root.glob("core/pyproject.toml"), *root.glob("plugins/*/*/pyproject.toml")]
        )
        if members:  # an unpacked sdist has none, and keeps the pins in its PKG-INFO
            metadata["dependencies"] = [_requirement(member) for member in members]


def _requirement(pyproject: Path) -> str:
    project = tomllib.loads(pyproject.read_text(encoding="utf-8"))["project"]
    # pip knows no workspaces and needs each member's folder; a published wheel must hold no path.
    if "PIP_BUILD_TRACKER" in os.environ:
        return f"{project['name']} @ {pyproject.parent.as_uri()}"
    return f"{project['name']}=={project['version']}"
