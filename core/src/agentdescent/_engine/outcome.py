"""Puts together the result of a search, with the cautions that its reader needs."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from agentdescent._abilities.lookup import declared
from agentdescent._abilities.optimizers import HasFusion
from agentdescent._abilities.policies import HasTrials
from agentdescent._abilities.strategies import packed
from agentdescent._contracts.results import EvolutionResult
from agentdescent._contracts.tasks import State, Task
from agentdescent._engine.assessment import listed, metric_scores
from agentdescent._engine.runtime import Runtime
from agentdescent._engine.search import Search
from agentdescent._engine.setup import Setup
from agentdescent._store.history import History, result_fields

_QUOTED_WORDS = 8
_RESTARTED = (
    "the journal no longer replays (has the code changed?), so the search went on from its best "
    "so far; stored rollouts and proposals were reused"
)


def result_of(
    setup: Setup, runtime: Runtime, search: Search, history: History, stop_reason: str
) -> EvolutionResult:
    head, seed = search.run.head(), search.run.seed
    best, searched = search.best_so_far(), setup.splits.searched
    quotes = _memorized(seed.state, {} if setup.free_propose else head.state, searched)
    warnings = [*setup.warnings, *runtime.diagnostics.warnings]
    if quotes:
        warnings.append(f"{len(quotes)} edits quote a training task, and may only memorize it")
    warnings += _cautions(setup, runtime, search, history)
    if best.seed_reward is None and not runtime.status.failed:
        warnings.append(f"{stop_reason} ran out before the seed was scored; raise it")
    scored = search.best.tasks if search.best else ()
    before, after = (runtime.rollouts.metrics(artifact, scored) for artifact in (seed, head))
    return EvolutionResult(
        state=packed(head.strategy, head.state),
        rendered=str(head.render()),
        seed_state=packed(seed.strategy, seed.state),
        seed_rendered=str(seed.render()),
        seed_reward=best.seed_reward,
        final_reward=best.reward,
        stop_reason=search.unfunded or stop_reason,
        usage=runtime.budget.usage(),
        seconds=runtime.status.seconds,
        fusion_trials=list(declared(declared(search.aggregator, HasFusion), HasTrials, [])),
        explanation=search.run.explanation,
        problems=dict(runtime.diagnostics.problems),
        memorized=quotes,
        warnings=warnings,
        policies=setup.description,
        pooled=best.pooled,
        scored_on=best.scored_on,
        flagged=dict(best.flagged),
        alternatives=dict(best.alternatives),
        metrics=metric_scores(before, after, head.fingerprint == seed.fingerprint),
        constraints=[constraint.check((), ()) for constraint in setup.constraints],
        **result_fields(history.records),
    )


def _cautions(setup: Setup, runtime: Runtime, search: Search, history: History) -> Iterator[str]:
    if runtime.journal.restarts:
        yield _RESTARTED
    failed = {failure.task for failure in runtime.broker.failures.by_key.values()}
    searched = setup.splits.searched if failed else ()
    if ids := [task.id for task in searched if runtime.tasks.digest(task) in failed]:
        yield f"{len(ids)} training tasks went unmeasured at least once: {listed(ids)}"
    run, asked = search.run, runtime.budget.usage().keys() & {"reflector", "policy"}
    if run.has_proposer and run.has_reflector and history.rounds and not asked:
        source = "strategy's own" if setup.free_propose else "given"
        yield f"the reflector was never asked: the {source} proposer wrote the edits"


def _memorized(seed: State, final: State, train: Iterable[Task]) -> dict[str, str]:
    """Each new value that repeats a run of words from a training task, and that task's id."""
    changed = {key: value for key, value in final.items() if seed.get(key) != value}
    old = {run for value in seed.values() for run in _word_runs(value)} if changed else set()
    keys = {run: k for k, value in changed.items() for run in _word_runs(value) if run not in old}
    quotes: dict[str, str] = {}
    for task in train if keys else ():
        for run in _word_runs(str(task.prompt)):
            if run in keys:
                quotes.setdefault(keys[run], task.id)
    return quotes


def _word_runs(text: str) -> Iterable[tuple[str, ...]]:
    words = re.findall(r"\w+", text.casefold())
    return zip(*(words[start:] for start in range(_QUOTED_WORDS)), strict=False)
