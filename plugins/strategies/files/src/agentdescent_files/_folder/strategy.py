"""The `folder` strategy."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import lru_cache

from agentdescent import ConfigError, ProposalRefused, Rollout
from agentdescent_files._edits import edited
from agentdescent_files._folder import proposals, showing
from agentdescent_files._folder.common import Ops
from agentdescent_files._folder.markdown import MarkdownFile
from agentdescent_files._folder.rules import ONLY_FOR_TEMPLATES, check_prose
from agentdescent_files._folder.state import MARK, Tree
from agentdescent_files._folder.text import TextFile
from agentdescent_files._layout import DEFAULT_EXCLUDE, State, check_path
from agentdescent_files._skill import SKILL_FILE, parse_skill, read_skill
from agentdescent_files._strategy import Files, RenderedFiles
from agentdescent_files._syntax import syntax_error

_SKILL_NAME = f"{SKILL_FILE}{MARK}name"
_UNPARSED = f"{MARK}unparsed"


class Folder(Files):
    """A directory in which each edit is judged apart, even beside others in the same file.

    Markdown is edited by blocks, as a `Document` is, and other text by exact replacement. It takes
    the options and the proposals of `Files`, and a solver and a result have the same `state`.
    Python, JSON, YAML, TOML and shell must still parse. A directory with a `SKILL.md` must be a
    valid skill and stay one, unless `skill` is false.
    """

    instructions = proposals.INSTRUCTIONS

    def __init__(
        self,
        directory: str | os.PathLike[str] | None = None,
        exclude: Sequence[str] = DEFAULT_EXCLUDE,
        max_chars: int | None = None,
        *,
        skill: bool = True,
    ) -> None:
        if not isinstance(skill, bool):
            raise ConfigError(f"skill must be true or false, not {skill!r}")
        super().__init__(directory, exclude, max_chars)
        self.skill = skill
        if skill and directory is not None and SKILL_FILE in self._seed:
            read_skill(directory)

    def initial(self) -> dict[str, str]:
        return self.unpack(super().initial())

    def unpack(self, state: State) -> dict[str, str]:
        """The directory, with a key for each block of Markdown and notes on what must hold."""
        files = self.pack(state)
        tree, ops = Tree(files), Ops()
        for path in tree.paths:
            ops |= tree.keyed(path, tree.file(path).unedited)
            if syntax_error(path, files[path]):  # such as a template of a YAML file
                ops[path + _UNPARSED] = "yes"
        if self.skill and SKILL_FILE in files:
            try:
                ops[_SKILL_NAME] = parse_skill(files[SKILL_FILE]).name
            except ConfigError as error:
                raise ConfigError(f"the folder is not a valid skill: {error}") from error
        return _applied(files, ops)

    def pack(self, state: State) -> dict[str, str]:
        """The directory with every edit made, as `read_directory` would give it."""
        return Tree(state).directory()

    def render(self, state: State) -> RenderedFiles:
        return super().render(self.pack(state))

    def show(self, state: State) -> str:
        return self.focus(state, ())

    def focus(self, state: State, failures: Sequence[Rollout]) -> str:
        """The files, with Markdown as numbered blocks. Of many, those that the failures touched."""
        return showing.show(Tree(state), failures)

    def split(self, reply: str) -> list[str]:
        return proposals.split(reply)

    def edits(self, state: State, proposal: str) -> Ops:
        blocks, others = proposals.read(proposal)
        tree, ops, allowed = Tree(state), Ops(), _allowed(state)
        for given, commands in blocks.items():
            path, file = _markdown(tree, given)
            with _naming(path):
                ops |= tree.keyed(path, file.block_edits(commands, allowed))
        if others:
            ops |= _replacements(Tree(_applied(state, ops)), others, allowed)
            if _SKILL_NAME in state:
                _check_fields(tree, Tree(_applied(state, ops)))
        return ops

    def validate(self, state: State) -> None:
        """Refuse what `Files` does, a file that no longer parses, and an invalid skill."""
        tree = Tree(state)
        files = tree.directory()
        for path in tree.paths:
            with _naming(path):
                if isinstance(file := tree.file(path), TextFile) and file.has_overlap:
                    raise ProposalRefused("contradiction", "two edits change the same lines")
                check_prose(path, tree.bases[path], files[path], _allowed(state))
        super().validate(files)
        for path in tree.paths:
            if path + _UNPARSED not in state and (error := syntax_error(path, files[path])):
                raise ProposalRefused("syntax-error", f"{path} does not parse: {error}")
        if self.skill and (SKILL_FILE in files or _SKILL_NAME in state):
            _check_skill(files.get(SKILL_FILE), state.get(_SKILL_NAME))


def _replacements(tree: Tree, proposal: str, allowed: tuple[str, ...]) -> Ops:
    """The ops for a proposal in the form of `Files`."""
    before, ops = tree.directory(), Ops()
    after = edited(before, proposal)
    for key in before | after:
        if (old := before.get(key)) == (new := after.get(key)):
            continue
        if old is not None and new is not None:
            with _naming(key):
                if isinstance(file := tree.file(key), MarkdownFile):
                    new = file.unlabelled(new)
                check_prose(key, old, new, allowed)
        ops |= tree.edits_to(key, new)
    return ops


def _applied(state: State, ops: Ops) -> dict[str, str]:
    return {key: value for key, value in {**state, **ops}.items() if value is not None}


def _allowed(state: State) -> tuple[str, ...]:
    return ONLY_FOR_TEMPLATES if _SKILL_NAME in state else ()


def _markdown(tree: Tree, path: str | None) -> tuple[str, MarkdownFile]:
    """The file that an edit to a block names. With no path, it is `SKILL.md` or the only one."""
    files = {p: file for p in tree.paths if isinstance(file := tree.file(p), MarkdownFile)}
    if path is None:
        if SKILL_FILE not in files and len(files) != 1:
            raise ProposalRefused("malformed", 'an edit to a block needs a path="PATH"')
        path = SKILL_FILE if SKILL_FILE in files else next(iter(files))
    check_path(path)
    if path not in files:
        cause = "has no blocks; use <edit>" if path in tree.bases else "is no text file here"
        raise ProposalRefused("unmatched", f"{path!r} {cause}")
    return path, files[path]


def _check_fields(before: Tree, after: Tree) -> None:
    """Keys such as `allowed-tools` say what the agent may do, which is for the user to decide."""
    with suppress(ConfigError, KeyError):  # `validate` refuses a skill that is invalid or gone.
        old, new = (parse_skill(tree.file(SKILL_FILE).text).fields for tree in (before, after))
        for key in sorted({*old, *new} - {"name", "description"}):
            if old.get(key) != new.get(key):
                raise ProposalRefused("locked", f"{key} in {SKILL_FILE} must stay as it is")


@lru_cache(maxsize=256)
def _check_skill(text: str | None, name: str | None) -> None:
    if text is None:
        raise ProposalRefused("invalid-skill", f"a skill must keep its {SKILL_FILE}")
    try:
        parse_skill(text, name)
    except ConfigError as error:
        raise ProposalRefused("invalid-skill", str(error)) from error


@contextmanager
def _naming(path: str) -> Iterator[None]:
    try:
        yield
    except ProposalRefused as refusal:
        raise ProposalRefused(refusal.cause, f"in {path}, {refusal.detail}") from refusal
