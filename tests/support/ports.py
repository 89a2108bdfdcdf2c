"""A scripted model for every port's own prompts, on the quiz.

It solves a question if its request names the topic apart from the question itself. As a
reflector, it teaches every topic that its prompt mentions, in whatever form the prompt asks for.
"""

import json
import re
import zlib

import pytest

from agentdescent import AggregatorConfig, Audit, ConfigError, Ledger, evolve
from agentdescent.testing import make_artifact, make_verifier
from agentdescent_sandbox import Sandbox
from support import quiz

_IMPLEMENTED = "def solve(task, llm):\n    return llm({!r} + task)\n"


def answer(text):
    topic = re.search(r"question \d+ on (topic-\d)", text)
    return "right" if topic and f"Mind {topic[1]}" in text else "wrong"


def lesson(prompt):
    return " ".join(f"Mind {topic}." for topic in sorted(set(re.findall(r"topic-\d", prompt))))


def fenced(text):
    return f"```\n{text}\n```"


def module(prompt):
    """The module in the prompt, with a solver that passes the lesson on."""
    source = re.search(r"```python\n(.*)```", prompt, re.DOTALL)[1]
    solver = _IMPLEMENTED.format(f"{lesson(prompt)} ")
    return fenced(re.sub(r"def solve.*?\n(?=\n\ndef )", lambda _: solver, source, flags=re.DOTALL))


def design(prompt):
    code = f"def forward(task, llm):\n    return llm({lesson(prompt) + ' '!r} + task)\n"
    return json.dumps({"name": f"Design {len(prompt)}", "thought": "Teach it.", "code": code})


def skill_change(prompt):
    name = f"skill-{zlib.crc32(prompt.encode())}"
    change = {"action": "create", "skill": name, "proposal": lesson(prompt)}
    return json.dumps(change | {"justification": "They failed."})


def questions(prompt):
    return json.dumps({"questions": [f"made question {n} on topic-{n}" for n in range(3)]})


_FORMS = {
    "```python": module,
    '"code": "the whole module"': design,
    '"issue":': lambda prompt: json.dumps({"issue": lesson(prompt) or "Think."}),
    '"action":': skill_change,
    '"questions":': questions,
    '"edits":': lambda p: json.dumps({"edits": [{"op": "append", "content": lesson(p)}]}),
    "fenced by": lambda prompt: fenced(lesson(prompt) or "Think."),
}


def reflect(prompt):
    reply = next((form for mark, form in _FORMS.items() if mark in prompt), lesson)
    return reply(prompt) or "Think."


def by_hand(port, seed_scores, **options):
    """A port with no run, whose pool holds a seed with these held-out scores."""
    ledger = Ledger([make_artifact()])
    built = port(ledger, make_verifier(), Audit(), AggregatorConfig(), None, **options)
    built.pool.add(make_artifact(), seed_scores)
    return built


def admit(port, scores, parent=0):
    child = make_artifact({"child": str(len(port.pool)), "scores": str(scores)})
    return port.admit(port.pool[parent], child, scores).accept


def parent_shares(port, draws=2000):
    drawn = [port.parent() for _ in range(draws)]
    return [drawn.count(member) / draws for member in port.pool]


class Watched:
    """One run of a port on the quiz, through its own prompts. It keeps the port and the prompts."""

    def __init__(self, port, options=None, reflector=reflect, **keywords):
        self.prompts = []

        def watching(prompt):
            self.prompts.append(prompt)
            return reflector(prompt)

        def solve(rendered, task):
            return answer(f"{rendered} {task.prompt}")

        def factory(*given, **seats):
            self.port = port(*given, **seats, **options or {})
            return self.port

        for name in ("seats", "work", "default_strategy"):
            setattr(factory, name, getattr(port, name))
        usual = {"run": solve, "propose": None, "reflector": watching, "max_concurrency": 2}
        self.result = evolve(**quiz.options(**usual | keywords), aggregator_factory=factory)

    def asked(self, mark):
        return [prompt for prompt in self.prompts if mark in prompt]


def _can_isolate():
    try:
        return bool(Sandbox())
    except ConfigError:
        return False


needs_sandbox = pytest.mark.skipif(not _can_isolate(), reason="bubblewrap cannot run here")
