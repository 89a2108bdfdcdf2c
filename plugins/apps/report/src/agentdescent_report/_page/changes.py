"""The diff from the seed, with the edit that each changed line came from."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from difflib import SequenceMatcher
from itertools import pairwise

from attrs import define, evolve, frozen

from agentdescent import EditEvidence, EvolutionResult

CONTEXT = 3
LINE_CHARS = 4000

_BULLETS = re.compile(r"^(?:(?:[-*+]|\d+[.)]) +)+")
_WORD = re.compile(r"\w+|\s+|.")
_MOST_COMPARED_LINES = 200

Span = tuple[str, bool]


@frozen
class Origin:
    """What is known of the edit to one key. `quotes` is a training task that it repeats."""

    key: str
    version: int | None
    evidence: EditEvidence | None
    quotes: str | None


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


def result_lines(result: EvolutionResult) -> list[Line]:
    """The result's diff. After a fold, the evidence is for the unfolded text and not for this."""
    folded = "unfolded" in result.alternatives
    return _diff_lines(evolve(result, explanation=[]) if folded else result)


def alternative_lines(result: EvolutionResult, name: str) -> list[Line]:
    other, evidence = result.alternatives[name], result.explanation if name == "unfolded" else []
    text = evolve(result, state=other.state, rendered=other.rendered)
    return _diff_lines(evolve(text, explanation=evidence, ledger_log=[], memorized={}))


def _diff_lines(result: EvolutionResult) -> list[Line]:
    """The diff, with each origin on the last of the neighbouring lines that share it."""
    before, after = result.seed_rendered.splitlines(), result.rendered.splitlines()
    origins = _origins(result)
    removals = _by_line(result.seed_state, origins)
    additions = _by_line(result.state, origins)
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


def other_evidence(result: EvolutionResult, lines: list[Line]) -> list[EditEvidence]:
    """The evidence that no line of the diff carries, with that for kept edits first."""
    placed = {line.origin.evidence for line in lines if line.origin}
    return sorted((e for e in result.explanation if e not in placed), key=lambda e: not e.kept)


def _origins(result: EvolutionResult) -> dict[str, Origin]:
    seed, final = result.seed_state, result.state
    versions = {key: entry.version for entry in reversed(result.ledger_log) for key in entry.ops}
    evidence = {e.key: e for e in result.explanation if e.kept and e.value == final.get(e.key)}
    return {
        key: Origin(key, versions.get(key), evidence.get(key), result.memorized.get(key))
        for key in seed | final
        if seed.get(key) != final.get(key)
    }


def _by_line(state: Mapping[str, str], origins: dict[str, Origin]) -> dict[str, Origin]:
    """A line that two edits could have written is credited to neither."""
    keys = defaultdict(set)
    for key in origins.keys() & state.keys():
        for line in state[key].splitlines():
            keys[_bare(line)].add(key)
    return {line: origins[found.pop()] for line, found in keys.items() if line and len(found) == 1}


def _bare(line: str) -> str:
    """A line without the indent, bullet or number that a strategy may put before a value."""
    return _BULLETS.sub("", line.strip())


def _line(kind: str, index: int, texts: list[str], origins: dict[str, Origin]) -> Line:
    return Line(kind, index + 1, texts[index], origins.get(_bare(texts[index])))


def _gap(length: int) -> Iterator[Line]:
    if length:
        yield Line("gap", length)


def _mark_words(old: Line, new: Line) -> None:
    if max(len(old.text), len(new.text)) > LINE_CHARS:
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
        if line.origin == following.origin:
            line.origin = None
