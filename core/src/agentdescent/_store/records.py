"""The facts that a run stores. They mean the same under any code.

They are named tuples because a run writes one for each call, and JSON encodes a tuple as it
stands. A later format may add fields at the end, with defaults.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

from agentdescent._contracts.encoding import digest

UNSCORED = "-unscored"


def rollout_key(artifact: str, task: str, sample: int, scored: bool = True) -> str:
    return f"{artifact}{task}{sample or ''}{'' if scored else UNSCORED}"


def topic_of(role: str, kind: str, artifact: str, tasks: Sequence[str]) -> str:
    """What a request is about, whatever its wording. Its slot begins with this."""
    return digest(f"{role} {kind} {artifact} {' '.join(tasks)}")


class TaskRecord(NamedTuple):
    """`split` is empty for a task that an optimizer or a gate brought.

    `context` has its history, images and tools, with each image as its source and digest.
    """

    digest: str
    id: str
    prompt: Any
    meta: dict[str, Any]
    expected: Any
    split: str = ""
    group: str = ""
    context: dict[str, Any] | None = None


class RowRecord(NamedTuple):
    """A task as a later run must know it, in digests: one of this run, or of a run that it reused.

    `question` is all that the solver is given, `text` is the same up to letter case and spacing,
    and `prompt` is that without the other columns. `looks` counts the earlier runs' results that
    were tested on it, and `annotations` is empty if it has none.
    """

    digest: str
    id: str
    question: str
    text: str
    prompt: str
    label: str
    split: str
    group: str
    looks: int = 0
    annotations: str = ""


class TextRecord(NamedTuple):
    """One key of a state with its value. Texts are numbered from 0, in the order stored."""

    key: str
    value: str


class ArtifactRecord(NamedTuple):
    """`texts` lists the state's texts by number, as in `0-3,7`, so each is stored only once."""

    fingerprint: str
    parent: str | None
    texts: str


class ScorerRecord(NamedTuple):
    name: str
    identity: Any


class RolloutRecord(NamedTuple):
    """One task run under one artifact.

    `scorer` is empty if no score was asked for. `problem` is the role, cause and detail where the
    solver gave no answer, which scores 0. A record with no problem and no reward is unfinished:
    its output, if it has one, is scored later with no further call to the solver.

    `lossy` says that the scorer saw more than is stored, such as a workspace or an object that JSON
    cannot hold, so that no other score can be made of this output.
    """

    artifact: str
    task: str
    sample: int
    scorer: str
    output: Any = None
    reward: float | None = None
    feedback: str = ""
    usage: Sequence[Any] = ()
    seconds: float | None = None
    problem: Sequence[str] = ()
    metrics: dict[str, float] | None = None
    trace: Sequence[Any] = ()
    unmeasured: str = ""
    lossy: bool = False

    @property
    def key(self) -> str:
        return rollout_key(self.artifact, self.task, self.sample, bool(self.scorer))

    @property
    def finished(self) -> bool:
        if self.problem or self.reward is not None:
            return True
        return not self.scorer and self.output is not None


class RequestRecord(NamedTuple):
    """What a proposer, a reflector or a policy's model was shown.

    `slot` says where in the run it was asked, in terms that leave out the prompt's wording.
    """

    key: str
    slot: str
    role: str
    kind: str
    artifact: str
    tasks: Sequence[str]


class ReplyRecord(NamedTuple):
    """The answer to the request with the same key."""

    key: str
    value: Any = None
    usage: Sequence[Any] = ()
    seconds: float | None = None
    problem: Sequence[str] = ()


class EditRecord(NamedTuple):
    """One edit that was made of the reply with the same key."""

    key: str
    ops: dict[str, Any]


class ParsedRecord(NamedTuple):
    """Every edit in the proposer's reply with the same key, and the digests of each one's tasks."""

    key: str
    edits: Sequence[dict[str, Any]]
    written_for: Sequence[Sequence[str]]


class PartRecord(NamedTuple):
    """One answered request of a job that makes several, kept until the job has finished."""

    key: str
    request: str
    value: Any


Answer = RolloutRecord | ReplyRecord

KINDS: dict[str, Any] = {
    "task": TaskRecord,
    "row": RowRecord,
    "text": TextRecord,
    "artifact": ArtifactRecord,
    "scorer": ScorerRecord,
    "rollout": RolloutRecord,
    "request": RequestRecord,
    "reply": ReplyRecord,
    "edit": EditRecord,
    "parsed": ParsedRecord,
    "part": PartRecord,
    "recovered-artifact": ArtifactRecord,
    "recovered-request": RequestRecord,
}
