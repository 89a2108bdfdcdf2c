"""The build hook that gives `agentdescent-all` every member of the workspace, and their extras."""

import os
import tomllib
from pathlib import Path
from typing import Any

from hatchling.metadata.plugin.interface import MetadataHookInterface

Project = dict[str, Any]


class Bundle(MetadataHookInterface):
    def update(self, metadata: Project) -> None:
        root = Path(self.root)
        files = sorted(
            [*root.glob("core/pyproject.toml"), *root.glob("plugins/*/*/pyproject.toml")]
        )
        members = {file.parent: tomllib.loads(file.read_text("utf-8"))["project"] for file in files}
        if members:  # an unpacked sdist has none, and keeps the pins in its PKG-INFO
            metadata["dependencies"] = [_requirement(*member) for member in members.items()]
            metadata["optional-dependencies"] = _extras(list(members.values()))


def _requirement(folder: Path, project: Project) -> str:
    # pip knows no workspaces and needs each member's folder; a published wheel must hold no path.
    if "PIP_BUILD_TRACKER" in os.environ:
        return f"{project['name']} @ {folder.as_uri()}"
    return f"{project['name']}=={project['version']}"


def _extras(projects: list[Project]) -> dict[str, list[str]]:
    """Each member's extras under their own names, and `all`."""
    extras: dict[str, set[str]] = {}
    for project in projects:
        for name, requirements in project.get("optional-dependencies", {}).items():
            for extra in (name, "all"):
                extras.setdefault(extra, set()).update(requirements)
    return {name: sorted(requirements) for name, requirements in extras.items()}
