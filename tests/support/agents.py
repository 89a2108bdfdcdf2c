"""Copies of the order desk, which is written once on each of three frameworks."""

import shutil
import sys
import tomllib

import pytest
import tomli_w

from support.data import ROOT

FOLDERS = {
    "openai-agents": ROOT / "docs/examples/order-agent",
    "pydantic": ROOT / "tests/agents/pydantic",
    "node": ROOT / "tests/agents/node",
}
_MODULES = FOLDERS["node"] / "node_modules"

needs_node = pytest.mark.skipif(
    not (shutil.which("node") and _MODULES.is_dir()),
    reason="it needs Node, and `npm install` in tests/agents/node",
)


def order_desk(framework, folder, url, rows=60, full_ids=True, **changes):
    """The path of a copy's config, with `url` as its upstream and `changes` merged in."""
    shutil.copytree(FOLDERS[framework], folder, ignore=shutil.ignore_patterns("node_modules"))
    if framework == "node":
        (folder / "node_modules").symlink_to(_MODULES)
    example = FOLDERS["openai-agents"]
    lines = (example / "orders.csv").read_text().splitlines(keepends=True)
    lines = [line for line in lines if full_ids or "ORD-" not in line]
    (folder / "orders.csv").write_text("".join(lines[: rows + 1]))
    tables = tomllib.loads((folder / "agent.toml").read_text())
    tables["data"] = tomllib.loads((example / "agent.toml").read_text())["data"]
    tables["model"]["base_url"] = url
    if tables["solver"]["command"][0] == "python":
        tables["solver"]["command"][0] = sys.executable
    for name, table in changes.items():
        tables[name] = tables.get(name, {}) | table
    (folder / "agent.toml").write_text(tomli_w.dumps(tables))
    return folder / "agent.toml"
