"""What a reflector sees of a folder."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import PurePosixPath

from agentdescent import Rollout
from agentdescent.traces import text_of
from agentdescent_files._folder.state import Tree
from agentdescent_files._layout import EXECUTABLE, split_key
from agentdescent_files._skill import SKILL_FILE
from agentdescent_files._strategy import entry_of

_LARGE = 24_000
"""In characters. A folder of this size or less is shown whole."""
_MOST_TOUCHED = 2 * _LARGE
_MOST_LISTED = 200


def show(tree: Tree, failures: Sequence[Rollout]) -> str:
    texts = {path: tree.file(path).shown for path in tree.paths}
    shown = texts if sum(map(len, texts.values())) <= _LARGE else _chosen(texts, failures)
    view = tree.bases | shown
    entries = sorted((path, kind) for kind, path in map(split_key, view) if kind != EXECUTABLE)
    files = [entry_of(view, path, kind) for path, kind in entries if not kind and path in shown]
    listed = [
        entry_of(view, path, kind) if kind else f'<omitted path="{path}"/>'
        for path, kind in entries
        if kind or path not in shown
    ]
    if (more := len(listed) - _MOST_LISTED) > 0:
        listed[_MOST_LISTED:] = [f"... and {more:,} more files"]
    return "\n".join(files + listed)


def _chosen(texts: dict[str, str], failures: Sequence[Rollout]) -> dict[str, str]:
    """`SKILL.md`, and the files that the failures name. If they name none, others that fit."""
    others = {path: text for path, text in texts.items() if path != SKILL_FILE}
    chosen = {path: text for path, text in texts.items() if path == SKILL_FILE}
    touched = Counter(path for failure in failures for path in _named_in(_record(failure), others))
    if touched:
        room = _MOST_TOUCHED
        ranked = sorted(touched, key=lambda path: (-touched[path], len(texts[path]), path))
    else:
        room = _LARGE - sum(map(len, chosen.values()))
        linked = set(_named_in("".join(chosen.values()), others))
        ranked = sorted(others, key=lambda path: (path not in linked, len(texts[path]), path))
    for path in ranked:
        if len(texts[path]) <= room:
            chosen[path] = texts[path]
            room -= len(texts[path])
    # A file that could never fit is shown in part, since the fault may well lie there.
    if too_long := next((path for path in ranked if path not in chosen), None):
        start = texts[too_long][: max(room, 0)].rpartition("\n")[0]
        if start and (touched or not chosen):
            chosen[too_long] = f"{start}\n[... the rest of this file is omitted ...]\n"
    return chosen


def _record(failure: Rollout) -> str:
    return "\n".join([*map(text_of, failure.trace), str(failure.output), failure.feedback])


def _named_in(text: str, paths: dict[str, str]) -> list[str]:
    """An agent may name a file from any folder, so a name that only one file has is enough."""
    names = Counter(PurePosixPath(path).name for path in paths)
    found = []
    for path in paths:
        name = PurePosixPath(path).name
        wanted = name if names[name] == 1 and "." in name else path
        if wanted in text and re.search(rf"(?<![\w.-]){re.escape(wanted)}(?![\w-])", text):
            found.append(path)
    return found
