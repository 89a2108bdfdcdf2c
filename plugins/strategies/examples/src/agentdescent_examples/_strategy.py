"""The strategy, and the chat turns that its artifact becomes."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from agentdescent import (
    BaseStrategy,
    ConfigError,
    ProposalRefused,
    Rendered,
    Task,
    placeholders,
)
from agentdescent.chat import require_plain
from agentdescent_examples._text import FORM, Example, example_in, line_of, read_examples, write

_INSTRUCTION = "instruction"


class Examples(BaseStrategy):
    """An instruction, and worked examples taken from the training tasks that it failed.

    It needs no reflector. Each example has a key of its own, so two never contradict.

    Args:
        max_examples: The most examples that the artifact may hold.
        max_chars: The most characters that its text may hold.
    """

    instructions = f"Reply with one new worked example, as one line of JSON: {FORM}"

    def __init__(self, *, max_examples: int | None = None, max_chars: int | None = None) -> None:
        for name, cap in (("max_examples", max_examples), ("max_chars", max_chars)):
            if cap is not None and cap < 1:
                raise ConfigError(f"{name} must be at least 1, not {cap}")
        self.max_examples, self.max_chars = max_examples, max_chars

    def initial(self) -> dict[str, str]:
        return {}

    def parse(self, text: str) -> dict[str, str]:
        """The state of a plain prompt, or of an earlier result."""
        instruction, examples = read_examples(text)
        state = {_INSTRUCTION: instruction} if instruction else {}
        for example in examples:
            if state.setdefault(_key(example), line_of(example)) != line_of(example):
                raise ConfigError(f"the artifact gives two outputs for {example.input[:80]!r}")
        return state

    def render(self, state: Mapping[str, str]) -> Rendered:
        """The text, whose `messages(task)` gives each example as a question and its reply."""
        return _Turns(write(state.get(_INSTRUCTION, ""), _lines(state)), state)

    def edits(self, state: Mapping[str, str], proposal: str) -> dict[str, str | None]:
        if not (example := example_in(proposal)):
            raise ProposalRefused("not-an-example", f"{proposal[:80]!r} is not {FORM}")
        return {_key(example): line_of(example)}

    def validate(self, state: Mapping[str, str]) -> None:
        count = len(state) - (_INSTRUCTION in state)
        if self.max_examples and count > self.max_examples:
            detail = f"{count} examples is over the cap of {self.max_examples}"
            raise ProposalRefused("oversized", detail)
        for key, line in state.items():
            if key != _INSTRUCTION and not example_in(line):
                raise ProposalRefused("not-an-example", f"{key!r} is not {FORM}")

    def check(self, task: Task) -> None:
        """Raise `ConfigError` for a task that cannot become an example."""
        require_plain(task, "an example, which is one question and its answer in text,")
        if task.expected is None or not str(task.expected).strip():
            raise ConfigError(f"task {task.id!r} has no expected answer to make an example from")

    def propose(self, rendered: Rendered, task: Task, output: Any, reward: float) -> str:
        """The failed task, with its right answer."""
        self.check(task)
        names = _names_in(rendered.state.get(_INSTRUCTION, ""))
        fields = {name: str(task.meta[name]) for name in names & task.meta.keys()}
        others = {name: value for name, value in fields.items() if value != task.prompt}
        answer = task.expected
        if not isinstance(answer, str):
            answer = json.dumps(answer, ensure_ascii=False, default=str)
        return line_of(Example(task.prompt, answer, others))


class _Turns(Rendered):
    def messages(self, task: Task) -> list[dict[str, Any]]:
        text = self.state.get(_INSTRUCTION, "")
        instruction, names = Rendered(text), _names_in(text)
        *system, _ = instruction.messages(Task(task.id, task.prompt, task.meta))
        own = _filling(names, task.prompt, task.meta)
        aliases = [name for name, value in task.meta.items() if value == task.prompt]
        turns = []
        for example in filter(None, map(example_in, _lines(self.state))):
            meta = {**task.meta, **dict.fromkeys(aliases, example.input), **example.fields}
            filling = _filling(names, example.input, meta)
            if system and filling == own and example.input not in own.values():
                content = example.input  # The system message already has this instruction.
            else:
                # An example that fills the instruction differently carries its own copy of it.
                asked = instruction.messages(Task("", example.input, meta))
                content = "\n\n".join(turn["content"] for turn in asked if turn not in system)
            turns.append({"role": "user", "content": content})
            turns.append({"role": "assistant", "content": example.output})
        chat = instruction.messages(task)
        start = int(chat[0]["role"] == "system")
        return [*chat[:start], *turns, *chat[start:]]


@lru_cache(maxsize=8)
def _names_in(instruction: str) -> frozenset[str]:
    return frozenset(name.strip("{ }") for name in placeholders(instruction))


def _filling(names: frozenset[str], prompt: str, meta: Mapping[str, Any]) -> dict[str, str]:
    """The text that a task puts in place of each placeholder."""
    values = {"input": prompt, **meta}
    return {name: str(values[name]) for name in names if name in values}


def _key(example: Example) -> str:
    question = json.dumps([example.input, sorted(example.fields.items())])
    return f"example-{hashlib.blake2b(question.encode(), digest_size=6).hexdigest()}"


def _lines(state: Mapping[str, str]) -> list[str]:
    # Keys are digests, so sorting them shuffles the examples and avoids long runs of one answer.
    return [state[key] for key in sorted(state) if key != _INSTRUCTION]
