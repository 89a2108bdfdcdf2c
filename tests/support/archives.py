"""Checks a folder of built distributions: python archives.py FOLDER."""

import sys
import tarfile
import zipfile
from email import message_from_bytes
from pathlib import Path

from packaging.requirements import Requirement

ROOT = Path(__file__).parents[2]


def problems(folder):
    wheels = {wheel.name.split("-")[0].replace("_", "-"): wheel for wheel in folder.glob("*.whl")}
    members = [file.parent.name for file in ROOT.glob("plugins/*/*/pyproject.toml")]
    for member in ["all", "core", *members]:
        if f"agentdescent-{member}" not in wheels:
            yield f"agentdescent-{member} has no wheel"
    versions = {name: wheel.name.split("-")[1] for name, wheel in wheels.items()}
    if len(set(versions.values())) > 1:
        yield f"the versions differ: {sorted(set(versions.values()))}"
    for name, wheel in wheels.items():
        yield from (f"{name} {problem}" for problem in _of_wheel(name, wheel, versions))
        yield from (f"{name} {problem}" for problem in _of_sdist(wheel))


def _of_wheel(name, wheel, versions):
    with zipfile.ZipFile(wheel) as archive:
        files = archive.namelist()
        metadata = message_from_bytes(archive.read(next(f for f in files if "METADATA" in f)))
    for field in ("Summary", "License-Expression", "Requires-Python"):
        if not metadata[field]:
            yield f"has no {field}"
    if name != "agentdescent-all" and not any(file.endswith("/py.typed") for file in files):
        yield "has no py.typed"
    for needed in map(Requirement, metadata.get_all("Requires-Dist", [])):
        ours = needed.name.startswith("agentdescent")
        if needed.url or (ours and versions.get(needed.name, "0") not in needed.specifier):
            yield f"requires {needed}, which no wheel here satisfies"


def _of_sdist(wheel):
    sdist = wheel.with_name("-".join(wheel.name.split("-")[:2]) + ".tar.gz")
    if not sdist.exists():
        yield "has no sdist"
        return
    with tarfile.open(sdist) as archive:
        info = next(member for member in archive if member.name.endswith("/PKG-INFO"))
        if b"file://" in archive.extractfile(info).read():
            yield "has a local path in its sdist"


if __name__ == "__main__":
    sys.exit("\n".join(problems(Path(sys.argv[1]))) or None)
