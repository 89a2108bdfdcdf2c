"""Sends a DSPy language model's requests through the run's budget."""

from __future__ import annotations

import asyncio
import copy
import dataclasses
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextvars import Context, copy_context
from functools import cache, partial
from typing import Any

from agentdescent_dspy._extra import require_dspy
from agentdescent_dspy._identity import Models
from agentdescent_dspy._meter import Meter
from agentdescent_dspy._request import send


def counted(lm: Any, meter: Meter) -> Any:
    """A copy whose requests go through `meter`, as do those of its own copies."""
    if getattr(lm, "_agentdescent_meter", None) is meter:
        return lm
    twin = lm.copy()
    base: Any = getattr(lm, "_agentdescent_base", type(lm))
    twin.__class__ = _counted_class(base)  # so that an adapter finds the same abilities
    twin._agentdescent_meter = meter
    if not hasattr(lm, "_agentdescent_remember"):
        twin._agentdescent_remember = _remembering(lm)
    return twin


def _remembering(lm: Any) -> Callable[[Any], None]:
    """Adds to the history of the user's own model, which their code may read.

    It is a closure because a deep copy of a predictor would copy that history with a `partial`.
    """
    import dspy

    def remember(entry: Any) -> None:
        if not dspy.settings.disable_history and (most := dspy.settings.max_history_size):
            lm.history.append(entry)
            del lm.history[:-most]

    return remember


def as_reflector(lm: Any) -> Callable[[str], str] | None:
    """A DSPy model, its name, or any `prompt -> text` callable, as the latter."""
    if lm is None or (callable(lm) and not hasattr(lm, "dump_state")):
        return lm  # type: ignore[no-any-return]
    require_dspy()
    import dspy  # slow, and an adapter's user may have no need of it

    model = dspy.LM(lm) if isinstance(lm, str) else lm

    # Stored runs know this function by its qualified name.
    def reflect(prompt: str, lm: Models) -> str:
        with Meter() as meter:
            reply = counted(model, meter)(prompt)[0]
        return str(reply.get("text") or "") if isinstance(reply, dict) else reply or ""

    return partial(reflect, lm=Models.of(model))


@cache
def _counted_class(base: Any) -> type:
    import dspy

    def call(self: Any, prompt: Any = None, **options: Any) -> Any:
        return _ask(self, copy_context(), False, prompt, options)

    async def acall(self: Any, prompt: Any = None, **options: Any) -> Any:
        # DSPy's own engines answer alike either way, and keep their connections if not awaited.
        awaited = not isinstance(self.engine, str) or base.acall is not dspy.BaseLM.acall
        ask = partial(_ask, self, copy_context(), awaited, prompt, options)
        thread = ThreadPoolExecutor(1)  # The loop's own pool would limit how many are gathered.
        try:
            return await asyncio.get_running_loop().run_in_executor(thread, ask)
        finally:
            thread.shutdown(wait=False)

    members = {"__call__": call, "acall": acall, "_agentdescent_base": base}
    return type(base.__name__, (base,), members)


def _ask(lm: Any, caller: Context, awaited: bool, prompt: Any, options: dict[str, Any]) -> Any:
    def request(options: dict[str, Any]) -> Any:
        # Retries and caching are the engine's, so that each request is seen.
        plain = copy.copy(lm)
        plain.__class__, plain.num_retries, plain.cache = lm._agentdescent_base, 0, False
        options = {name: value for name, value in options.items() if name != "cache"}
        attempt = partial(send, plain, caller, awaited, prompt, options)
        return lm._agentdescent_meter.request(attempt, _content([lm.model, prompt, options]))

    if not isinstance(prompt, str):
        return request(options)
    return [output for each in _candidates(lm, options) for output in request(each)]


def _candidates(lm: Any, options: dict[str, Any]) -> list[dict[str, Any]]:
    """The options of each request behind `lm(text, n=...)`, since DSPy sends one for each."""
    given = (each.get(name) for each in (options, lm.kwargs) for name in ("n", "num_generations"))
    count = next((number for number in given if number is not None), 1)
    if not isinstance(count, int) or count <= 1:
        return [options]
    seed = (lm.kwargs | options).get("seed")
    seeds = [{} if seed is None else {"seed": seed + index} for index in range(count)]
    return [options | {"n": 1} | each for each in seeds]


def _content(value: Any) -> Any:
    """A request field by field, since its `repr` shortens an image."""
    if dataclasses.is_dataclass(value):
        return {f.name: _content(getattr(value, f.name)) for f in dataclasses.fields(value)}
    return [*map(_content, value)] if isinstance(value, list | tuple) else value
