"""The `description` strategy."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from functools import lru_cache

from agentdescent import ConfigError, ProposalRefused
from agentdescent_document import Document
from agentdescent_files._layout import DEFAULT_EXCLUDE, State
from agentdescent_files._skill import (
    LONGEST_DESCRIPTION,
    SKILL_FILE,
    Skill,
    parse_skill,
    read_skill,
    with_description,
)
from agentdescent_files._strategy import Files, RenderedFiles

_INSTRUCTIONS = """\
The text is the description of a skill. An agent sees only the names and descriptions of its \
skills when it chooses one for a request, so say what this skill does and which requests it is \
for. A task expects true if the agent should choose this skill, and false if it should not.

Each sentence is shown after its number, which is not part of it. Reply with one to four small \
edits in these forms, in plain sentences with no markup:

<insert after="N">a new sentence, to follow sentence N, or to come first if N is 0</insert>
<replace block="N">the whole new text of sentence N</replace>
<delete block="N"/>

Each edit is kept or dropped by itself, so it must make sense without the others."""

_PREFIX = f"{SKILL_FILE}//description/"
_SOURCE = "_source"
_DOCUMENT = Document()
_BETWEEN_SENTENCES = re.compile(r"(?<=[.!?])(?<!e\.g\.)(?<!i\.e\.)\s+(?=[^\Wa-z0-9])")
_LIST_MARKER = re.compile(r"^\s*[-*+]\s+", re.MULTILINE)
_TAG = re.compile(r"</?[A-Za-z][^<>]*>|```")


class Description(Files):
    """A skill's folder in which only the `description` in `SKILL.md` changes, by sentences.

    A solver and a result have the `state` of the whole folder, as under `Files`. `limit` caps the
    description, at no more than the 1,024 characters that the format allows.
    """

    kind = "prose"
    instructions = _INSTRUCTIONS

    def __init__(
        self,
        directory: str | os.PathLike[str] | None = None,
        exclude: Sequence[str] = DEFAULT_EXCLUDE,
        *,
        limit: int = LONGEST_DESCRIPTION,
    ) -> None:
        if type(limit) is not int or not 1 <= limit <= LONGEST_DESCRIPTION:
            raise ConfigError(f"limit must be from 1 to {LONGEST_DESCRIPTION}, not {limit!r}")
        if directory is not None:
            read_skill(directory)
        super().__init__(directory, exclude)
        self.limit = limit

    def initial(self) -> dict[str, str]:
        return self.unpack(self._seed) if self._seed else {}

    def unpack(self, state: State) -> dict[str, str]:
        """The directory, with a key for each sentence of the description."""
        files = self.pack(state)
        if SKILL_FILE not in files:
            raise ConfigError(f"the strategy 'description' needs a directory with a {SKILL_FILE}")
        sentences = _sentences(files)
        return files | {_PREFIX + place: sentences[place] for place in sentences.keys() - {_SOURCE}}

    def pack(self, state: State) -> dict[str, str]:
        """The directory with the new description, as `read_directory` would give it."""
        files = {key: value for key, value in state.items() if not key.startswith(_PREFIX)}
        if len(files) < len(state) and _sentences(state) != _sentences(files):
            files[SKILL_FILE] = _rewritten(files[SKILL_FILE], _description(state))
        return files

    def render(self, state: State) -> RenderedFiles:
        return super().render(self.pack(state))

    def show(self, state: State) -> str:
        return (
            f"The skill is named {_skill(state[SKILL_FILE]).name}. Its description has "
            f"{len(_description(state))} characters, and may have {self.limit}.\n\n"
            f"{_DOCUMENT.show(_sentences(state))}"
        )

    def split(self, reply: str) -> list[str]:
        return _DOCUMENT.split(reply)

    def edits(self, state: State, proposal: str) -> dict[str, str | None]:
        if "<whole-document>" in proposal:  # It would be a rewrite of the whole rendering.
            raise ProposalRefused("malformed", "edit the description's sentences by their numbers")
        ops = _DOCUMENT.edits(_sentences(state), proposal)
        # A deleted sentence keeps its key, since one that is absent is as in the seed.
        return {_PREFIX + place: _one_line(text or "") for place, text in ops.items()}

    def validate(self, state: State) -> None:
        """Refuse a description that is empty, is over the limit or has gained markup."""
        text, seed = _description(state), _skill(state[SKILL_FILE]).description
        if not 1 <= len(text) <= self.limit:
            raise ProposalRefused(
                "oversized" if text else "invalid-skill",
                f"the description has {len(text)} characters, and may have 1 to {self.limit}",
            )
        if tags := set(_TAG.findall(text)) - set(_TAG.findall(seed)):
            raise ProposalRefused("malformed", f"a description is plain text, without {min(tags)}")
        if not text.isprintable() and seed.isprintable():
            raise ProposalRefused("not-text", "the description has a character that does not print")


def _sentences(state: State) -> dict[str, str]:
    """The description as the state of a document."""
    source = _BETWEEN_SENTENCES.sub("\n\n", " ".join(_skill(state[SKILL_FILE]).description.split()))
    edits = {key[len(_PREFIX) :]: text for key, text in state.items() if key.startswith(_PREFIX)}
    return _DOCUMENT.parse(source) | edits


def _description(state: State) -> str:
    return _one_line(_DOCUMENT.render(_sentences(state)))


def _one_line(text: str) -> str:
    """Paragraphs and list items become sentences. Each but the last gets a full stop if need be."""
    parts = [" ".join(p.split()) for p in _LIST_MARKER.sub("\n\n", text).split("\n\n") if p.strip()]
    return " ".join([*(part + "." * part[-1].isalnum() for part in parts[:-1]), *parts[-1:]])


@lru_cache(maxsize=64)
def _skill(text: str) -> Skill:
    return parse_skill(text)


_rewritten = lru_cache(maxsize=256)(with_description)
