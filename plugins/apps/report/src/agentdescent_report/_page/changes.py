"""The diff from the seed, with the edit that each changed line came from."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from difflib import SequenceMatcher
from itertools import cycle, pairwise

from attrs import define, evolve, frozen

from agentdescent import EditEvidence, EvolutionResult
from agentdescent_report._page.artifact import texts_of
from agentdescent_report._records import Records

CONTEXT = 3

_BULLETS = re.compile(r"^(?:(?:[-*+]|\d+[.)]) +)+")
_WORD = re.compile(r"\w+|\s+|.")
_MOST_COMPARED_LINES = 200
_LONGEST_COMPARED_LINE = 4000

Span = tuple[str, bool]
State = Mapping[str, str]


@frozen
class Origin:
    """What is known of the edit to one key. `quotes` is a training task that it repeats."""

    key: str
    version: int | None
    evidence: EditEvidence | None
    quotes: str | None


Writers = dict[str, Iterator[Origin]]
"""The edits that wrote each line. Where several wrote the same text, they take turns."""


@define
class Line:
    """A line that is `same`, `removed` or `added`, or a `gap` of `number` lines that are the same.

    `spans` are the pieces of a reworded line, each with whether it changed.
    """

    kind: str
    number: int
    text: str = ""
    origin: Origin | None = None
    spans: list[Span] | None = None


@frozen
class TextDiff:
    """The changes to one text, part or file. `status` says if it was added or removed whole."""

    name: str
    status: str
    lines: list[Line]

    @property
    def added(self) -> int:
        return sum(line.kind == "added" for line in self.lines)

    @property
    def removed(self) -> int:
        return sum(line.kind == "removed" for line in self.lines)


def result_diffs(records: Records) -> list[TextDiff]:
    """The result's diff. After a fold, the evidence is for the unfolded text and not for this."""
    result = records.result
    folded = "unfolded" in result.alternatives
    described = evolve(result, explanation=[]) if folded else result
    return _diffs(described, result.state, result.rendered, records.seed_state, records.final_state)


def alternative_diffs(records: Records, name: str) -> list[TextDiff]:
    result, other, seed = records.result, records.result.alternatives[name], records.seed_state
    evidence = result.explanation if name == "unfolded" else []
    described = evolve(result, explanation=evidence, ledger_log=[], memorized={})
    edited = seed | {edit.key: edit.value for edit in evidence if edit.kept}
    final = {key: value for key, value in edited.items() if value is not None}
    return _diffs(described, other.state, other.rendered, seed, final)


def other_evidence(result: EvolutionResult, diffs: list[TextDiff]) -> list[EditEvidence]:
    """The evidence that no line of the diff carries, with that for kept edits first."""
    placed = {line.origin.evidence for diff in diffs for line in diff.lines if line.origin}
    return sorted((e for e in result.explanation if e not in placed), key=lambda e: not e.kept)


def _diffs(
    result: EvolutionResult, state: State, rendered: str, seed: State, final: State
) -> list[TextDiff]:
    """`seed` and `final` have the search's own keys, by which the evidence goes."""
    before = texts_of(result, result.seed_state, result.seed_rendered)
    after, origins, diffs = texts_of(result, state, rendered), _origins(result, seed, final), []
    for name in sorted(before | after):
        if (old := before.get(name)) != (new := after.get(name)):
            own = {k: o for k, o in origins.items() if not name or f"{k}/".startswith(f"{name}/")}
            lines = _diff_lines(old or "", new or "", _by_line(seed, own), _by_line(final, own))
            status = "added" if old is None else "removed" if new is None else ""
            diffs.append(TextDiff(name, status, lines))
    return diffs


def _diff_lines(old_text: str, new_text: str, removals: Writers, additions: Writers) -> list[Line]:
    """The diff, with each origin on the last of the neighbouring lines that share it."""
    before, after = old_text.splitlines(), new_text.splitlines()
    lines: list[Line] = []
    shown = compared = 0
    for hunk in SequenceMatcher(None, before, after).get_grouped_opcodes(CONTEXT):
        lines.extend(_gap(hunk[0][3] - shown))
        for tag, old_start, old_end, start, shown in hunk:
            if tag == "equal":
                lines.extend(Line("same", n + 1, after[n]) for n in range(start, shown))
                continue
            old = [_line("removed", n, before, removals) for n in range(old_start, old_end)]
            new = [_line("added", n, after, additions) for n in range(start, shown)]
            for pair in zip(old, new, strict=False):
                if (compared := compared + 1) <= _MOST_COMPARED_LINES:
                    _mark_words(*pair)
            lines += old + new
    _drop_repeated_origins(lines)
    return [*lines, *_gap(len(after) - shown)] if lines else []


def _origins(result: EvolutionResult, seed: State, final: State) -> dict[str, Origin]:
    versions = {key: entry.version for entry in reversed(result.ledger_log) for key in entry.ops}
    evidence = {e.key: e for e in result.explanation if e.kept and e.value == final.get(e.key)}
    return {
        key: Origin(key, versions.get(key), evidence.get(key), result.memorized.get(key))
        for key in {**seed, **final}
        if seed.get(key) != final.get(key)
    }


def _by_line(state: State, origins: dict[str, Origin]) -> Writers:
    """A line that two different texts could have written is credited to neither."""
    keys: dict[str, list[str]] = defaultdict(list)
    for key in sorted(origins.keys() & state.keys()):
        for line in {*map(_bare, state[key].splitlines())}:
            keys[line].append(key)
    return {
        line: cycle([origins[key] for key in found])
        for line, found in keys.items()
        if line and len({state[key].strip() for key in found}) == 1
    }


def _bare(line: str) -> str:
    """A line without the indent, bullet or number that a strategy may put before a value."""
    return _BULLETS.sub("", line.strip())


def _line(kind: str, index: int, texts: list[str], writers: Writers) -> Line:
    origins = writers.get(_bare(texts[index]))
    return Line(kind, index + 1, texts[index], next(origins) if origins else None)


def _gap(length: int) -> Iterator[Line]:
    if length:
        yield Line("gap", length)


def _mark_words(old: Line, new: Line) -> None:
    if max(len(old.text), len(new.text)) > _LONGEST_COMPARED_LINE:
        return
    before, after = _WORD.findall(old.text), _WORD.findall(new.text)
    matcher = SequenceMatcher(None, before, after)
    if matcher.ratio() > 0.6:  # below this it is another line, and marks would be noise
        steps = matcher.get_opcodes()
        old.spans = [("".join(before[a:b]), tag != "equal") for tag, a, b, _, _ in steps if a < b]
        new.spans = [("".join(after[a:b]), tag != "equal") for tag, _, _, a, b in steps if a < b]


def _drop_repeated_origins(lines: list[Line]) -> None:
    written = [line for line in lines if line.text.strip()]
    for line, following in pairwise(written):
        if _told(line.origin) == _told(following.origin):
            line.origin = None


def _told(origin: Origin | None) -> object:
    """What the page says of it. Edits with no evidence of their own share their version's."""
    return origin and (origin.version, origin.evidence, origin.quotes)
