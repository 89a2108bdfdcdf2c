"""The conversation in which a design is invented, revised twice, and repaired."""

import json
from collections.abc import Sequence

import numpy as np
from attrs import asdict, fields_dict

from agentdescent import Run, Task
from agentdescent_adas._strategy import Design
from agentdescent_portkit import read_json

_TEMPERATURE, _RESAMPLES, _LONGEST_EXAMPLE = 0.8, 100_000, 1000

_FORM = (
    'Reply with one JSON object: {"thought": "why it should work", "name": "a short name", '
    '"code": "the whole module"}'
)
_INVENT = """\
You design agents: Python programs that get better answers out of a language model than one \
request does.

The tasks are like these:
{examples}

A design is a module that defines forward(task, llm) and returns the answer alone. `task` is \
text. `llm(prompt, temperature=None)` returns the model's reply to a text, or to a list of \
{{"role", "content"}} turns; the temperature runs from 0 to 1. There is the standard library, no \
network, and room for {calls} requests a task.

The designs so far, with their accuracy:
{archive}

Invent a design that is unlike these and should score above them.{rules}"""
_CRITICIZE = """\
The design before yours was:
{previous}

Now be your draft's critic. Is it really new beside the archive? Where could its code go wrong? \
What would make it stronger at no great cost? Then revise it."""
_CHECK = """\
Check it once more against these usual mistakes, and revise it:
- returning reasoning, a label such as ANSWER:, or None, in place of the answer alone;
- trusting a reply to keep a format, with no fallback;
- a request that leaves out the task, as the model remembers nothing between requests;
- a loop of requests with no bound;
- importing a package outside the standard library, or printing the answer."""
_REPAIR = "That design failed when it was run: {error}\nKeep its idea, and mend the code."


def fitness(scores: Sequence[float]) -> str:
    """The bootstrap's median and 95% percentile interval."""
    values, counts = np.unique(scores, return_counts=True)
    draws = np.random.default_rng(0).multinomial(len(scores), counts / len(scores), _RESAMPLES)
    low, median, high = np.percentile(draws @ values / len(scores), [2.5, 50, 97.5])
    return f"{median:.1%} (95% interval {low:.1%} to {high:.1%})"


class MetaAgent:
    def __init__(self, run: Run) -> None:
        self._run = run
        self._turns: list[dict[str, str]] = []

    async def invent(
        self, archive: Sequence[dict[str, str]], examples: Sequence[Task], calls: int, rules: str
    ) -> Design | None:
        opening = _INVENT.format(
            examples="\n".join(map(_example, examples)),
            calls=calls,
            archive=json.dumps(list(archive), indent=1, ensure_ascii=False),
            rules=rules,
        )
        design = await self._say(opening)
        if design:
            previous = json.dumps(archive[-1], ensure_ascii=False)
            for request in (_CRITICIZE.format(previous=previous), _CHECK):
                design = await self._say(request) or design
        return design

    async def repair(self, error: str) -> Design | None:
        return await self._say(_REPAIR.format(error=error))

    async def _say(self, request: str) -> Design | None:
        turns = [*self._turns, {"role": "user", "content": f"{request}\n\n{_FORM}"}]
        reply = await self._run.ask(turns, temperature=_TEMPERATURE)
        if not (found := read_json(self._run, reply, name=str, thought=str, code=str)):
            return None
        design = Design(**{name: found[name] for name in fields_dict(Design)})
        self._turns = [*turns, {"role": "assistant", "content": json.dumps(asdict(design))}]
        return design


def _example(task: Task) -> str:
    answer = "" if task.expected is None else f"\nAnswer: {str(task.expected)[:_LONGEST_EXAMPLE]}"
    return f"Task: {task.prompt[:_LONGEST_EXAMPLE]}{answer}"
