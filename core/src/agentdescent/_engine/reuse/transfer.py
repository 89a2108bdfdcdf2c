"""Fills a new run's journal from an earlier run, so that it needs nothing more of that run."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from attrs import asdict, evolve

from agentdescent._contracts.results import Reused
from agentdescent._engine.recovery import recover
from agentdescent._engine.reuse.earlier import Earlier, read_comparisons
from agentdescent._engine.reuse.outputs import Changes, Copied, copy_outputs
from agentdescent._engine.reuse.proposals import Proposals
from agentdescent._engine.reuse.rows import RowMaker, pair
from agentdescent._engine.setup import Setup
from agentdescent._engine.stored_artifacts import artifact_as
from agentdescent._engine.tasks import TaskIndex
from agentdescent._plugins.describe import arguments_of
from agentdescent._store.database import reading
from agentdescent._store.journal import Journal
from agentdescent._store.records import RowRecord


def transfer(
    earlier: Earlier, setup: Setup, record: Mapping[str, Any], tasks: TaskIndex, journal: Journal
) -> dict[str, Any]:
    """Return what was `reused`, and `notes` on it. The journal must hold the run's tasks."""
    if earlier.format == 1:
        _recover(earlier, setup)
    make, named = RowMaker(), setup.splits.by_name().items()
    rows = [make(task, tasks.digest(task), split) for split, own in named for task in own]
    changes, scorer = Changes.since(earlier, record), setup.solver.scorer_identity()[0]
    present = successors(earlier, rows)
    # A row that is gone may come back in a later run, which must find its split and its outputs.
    every = earlier.rows | present
    copied = copy_outputs(earlier, every, changes, journal, scorer)
    comparisons = read_comparisons(earlier.folder)
    copied += copy_tests(comparisons, rows, record, journal, scorer)
    for row in earlier.rows.values():
        if row.digest not in present:
            journal.save("row", row)
    save_rows(rows, earlier, comparisons, journal)

    # An edit that was written for a wrong label was not written for the row as it is now.
    digests = {n: row.digest for n, row in present.items() if row.label == earlier.rows[n].label}
    judge_again = bool(changes.solver or changes.scorer)
    proposals = Proposals(earlier, setup.seed, setup.description["strategy"]["name"], journal)
    count, best = proposals.copy(digests, judge_again), proposals.best_state()
    stands = not (judge_again or setup.constraints) and len(digests) == len(present)
    journal.reuse(best, stands, judge_again)
    reused = Reused(str(earlier.folder), copied.rollouts, copied.rescored, count)
    return {"reused": asdict(reused), "notes": [*_notes(earlier, setup, changes, copied)]}


def successors(earlier: Earlier, rows: Sequence[RowRecord]) -> dict[str, RowRecord]:
    """The row that each earlier one has become, by the earlier one's digest."""
    return {old.digest: rows[place] for place, old in pair(earlier.rows.values(), rows).items()}


def copy_tests(
    comparisons: Sequence[Earlier],
    rows: Sequence[RowRecord],
    record: Mapping[str, Any],
    journal: Journal,
    scorer: str,
) -> Copied:
    """Copy the outputs on these rows that tests on new rows have paid for."""
    copied = Copied()
    for each in comparisons:
        changes = Changes.since(each, record)
        copied += copy_outputs(each, successors(each, rows), changes, journal, scorer)
    return copied


def save_rows(
    rows: Sequence[RowRecord],
    earlier: Earlier | None,
    comparisons: Sequence[Earlier],
    journal: Journal,
) -> None:
    """Store the rows, each with the number of results that these runs have scored on it."""
    own, later = _looks([earlier] if earlier else []), _looks(comparisons)
    for row in rows:
        journal.save("row", row._replace(looks=own[row.prompt] + later[row.prompt]))


def _looks(runs: Sequence[Earlier]) -> Counter[str]:
    """Each run's count includes those of the runs before it, so the largest is the whole."""
    looks: Counter[str] = Counter()
    for row in (row for run in runs for row in run.rows.values()):
        looks[row.prompt] = max(looks[row.prompt], row.looks)
    return looks


def _recover(earlier: Earlier, setup: Setup) -> None:
    """Recover the artifacts and requests of format 1 as a migration would, in memory alone."""
    stored = earlier.record
    texts = stored["seed_state"], stored["seed_rendered"]
    if not (seed := artifact_as(setup.settings, setup.seed.strategy, *texts)):
        return
    train = [task for name, task in earlier.former.items() if earlier.rows[name].split == "train"]
    batch = stored["identity"]["proposal_batch"]
    former = evolve(
        setup,
        seed=seed,
        splits=evolve(setup.splits, train=train),
        settings=evolve(setup.settings, proposal_batch=batch),
    )
    with reading(earlier.folder) as database:
        recover(former, TaskIndex(), database, earlier.journal, earlier.entries)
    earlier.journal.adopt_recovered()


def _notes(earlier: Earlier, setup: Setup, changes: Changes, copied: Copied) -> Iterator[str]:
    if changes.solver:
        yield f"no stored output was reused, as {changes.solver}"
    elif changes.solver_is_edited:
        yield (
            "the solver's source has been edited, and its stored outputs were reused; if it now "
            "answers otherwise, these scores mix the two versions, so give it another name or "
            "identity, or its command another argument"
        )
    elif earlier.format == 1 and arguments_of(setup.solver.run):
        yield "the earlier run did not store the solver's arguments, so a change is not seen"
    if copied.lossy:
        yield (
            f"{copied.lossy} stored outputs cannot be given a new score, as they were scored in a "
            "workspace or as objects; the solver runs again where they are needed"
        )
    if earlier.record.get("split") == "pooled" and not setup.splits.pooled:
        yield "the earlier search learnt from the held-out tasks, so only the test is free of it"
