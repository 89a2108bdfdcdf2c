"""An existing `GEPAAdapter` under any aggregator."""

from __future__ import annotations

import json
import zlib
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from agentdescent import ConfigError, EvolutionResult, Rendered, Rollout, Score
from agentdescent_dspy._search import Outcome, search


def optimize(
    seed_candidate: Mapping[str, str],
    trainset: Sequence[Any],
    valset: Sequence[Any] | None = None,
    *,
    adapter: Any,
    testset: Sequence[Any] | None = None,
    reflection_lm: Any = None,
    **options: Any,
) -> EvolutionResult:
    """Improve named texts through a `GEPAAdapter`. The result's `state` is the best candidate.

    The adapter evaluates one item at a time, from several threads, and each is one call. Its own
    `propose_new_texts` is the proposer if it has one, and otherwise `reflection_lm` is: a DSPy
    model, its name, or a `prompt -> text` callable. `options` are `aggregator`, which is `"gepa"`
    by default, and those of `evolve()`.
    """
    for method in ("evaluate", "make_reflective_dataset"):
        if not callable(getattr(adapter, method, None)):
            raise ConfigError(f"the adapter has no method {method}(), as a GEPAAdapter must")
    if getattr(adapter, "propose_new_texts", None):
        if reflection_lm is not None:
            raise ConfigError("the adapter proposes its own texts; remove reflection_lm")
        options["propose_batch"] = partial(_propose, adapter)
    splits = {"train": trainset, "val": valset, "test": testset}
    attempt = partial(_attempt, adapter)
    return search(seed_candidate, splits, _describe, attempt, reflection_lm, options)


def _describe(item: Any) -> tuple[str, None]:
    return item if isinstance(item, str) else json.dumps(item, default=_fields), None


def _fields(item: Any) -> Any:
    return getattr(item, "__dict__", None) or repr(item)


def _attempt(adapter: Any, texts: dict[str, str], item: Any, training: bool) -> Outcome:
    batch = adapter.evaluate([item], texts, capture_traces=training)
    records = adapter.make_reflective_dataset(texts, batch, list(texts)) if training else {}
    feedback = json.dumps(dict(records), default=str, ensure_ascii=False)
    return Outcome(batch.outputs[0], Score(float(batch.scores[0]), feedback))


def _propose(adapter: Any, rendered: Rendered, failed: list[Rollout]) -> list[str | None]:
    """One new text for one component. The failures choose it, so that a replay chooses alike."""
    texts = dict(rendered.state)
    turn = zlib.crc32(repr([str(rendered), *(rollout.task.id for rollout in failed)]).encode())
    name = sorted(texts)[turn % len(texts)]
    shown = [json.loads(rollout.feedback) for rollout in failed if not rollout.problem]
    proposals: list[str | None] = [None] * len(failed)
    if records := [record for dataset in shown for record in dataset.get(name, [])]:
        text = adapter.propose_new_texts(texts, {name: records}, [name])[name]
        proposals[0] = f"## {name}\n{text}" if len(texts) > 1 else text
    return proposals
