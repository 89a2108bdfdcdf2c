"""What kind of answers a file has, and so which scorer and which first prompt suit them."""

from __future__ import annotations

import json
import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import cached_property
from statistics import fmean
from typing import Any

from attrs import Factory, evolve, frozen

from agentdescent import ConfigError, Task
from agentdescent.chat import read_calls
from agentdescent_cli._starter.asking import Asker
from agentdescent_cli._starter.columns import size_in_words
from agentdescent_cli._starter.names import CLASSES, COLLECTIONS, Role, is_one_of, role_of, words_in
from agentdescent_data import fold
from agentdescent_scorers import Checks, Numeric, check_in, final_answer, list_items

_SAMPLE = 2000
_MOST_LABELS, _LABEL_CHARS, _MOST_CODES = 200, 60, 10
_PHRASE_WORDS, _SENTENCE_WORDS, _PASSAGE_WORDS = 4, 12, 25
_NEARLY_ALL = 0.9
_QUANTITY = re.compile(r"(?:[-+−$€£%.,/{}^ \d½¼¾]|\\[a-z]+|\\\W|(?<=\d)e)+(?: [a-z]+)?")
_LATEX = re.compile(r"\\(?:[dt]?frac|sqrt|pi|infty|left|begin|cdot|pm|circ)(?![a-z])|\w\^[\d{]")
_CODE = re.compile(r"^\s*(?:select\b.*\bfrom|def|function|import|return \w+\W)|\w.*[;{}]$", re.M)
_CALCULATION = re.compile(r"\d ?= ?\S|\d\D+\d+\D+\d")
_GENERIC = frozenset({"answer", "chosen", "output", "response", "reply", "completion", "target"})
_SOLUTIONS = frozenset({"answer", "solution", "result"})
_ARGUMENTS = re.compile(r'"(?:tool_calls|arguments|args|tool_use)"')
_ALTERNATIVES = {"a", "answer", "answers", "aliases", "references", "accepted", "ideal"}
_ANY_ITEM = (
    "Any one item of a list counts as right. If all are needed, name the scorer list-f1, or set "
    "[score] whole_list = true where their order counts too."
)
_HELP = "Do what the user asks.\n"


@frozen
class Kind:
    scorer: str
    description: str
    prompt: str
    options: dict[str, Any] = Factory(dict)
    notes: list[str] = Factory(list)


def judged_by(criteria: str, description: str) -> Kind:
    return Kind("judge", description, _HELP, {"criteria": criteria})


@frozen(slots=False)
class Answers:
    """`column` is where they come from, and `has_choices` says whether the inputs list options."""

    tasks: Sequence[Task]
    column: str
    has_choices: bool
    asker: Asker
    scorer: str | None
    """The one that the user named, which settles what would otherwise be asked."""

    def kind(self) -> Kind:
        tests: list[Callable[[], Kind | None]] = [
            *(self._calls, self._checks, self._objects, self._expressions, self._whole_lists),
            *(self._labels, self._numbers, self._ordered_words),
        ]
        kind = next(filter(None, (test() for test in tests)), None) or self._text()
        takes_any = kind.scorer in ("exact", "numeric", "token-f1") and not kind.options
        if takes_any and any(len(set(_choices(cell))) > 1 for cell in self._cells):
            return evolve(kind, notes=[*kind.notes, _ANY_ITEM])
        return kind

    @cached_property
    def _cells(self) -> list[str]:
        return [str(task.expected).strip() for task in self.tasks]

    @cached_property
    def _each(self) -> list[str]:
        """Every right answer, with those of a list one by one."""
        return [item for cell in self._cells for item in _choices(cell)] or self._cells

    @cached_property
    def _sample(self) -> list[tuple[list[str], str]]:
        """The words of some inputs, each with its answer."""
        tasks = self.tasks[:: 1 + len(self.tasks) // _SAMPLE]
        return [(_words(task.prompt), str(task.expected).strip()) for task in tasks]

    def _calls(self) -> Kind | None:
        offered = any(task.tools for task in self.tasks)
        if not any(map(_ARGUMENTS.search, self._cells)) and not offered:
            return None
        try:
            calls = [read_calls(cell) for cell in self._cells if fold(cell) != "none"]
        except ConfigError:
            return None
        notes = [] if offered else ["No tools are on offer: name their file as [data] tools."]
        prompt = "Help the user, and call a tool when one fits.\n"
        return Kind("tool-calls", "tool calls", prompt, notes=notes) if any(calls) else None

    def _checks(self) -> Kind | None:
        checks = [check for cell in self._cells if (check := check_in(cell))]
        if not checks:
            return None
        if any(check.is_rubric for check in checks):
            return Kind("judge", "rubrics, one for each row", _HELP)
        can_run = any(_accepts(Checks(), check.prefix + check.value) for check in checks)
        if not can_run and len(checks) < len(self._cells) / 2:
            return None  # some answers happen to begin with a word such as `python:`
        return Kind("checks", f"checks such as {checks[0].prefix!r}", _HELP)

    def _objects(self) -> Kind | None:
        if not all(cell.startswith(("{", "[")) for cell in self._cells):
            return None
        values = list(map(_data, self._cells))
        if all(isinstance(value, dict) for value in values):
            prompt = f"Reply with one JSON object, with these keys: {_keys(values)}.\n"
            return Kind("json-fields", "JSON objects", prompt)
        items = [item for value in values if isinstance(value, list) for item in value]
        if items and all(isinstance(item, dict) for item in items):
            prompt = f"Reply with a JSON list of objects, each with these keys: {_keys(items)}.\n"
            return Kind("judge", "lists of JSON objects", prompt)
        return None

    def _expressions(self) -> Kind | None:
        finals = [final_answer(cell) or cell for cell in self._cells]
        is_short = _share(size_in_words(final) <= _SENTENCE_WORDS for final in finals) > _NEARLY_ALL
        in_latex = any(map(_LATEX.search, finals)) or all(r"\boxed" in c for c in self._cells)
        if not (is_short and in_latex) or self._are_numbers(finals):
            return None
        if _share(bool(re.search(r"[\d\\^]", final)) for final in finals) < 1 / 2:
            return None
        prompt = "Solve the problem. End with the final answer in \\boxed{...}.\n"
        return Kind("math", "mathematical expressions", prompt)

    def _whole_lists(self) -> Kind | None:
        """Lists that are one answer each. Lists of alternatives go by their items' kind."""
        lists = list(map(list_items, self._cells))
        if any(items is None for items in lists) or not any(lists):
            return None
        if self._is_rearranged(lambda words, answer: _is_shuffled_run(answer, words)):
            prompt = "Do the task. Reply with a JSON list only.\n"
            return Kind("exact", "lists whose order counts", prompt, {"whole_list": True})
        if self._are_sequences_of_numbers():
            prompt = "Solve the problem. Reply with a JSON list of numbers only.\n"
            note = "The whole list is asked for, in its order; list-f1 would take any order."
            return Kind("exact", "lists of numbers", prompt, {"whole_list": True}, [note])
        if not self._wants_every_item(longest=max(len(items or ()) for items in lists)):
            return None
        labels = _few(self._each, repeats=3)
        what = f"those that apply, of: {', '.join(labels)}" if labels else "what is asked for"
        return Kind("list-f1", "lists", f"Reply with only a JSON list of {what}.\n")

    def _are_sequences_of_numbers(self) -> bool:
        """Different numbers are seldom each right, unless the column is named like `answers`."""
        if self.scorer not in (None, "exact") or is_one_of(self.column, COLLECTIONS):
            return False
        if _ALTERNATIVES & {*words_in(self.column)} - {"a", "answer"}:
            return False
        differ = _share(len(set(_choices(cell))) > 1 for cell in self._cells) > 1 / 2
        return differ and all(re.fullmatch(r"-?\d+(\.\d+)?", item) for item in self._each)

    def _wants_every_item(self, longest: int) -> bool:
        if self.scorer:
            return self.scorer == "list-f1"
        if is_one_of(self.column, COLLECTIONS):
            return True
        if longest == 1 or _ALTERNATIVES & {*words_in(self.column)}:
            return False
        question = "The answers are lists. Is any one item right (exact), or all of them (list-f1)?"
        return self.asker.choose(question, "--scorer", ["exact", "list-f1"]) == "list-f1"

    def _labels(self) -> Kind | None:
        is_named = is_one_of(self.column, CLASSES) or self.has_choices
        if not (labels := _few(self._each, repeats=1.5 if is_named else 3)):
            return None
        if all(final_answer(label) for label in labels):
            return None
        description, listed = f"{len(labels)} labels", ", ".join(labels)
        if self._are_numbers(labels):
            are_sums = _share(any(map(str.isdigit, words)) for words, _ in self._sample) > 1 / 2
            are_codes = all(re.fullmatch(r"-?\d+", label) for label in labels)
            if not are_codes or not (is_named or (len(labels) <= _MOST_CODES and not are_sums)):
                return None
            if not self.has_choices:
                prompt = f"Classify the input as one of: {listed}. Reply with the label only.\n"
                note = "The labels are numbers: say in the prompt what each one means."
                return Kind("exact", description, prompt, notes=[note])
        if self.has_choices and all(len(label.strip("()")) == 1 for label in labels):
            prompt = f"Pick the right choice. In order, they are {listed}. Reply with that only.\n"
            return Kind("exact", "choices", prompt)
        verb = "Classify the input as" if is_named else "Answer with"
        return Kind("exact", description, f"{verb} one of: {listed}. Reply with the label only.\n")

    def _numbers(self) -> Kind | None:
        finals = [final_answer(answer) for answer in self._each]
        bare = [answer for answer, final in zip(self._each, finals, strict=True) if final is None]
        if not (self._are_numbers(bare) and all(_accepts(Numeric(), f) for f in finals if f)):
            return None
        description = "worked solutions that end in a number" if any(finals) else "numbers"
        prompt = "Solve the problem. End with the final answer, as a number.\n"
        rounded = any(re.search(r"\.\d*[1-9]", answer) for answer in bare)
        notes = [
            "If the answers are rounded, or a near one will do, set [score] tolerance."
        ] * rounded
        return Kind("numeric", description, prompt, notes=notes)

    def _ordered_words(self) -> Kind | None:
        if not self._is_rearranged(lambda words, answer: not Counter(answer) - Counter(words)):
            return None
        gaps = Counter(gap for _, cell in self._sample for gap in re.findall(r"\b\W+\b", cell))
        between = gaps.most_common(1)[0][0] if gaps else ""
        prompt = f"Do the task. Reply with the result only, with {between!r} between the words.\n"
        return Kind("exact", "the input's words in another order", prompt)

    def _text(self) -> Kind:
        size = fmean(map(size_in_words, self._each))
        lists = "lists of " * any(len(_choices(cell)) > 1 for cell in self._cells)
        unanswerable = "If there is no answer, reply with [].\n" * ("[]" in self._cells)
        pairs = [(words, _words(item)) for words, cell in self._sample for item in _choices(cell)]
        are_spans = _share(_is_run(answer, words) for words, answer in pairs) > _NEARLY_ALL
        are_words = _share(not re.search(r"[\d@_]", answer) for answer in self._each) > 1 / 2
        if are_spans and are_words and fmean(len(words) for words, _ in pairs) >= _PASSAGE_WORDS:
            prompt = "Answer the question. Reply with only the words of the text that answer it.\n"
            return Kind("token-f1", f"{lists}spans of the input", prompt + unanswerable)
        if _share(bool(_CODE.search(answer.lower())) for answer in self._each) > 1 / 2:
            return Kind("judge", "programs", "Write the code that is asked for, and no more.\n")
        if size <= _PHRASE_WORDS or not any(map(_words, self._each)):
            only = " Reply with the answer only, and no full stop.\n"
            prompt = self._request("Answer the question.") + only + unanswerable
            return Kind("exact", f"{lists}short phrases", prompt)
        # Shared words say little about a long reply or a calculation.
        are_sums = _share(bool(_CALCULATION.search(answer)) for answer in self._each) > 1 / 2
        scorer = "judge" if size > _SENTENCE_WORDS or are_sums else "token-f1"
        return Kind(scorer, f"{lists}free text", self._request(_HELP.strip()) + "\n")

    def _request(self, otherwise: str) -> str:
        """A column's name, such as `summary`, may be all that says what is wanted."""
        words = words_in(self.column)
        is_telling = role_of(self.column) in (Role.RESULT, Role.UNKNOWN) and "." not in self.column
        if not (is_telling and len("".join(words)) > 1) or is_one_of(self.column, _GENERIC):
            return otherwise
        return f"Give the {' '.join(words)} for the input."

    def _are_numbers(self, answers: Iterable[str]) -> bool:
        distinct = set(answers)
        if not is_one_of(self.column, _SOLUTIONS) and any(re.match(r"0\d", a) for a in distinct):
            return False  # codes, whose zeros count
        return all(_QUANTITY.fullmatch(text) and _accepts(Numeric(), text) for text in distinct)

    def _is_rearranged(self, comes_from: Callable[[list[str], list[str]], bool]) -> bool:
        """Whether the answers' words come from their inputs, and often in another order."""
        pairs = [(words, _words(" ".join(_choices(cell)))) for words, cell in self._sample]
        pairs = [(words, answer) for words, answer in pairs if len(answer) > 1]
        if not pairs or _share(comes_from(*pair) for pair in pairs) < _NEARLY_ALL:
            return False
        return _share(not _keeps_order(answer, words) for words, answer in pairs) >= 1 / 4


def _choices(cell: str) -> list[str]:
    return [cell] if (items := list_items(cell)) is None else items


def _few(answers: Sequence[str], repeats: float) -> list[str]:
    """The distinct answers, if they are few and short enough to be classes."""
    distinct = {fold(answer): answer for answer in reversed(dict.fromkeys(answers))}.values()
    few = len(distinct) <= min(_MOST_LABELS, len(answers) / repeats)
    short = all(len(label) <= _LABEL_CHARS and "\n" not in label for label in distinct)
    return sorted(distinct) if few and short else []


def _accepts(scorer: Checks | Numeric, answer: str) -> bool:
    with suppress(ConfigError):
        scorer.check(Task("", "", expected=answer))
        return True
    return False


def _data(text: str) -> Any:
    with suppress(RecursionError, ValueError):
        return json.loads(text)
    return None


def _keys(objects: Iterable[dict[str, Any]]) -> str:
    """Their keys, with those of the objects inside them in brackets."""
    inner: dict[str, list[dict[str, Any]]] = {}
    for each in objects:
        for key, value in each.items():
            inner.setdefault(key, []).extend([value] if isinstance(value, dict) and value else [])
    return ", ".join(f"{key} ({_keys(more)})" if more else key for key, more in inner.items())


def _share(flags: Iterable[bool]) -> float:
    return fmean([*flags] or [0])


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", text.casefold())


def _is_run(part: list[str], whole: list[str]) -> bool:
    return " ".join(part) in " ".join(whole)


def _is_shuffled_run(part: list[str], whole: list[str]) -> bool:
    wanted = sorted(part)
    return any(sorted(whole[i : i + len(part)]) == wanted for i, w in enumerate(whole) if w in part)


def _keeps_order(part: list[str], whole: list[str]) -> bool:
    rest = iter(whole)
    return all(word in rest for word in part)
