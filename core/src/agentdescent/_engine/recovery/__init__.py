"""Recovers what format 1 stored only as digests: artifacts' states, and what proposers were shown.

The edits are in the stored replies, so each can be guessed and then checked against its digest.
Only what passes that check is stored.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Sequence
from contextlib import suppress
from itertools import islice
from typing import Any

from agentdescent._engine.proposals import PROPOSE
from agentdescent._engine.recovery.guesses import Guesses
from agentdescent._engine.recovery.requests import Requests
from agentdescent._engine.recovery.sets import Sets, Spent
from agentdescent._engine.recovery.timeline import Timeline
from agentdescent._engine.setup import Setup
from agentdescent._engine.stored_edits import parsed
from agentdescent._engine.tasks import TaskIndex
from agentdescent._store.database import Database
from agentdescent._store.history import History
from agentdescent._store.journal import Journal
from agentdescent._store.records import EditRecord, RequestRecord, topic_of

_TRIES = (300, 1000, 4000)
"""For each unknown digest, in each pass over the run. What one pass finds helps the next."""
_RUNS_SEARCHED = 2
"""An artifact that was run many times is sought from so many of its rollouts in a pass."""
_GUESSES_PER_ANSWER, _MOST_GUESSES = 250, 2_000_000


def recover(
    setup: Setup,
    tasks: TaskIndex,
    database: Database,
    journal: Journal,
    entries: Sequence[Sequence[Any]],
) -> None:
    """Add what can be recovered to the journal that these entries made."""
    timeline = Timeline(journal, entries, map(History.record_of, database.read("records")))
    budget = min(_GUESSES_PER_ANSWER * max(timeline.length, 200), _MOST_GUESSES)
    sets = Sets(setup.seed, timeline.of_artifact, budget)
    train = {tasks.digest(task): task for task in setup.splits.train}
    guesses = Guesses(timeline, sets, train)
    requests = Requests(setup, train, timeline, sets, guesses)
    stored = (setup.seed.with_state(state) for state in timeline.commits)
    states = {artifact.fingerprint: dict(artifact.state) for artifact in stored}
    with suppress(Spent):
        _search(timeline, sets, guesses, requests, states, train)
    for fingerprint in timeline.of_artifact:
        if fingerprint in sets.found:
            states.setdefault(fingerprint, sets.state(sets.found[fingerprint]))
        if fingerprint in states:
            journal.artifacts.store_recovered(setup.seed.with_state(states[fingerprint]))
    _store_requests(journal, timeline, sets, requests)


def _search(
    timeline: Timeline,
    sets: Sets,
    guesses: Guesses,
    requests: Requests,
    commits: dict[str, dict[str, str]],
    train: Collection[str],
) -> None:
    waiting = sorted([*timeline.rollouts, *timeline.replies])
    for tries in _TRIES:
        missed, failed = [], Counter[str]()
        for time in waiting:
            if time in timeline.replies:
                requests.search(time, tries)
                if time not in requests.found:
                    missed.append(time)
                continue
            rollout = timeline.rollouts[time]
            wanted = rollout.artifact
            if wanted in commits and timeline.of_artifact[wanted][0] == time:
                edits = sets.found.setdefault(wanted, sets.of_state(commits[wanted], time))
                guesses.heads.append((time, edits))
            if wanted not in sets.found and failed[wanted] < _RUNS_SEARCHED:
                failed[wanted] += 1
                for edits in islice(guesses.for_rollout(time), tries):
                    if sets.test(edits) == wanted:
                        break
            if wanted not in sets.found:
                missed.append(time)
            elif rollout.task in train or timeline.of_artifact[wanted][0] == time:
                guesses.learn(time)
        waiting = missed


def _store_requests(journal: Journal, timeline: Timeline, sets: Sets, requests: Requests) -> None:
    """A reply to an unknown request has no artifact or task, and only the edits that were run."""
    role = requests.role
    for time, reply in timeline.replies.items():
        if shown := requests.found.get(time):
            artifact = sets.seed.with_state(sets.state(shown.edits))
            journal.artifacts.store_recovered(artifact)
            subject = (PROPOSE, artifact.fingerprint, shown.tasks)
            topic = topic_of(role, *subject)
            request = RequestRecord(reply.key, f"{topic}-0", role, *subject)
            journal.save("recovered-request", request)
            journal.save("parsed", parsed(reply, request, artifact))
        elif edits := requests.run.get(time):
            journal.save("recovered-request", RequestRecord(reply.key, "", role, "", "", []))
            for ops in edits:
                journal.save("edit", EditRecord(reply.key, ops))
