"""Several documents as one artifact. A key is a part's name, a slash and the document's key."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from agentdescent import BaseStrategy, ConfigError, ProposalRefused
from agentdescent_document._commands import cut
from agentdescent_document._line import Line, is_line
from agentdescent_document._rendered import BORDER, NAME, RenderedParts, joined
from agentdescent_document._source import BOM
from agentdescent_document._strategy import SOURCE, Document

_INSTRUCTIONS = """\
The text is made of named parts, which the assistant is given in different places, such as a \
prompt for one step or the description of a tool. First find the part that is at fault. Where a \
task has Steps, look for the first step that went wrong and for the parts that it was given: a \
request lists them under "uses", and <part NAME> marks where one stood. Edit that part, and do not \
make up for its fault in another.

Each block is shown after its label, [PART.N], which is not part of the text. Reply with one to \
four small edits in these forms, and never with a whole text:

<insert after="PART.N">a new block, to follow block N of that part, or come first if N is 0</insert>
<replace block="PART.N">the whole new text of that block</replace>
<delete block="PART.N"/>

Each edit is kept or dropped by itself, so it must make sense without the others. Match the style \
of its part: a part of one line takes plain sentences. Leave locked blocks and fenced code as they \
are, keep each placeholder in its part, and add none."""

_ADDRESS = re.compile(
    rf"""(<\w+\s+\w+)\s*=?\s*["']?\[?(?:({NAME})[.:/])?([0-9]+)\]?["']?(?=[\s/>])"""
)
_TAG = re.compile(rf"<part {NAME}>|</part>")


class Parts(BaseStrategy):
    """Several texts by name, such as an agent's prompts and the descriptions of its tools.

    Each is edited as a `Document`, and a solver finds it in `rendered.parts`. A text with no line
    break stays one line. `lock` gives the phrases to lock in each part, by its name. `max_chars`
    caps the rendering, which holds every part.
    """

    instructions = _INSTRUCTIONS

    def __init__(
        self,
        texts: Mapping[str, str] | None = None,
        *,
        lock: Mapping[str, Sequence[str]] | None = None,
        max_chars: int | None = None,
    ) -> None:
        if lock is not None and not isinstance(lock, Mapping):
            raise ConfigError(f"lock must give a list of phrases by a part's name, not {lock!r}")
        if max_chars is not None and max_chars < 1:
            raise ConfigError(f"max_chars must be at least 1, not {max_chars}")
        self.max_chars = max_chars
        self.lock = {name: Document(lock=phrases).lock for name, phrases in (lock or {}).items()}
        self._seed = None if texts is None else self._state_of(texts)

    @property
    def identity(self) -> dict[str, Any]:
        lock = {name: list(phrases) for name, phrases in self.lock.items()}
        return {"lock": lock, "max_chars": self.max_chars}

    def initial(self) -> dict[str, str]:
        if self._seed is None:
            raise ConfigError("the strategy 'parts' needs texts: a text for each part, by its name")
        return dict(self._seed)

    def parse(self, text: str) -> dict[str, str]:
        """The state that begins from a rendering, such as an earlier result's."""
        return self._state_of(RenderedParts(text).parts)

    def render(self, state: Mapping[str, str]) -> RenderedParts:
        texts = {name: document.render(own) for name, (document, own) in self._each(state).items()}
        return RenderedParts(joined(texts), state)

    def show(self, state: Mapping[str, str]) -> str:
        """Each part under its name, with the labels by which a proposal names its blocks."""
        parts = self._each(state).items()
        return joined(
            {name: document._labelled(own, f"{name}.") for name, (document, own) in parts}
        )

    def split(self, reply: str) -> list[str]:
        return cut(reply) or [reply]

    def edits(self, state: Mapping[str, str], proposal: str) -> dict[str, str | None]:
        parts, ops = self._each(state), dict[str, str | None]()
        for name, commands in _by_part(proposal, list(parts)).items():
            document, own = parts[name]
            with _naming(name):
                ops |= {f"{name}/{k}": text for k, text in document.edits(own, commands).items()}
        return ops

    def validate(self, state: Mapping[str, str]) -> None:
        if not (parts := self._each(state)):
            raise ProposalRefused("invalid", "there is no part")
        for name, (document, own) in parts.items():
            with _naming(name):
                document.validate(own)
                text = document.render(own)
                if _is_blank(text):
                    raise ProposalRefused("empty-part", "some text must stay")
                if _TAG.findall(text) != _TAG.findall(own[SOURCE]) or _has_border(text):
                    raise ProposalRefused("malformed", "<part> tags are not part of the text")

    def _state_of(self, texts: Mapping[str, str]) -> dict[str, str]:
        _check_texts(texts)
        if unknown := [name for name in self.lock if name not in texts]:
            raise ConfigError(f"lock names {unknown[0]!r}, but the parts are {', '.join(texts)}")
        state: dict[str, str] = {}
        for name, text in sorted(texts.items()):
            try:
                own = self._document(name, text).parse(text)
            except ConfigError as error:
                raise ConfigError(f"part {name}: {error}") from error
            state |= {f"{name}/{key}": value for key, value in own.items()}
        return state

    def _each(self, state: Mapping[str, str]) -> dict[str, tuple[Document, dict[str, str]]]:
        """Each part's document and state. A stored state keeps no order, so they go by name."""
        states: dict[str, dict[str, str]] = defaultdict(dict)
        for key, text in state.items():
            name, _, own_key = key.partition("/")
            if f"{name}/{SOURCE}" not in state:
                raise ConfigError(f"{key!r} is no block of a part; give the texts to Parts")
            states[name][own_key] = text
        return {n: (self._document(n, own[SOURCE]), own) for n, own in sorted(states.items())}

    def _document(self, name: str, source: str) -> Document:
        kind = Line if is_line(source) and not _is_blank(source) else Document
        return kind(lock=self.lock.get(name, ()))


def _check_texts(texts: object) -> None:
    if not isinstance(texts, Mapping) or not texts:
        raise ConfigError(f"texts must give a text for each part, by its name, not {texts!r:.80}")
    for name, text in texts.items():
        if not (isinstance(name, str) and re.fullmatch(NAME, name)):
            raise ConfigError(f"a part's name has only letters, digits, _ and -, unlike {name!r}")
        if not isinstance(text, str):
            raise ConfigError(f"part {name} must be text, not {text!r:.80}")
        if _is_blank(text):
            raise ConfigError(f"part {name} is empty; give it some text to begin with")
        if _has_border(text):
            raise ConfigError(f"part {name} holds the tags that stand between two parts")


def _is_blank(text: str) -> bool:
    return not text.removeprefix(BOM).strip()


def _has_border(text: str) -> bool:
    return bool(BORDER.search(f"\n{text}\n"))


def _by_part(proposal: str, names: list[str]) -> dict[str, str]:
    """Each part's edits, as its document takes them."""
    commands: dict[str, str] = defaultdict(str)
    form = f'name a block with its part, as in "{names[0]}.1"'
    # A whole new text is refused too, because nothing would keep its words in their own parts.
    if proposal.strip() and not cut(proposal):
        raise ProposalRefused("malformed", f"no edit in {proposal[:60]!r}; {form}")
    for piece in cut(proposal):
        address = _ADDRESS.match(piece)
        if not address or not (address[2] or len(names) == 1):
            raise ProposalRefused("malformed", f"{form}, unlike {piece[:60]!r}")
        if (name := address[2] or names[0]) not in names:
            raise ProposalRefused("unmatched", f"there is no part {name}, only {', '.join(names)}")
        rest = re.sub(rf"\A(\s*>\s*)\[{name}\.[0-9]+\] +", r"\1", piece[address.end() :])
        commands[name] += f'{address[1]}="{address[3]}"{rest}'
    return commands


@contextmanager
def _naming(name: str) -> Iterator[None]:
    try:
        yield
    except ProposalRefused as refusal:
        raise ProposalRefused(refusal.cause, f"in {name}, {refusal.detail}") from refusal
