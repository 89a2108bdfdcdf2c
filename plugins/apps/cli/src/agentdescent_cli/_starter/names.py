"""What a column's name says about its use."""

from __future__ import annotations

import re
from enum import Enum, auto


class Role(Enum):
    TRUTH = auto()
    """Named as the right answer, as `expected_output` is."""
    ANSWER = auto()
    RESULT = auto()
    """Often the answer, though a file may have it beside another, as `category` is."""
    RUBRIC = auto()
    INPUT = auto()
    CONTEXT = auto()
    """Goes with an input, as a passage or the choices do."""
    HISTORY = auto()
    IMAGES = auto()
    TOOLS = auto()
    ASIDE = auto()
    """Ids, notes and earlier outputs, which are neither asked nor expected."""
    UNKNOWN = auto()


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


CLASSES = _words("label intent category class sentiment emotion")
CHOICES = _words("choice option ending candidate")
COLLECTIONS = _words("labels tags entities keywords keyphrases topics categories intents items")
_BY_LAST_WORD = {
    Role.ANSWER: _words("answer target label reference alias"),
    Role.RESULT: CLASSES
    | COLLECTIONS
    | _words("output response reply completion solution result summary highlight translation"),
    Role.RUBRIC: _words("rubric criteria criterion checklist expectation assertion"),
    Role.INPUT: _words(
        "input question q prompt instruction query problem text message utterance sentence "
        "request review tweet body content document article dialogue premise hypothesis claim ctx"
    ),
    Role.CONTEXT: CHOICES | _words("context passage paragraph story evidence schema system title"),
    Role.HISTORY: _words("history"),
    Role.IMAGES: _words("image img photo picture screenshot"),
    Role.TOOLS: _words("tool function"),
    Role.ASIDE: _words(
        "id idx index row uid uuid guid url link source split timestamp at note explanation "
        "rationale reasoning author annotator metadata meta length count token start"
    ),
}
_TRUE = _words("gold golden correct true truth ideal best")
_NOT_TRUE = _words("predicted prediction pred actual generated incorrect wrong rejected unnamed")
_FILLERS = _words("text name key str string path file")
_SHARED_BY_ROWS = _words("customer user account client patient session conversation thread")


def words_in(column: str) -> list[str]:
    """`answerKey`, `answer_key` and `Answer key 2` have the same two."""
    return [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", column)]


def head_word(column: str) -> str:
    """The word that says what the column holds: `label` in `gold_label_text`."""
    words = words_in(column) or [""]
    while len(words) > 1 and words[-1] in _FILLERS:
        words.pop()
    return words[-1]


def is_one_of(column: str, names: frozenset[str]) -> bool:
    word = head_word(column)
    return bool({word, word.removesuffix("s"), word.removesuffix("es")} & names)


def role_of(column: str) -> Role:
    words = set(words_in(column))
    if "expected" in words or words in ({"gold"}, {"ideal"}) or {"ground", "truth"} <= words:
        return Role.TRUTH
    if words & _NOT_TRUE or ("model" in words and len(words) > 1):
        return Role.ASIDE
    if words & CLASSES and head_word(column) in ("id", "index"):
        return Role.UNKNOWN  # the answer, unless another column has its name
    if "grading" in words:
        return Role.RUBRIC
    if "system" in words or (words & CHOICES and len(head_word(column)) == 1):  # option_a
        return Role.CONTEXT
    if words & _BY_LAST_WORD[Role.IMAGES] and head_word(column) in ("url", "urls"):
        return Role.IMAGES
    role = next((r for r, names in _BY_LAST_WORD.items() if is_one_of(column, names)), Role.UNKNOWN)
    return Role.TRUTH if words & _TRUE and role in (Role.ANSWER, Role.RESULT) else role


def is_shared_by_rows(column: str) -> bool:
    """Whether it is like `customer_id`, so that rows with one value may be much alike."""
    words = set(words_in(column)) - {"id"}
    return len(words) == 1 and words <= _SHARED_BY_ROWS
