"""Works out which tasks a run of format 1 had, and in which splits.

It stored a digest of each task that it ran, made of the id, the input and the label. So a row that
has since moved in its file, or been relabelled, is found by trying other ids and labels.
"""

from __future__ import annotations

import json
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice, product
from typing import Any

from attrs import evolve

from agentdescent._contracts.encoding import content_digest, digest, plain
from agentdescent._contracts.tasks import Task, context_of
from agentdescent._engine.reuse.rows import holds_objects
from agentdescent._engine.tasks import digest_of
from agentdescent._store.records import RolloutRecord

_NUMBERED = re.compile(r"(.*?)(\d+)", re.S)
_MOST_GUESSES, _MOST_LABELS, _MOST_STEMS = 5_000_000, 200, 4
_MOST_BEFORE = 64
"""Training tasks that may be answered before the first held-out one."""


def splits_of(
    entries: Sequence[Sequence[Any]], record: Mapping[str, Any], tested: bool
) -> dict[str, str]:
    """The split of each task that was run, by digest. `tested` says that its search had ended."""
    heard = {entry[1] for entry in entries if entry[0] == "heard"}
    rollouts: list[RolloutRecord] = [entry[1] for entry in entries if entry[0] == "rollout"]
    searched: defaultdict[str, dict[str, None]] = defaultdict(dict)
    for rollout in rollouts:
        if rollout.key in heard:
            searched[rollout.artifact][rollout.task] = None
    splits = dict.fromkeys(chain.from_iterable(searched.values()), "train")
    splits |= dict.fromkeys(_held_out(searched, record), "held_out")
    # The search never hears of the test, which runs each task under two artifacts.
    unheard = Counter(rollout.task for rollout in rollouts if rollout.task not in splits)
    return splits | {task: "test" for task, runs in unheard.items() if tested or runs > 1}


def _held_out(searched: Mapping[str, Collection[str]], record: Mapping[str, Any]) -> list[str]:
    """From each artifact's tasks, in the order of their answers. The seed's come almost first."""
    identity, size = record["identity"], record["sizes"]["held_out"]
    under_seed = list(searched.get(identity["artifact"], ()))
    for start in range(_MOST_BEFORE):
        if (
            content_digest(tasks := under_seed[start : start + size])
            == identity["data"]["held_out"]
        ):
            return tasks
    if identity["policies"]["aggregator"]["name"] != "credit":
        # Training may begin while the seed is scored, but only a gate runs this many tasks again.
        gates = Counter(task for tasks in searched.values() if len(tasks) >= size for task in tasks)
        return sorted(under_seed, key=lambda task: -gates[task])[:size]
    return under_seed[:size]


def former_tasks(digests: Iterable[str], tasks: Sequence[Task], size: int) -> dict[str, Task]:
    """Those of the tasks that had one of these digests, as they were in a run of `size` tasks."""
    wanted = set(digests)
    found = {name: task for task in tasks if (name := digest_of(task)) in wanted}
    taken = {*map(id, found.values())}
    # Objects that print alike would all match.
    left = [t for t in tasks if id(t) not in taken and not (holds_objects(t) or context_of(t))]
    labels = _commonest((_json(t.expected) for t in tasks if not holds_objects(t)), _MOST_LABELS)
    numbered = [match for task in tasks if (match := _NUMBERED.fullmatch(str(task.id)))]
    stems = _commonest((match[1] for match in numbered), _MOST_STEMS)
    ids = [_json(f"{stem}{n}") for stem in stems for n in range(max(size, len(tasks)) * 6 // 5 + 2)]
    guesses = _MOST_GUESSES
    for other_ids, other_labels in ((None, labels), (ids, None), (ids, labels)):
        missed = []
        for task in left if len(found) < len(wanted) else ():
            forms = _forms(task, other_ids, other_labels)
            for form in islice(forms, guesses):
                guesses -= 1
                if (name := digest(form)) in wanted and name not in found:
                    former_id, *_, label = json.loads(form)
                    found[name] = evolve(task, id=former_id, expected=label)
                    break
            else:
                missed.append(task)
        left = missed
    return found


def _forms(task: Task, ids: Sequence[str] | None, labels: Sequence[str] | None) -> Iterator[str]:
    """The texts that `digest_of` would have digested, made without encoding the task each time."""
    middle = _json([task.prompt, task.inputs])[1:-1]
    for name, label in product(ids or [_json(task.id)], labels or [_json(task.expected)]):
        yield f"[{name}, {middle}, {label}]"


def _json(value: Any) -> str:
    return json.dumps(plain(value))


def _commonest(values: Iterable[str], most: int) -> list[str]:
    return [value for value, _ in Counter(values).most_common(most)]
