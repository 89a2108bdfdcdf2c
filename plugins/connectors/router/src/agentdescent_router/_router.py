"""Routes a text to the label with the nearest centroid."""

from __future__ import annotations

import os
import threading
from collections.abc import Iterable, Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np

from agentdescent import ConfigError, Task, report_usage
from agentdescent.chat import require_plain
from agentdescent_examples import read_examples
from agentdescent_router._encoder import Encoder, Vector, download, files_in, unit

_DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"
_TEXTS_KEPT, _ARTIFACTS_KEPT = 100_000, 32


class Router:
    """An intent router, for use as `agent=` with the `examples` strategy.

    The artifact's instruction lists the labels, one a line. A label stands for the mean of its
    own name and its examples, and a text goes to the nearest.

    Args:
        model: A sentence-embedding model on Hugging Face, with ONNX weights.
        folder: A folder with `tokenizer.json` and `onnx/model.onnx`, in place of a download.
    """

    priced = True

    def __init__(
        self, model: str = _DEFAULT_MODEL, *, folder: str | os.PathLike[str] | None = None
    ) -> None:
        self.model = model
        self._files = None if folder is None else files_in(Path(folder).expanduser())
        self._encoder: Encoder | None = None
        self._loading, self._building = threading.Lock(), threading.Lock()
        self._vector = lru_cache(_TEXTS_KEPT)(lambda text: self._loaded().embed(text))
        self._centroids = lru_cache(_ARTIFACTS_KEPT)(self._build)

    def __reduce__(self) -> tuple[object, ...]:
        return _shared, (self.model, self._files and self._files[0].parent)

    @property
    def identity(self) -> dict[str, str | None]:
        """What a resumed run must share."""
        folder = self._files and self._files[0].parent.name
        return {"provider": "router", "model": self.model, "folder": folder}

    def seed(self, tasks: Iterable[Task]) -> str:
        """An artifact to begin with: the tasks' labels, one a line."""
        labels = set()
        for task in tasks:
            require_plain(task, "the router")
            label = "" if task.expected is None else str(task.expected).strip()
            if not label or "\n" in label:
                raise ConfigError(f"task {task.id!r} needs a label of one line, not {label[:80]!r}")
            labels.add(label)
        return "\n".join(sorted(labels))

    def load(self) -> None:
        """Download and load the model now, and not at the first call."""
        self._loaded()

    def route(self, artifact: str, text: str) -> str:
        """The label for a text, under an artifact such as a run's result."""
        with self._building:  # calls that come together share one new artifact
            labels, centroids = self._centroids(artifact)
        return labels[int((centroids @ self._vector(text)).argmax())]

    def similarities(self, text: str, others: Sequence[str]) -> list[float]:
        """The cosine similarity of a text to each of some others, such as skills' descriptions."""
        with self._building:  # calls that come together embed a new description once
            vectors = [*map(self._vector, others)]
        return [float(vector @ self._vector(text)) for vector in vectors]

    def check_run(self, seed: str, tasks: Iterable[Task], budgets: object) -> None:
        for task in tasks:
            require_plain(task, "the router")

    def solve(self, rendered: str, task: Task) -> str:
        """Route a task. It is one call, which costs nothing."""
        require_plain(task, "the router")
        report_usage(cost=0.0)
        return self.route(rendered, task.prompt)

    def _loaded(self) -> Encoder:
        with self._loading:
            self._encoder = self._encoder or Encoder(*(self._files or download(self.model)))
            return self._encoder

    def _build(self, artifact: str) -> tuple[list[str], Vector]:
        instruction, examples = read_examples(artifact)
        named = [*instruction.split("\n"), *(example.output for example in examples)]
        texts = {label: [label.replace("_", " ")] for label in map(str.strip, named) if label}
        if not texts:
            raise ConfigError("the router's artifact must list its labels, one a line")
        for example in examples:
            texts[example.output.strip()].append(example.input)
        sums = [np.sum([*map(self._vector, group)], axis=0) for group in texts.values()]
        return list(texts), unit(np.stack(sums))


@lru_cache(4)
def _shared(model: str, folder: Path | None) -> Router:
    """One router for all the calls that an executor sends to a process."""
    return Router(model, folder=folder)
