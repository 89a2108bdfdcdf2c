"""What a search does first with the outputs and the result that it has taken over."""

from __future__ import annotations

from contextlib import suppress
from statistics import fmean

from agentdescent._abilities.callables import HasCallsPerRollout, IsMetered
from agentdescent._abilities.lookup import declared
from agentdescent._contracts.errors import Unmeasured
from agentdescent._engine.run import EngineRun
from agentdescent._engine.runtime import Runtime
from agentdescent._engine.setup import Setup
from agentdescent._store.ledger import CommitRefused

_AT_ONCE = 16
"""The budget counts each as a whole rollout until it has been scored."""


def start_from_earlier(setup: Setup, run: EngineRun, runtime: Runtime) -> None:
    scorer = setup.solver.reward
    if not (declared(scorer, IsMetered) or declared(scorer, HasCallsPerRollout)):
        _rescore(run, runtime)
    if (state := runtime.journal.state_to_check) is not None:
        best = run.seed.with_state(state)
        with suppress(Unmeasured, CommitRefused):
            before, after = run.gather(map(run.scores, (run.seed, best))).result()
            if fmean(after) >= fmean(before):
                run.commit(best, "the earlier run's best, which still scores no less than the seed")


def _rescore(run: EngineRun, runtime: Runtime) -> None:
    """Score every stored output, so that the optimizer starts from all of them.

    This stops if the scorer turns out to cost money. The rest are then scored when they are needed.
    """
    journal, tasks = runtime.journal, runtime.tasks.by_digest
    records = [
        record
        for record in journal.to_rescore
        if record.artifact in journal.artifacts.records
        if record.task in tasks and journal.tasks[record.task].split != "test"
    ]
    for start in range(0, len(records), _AT_ONCE):
        batch = records[start : start + _AT_ONCE]
        keys = [record.key for record in batch]
        with suppress(Unmeasured):
            run.gather(
                runtime.rollouts.run(
                    run.seed.with_state(journal.artifacts.state(record.artifact)),
                    [tasks[record.task]],
                    record.sample,
                )
                for record in batch
            ).result()
        if any(any(known.usage) for key in keys if (known := runtime.broker.known.get(key))):
            return
