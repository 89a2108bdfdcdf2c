"""One run on a 100 KB artifact. It uses only what release 0.1.0 has, so either side can run it."""

import hashlib
import json
import random
import re
import sys
import tempfile
import time
import warnings

from agentdescent import Policies, Task, evolve
from benchmarks.world import LESSON, World

SIZE = 100_000
WORDS = re.findall(
    r"\w+",
    "check the customer order before you reply and never promise a refund unless policy allows it "
    "when an account is locked ask for details then explain each step in plain language",
)


def sentence(rng, length):
    return " ".join(rng.choices(WORDS, k=length)).capitalize() + "."


def section(rng, number, shape):
    """`prose` has headings, paragraphs, lists and code. `lines` has a short rule on each line."""
    if shape == "lines":
        return "".join(f"{sentence(rng, 3)}\n" for _ in range(60))
    paragraphs = [" ".join(sentence(rng, 14) for _ in range(4)) for _ in range(3)]
    items = "\n".join(f"- {sentence(rng, 12)}" for _ in range(4))
    code = f'```json\n{{"section": {number}, "reply": "{sentence(rng, 5)}"}}\n```'
    extra = [code, "Write about {product} in {{language}}.", f"> {sentence(rng, 10)}"][number % 3]
    return "\n\n".join([f"## Section {number}", *paragraphs, items, extra, ""])


def artifact(strategy, shape, size):
    rng, parts = random.Random(0), ["# Support\n\nYou support {product}, in {{language}}.\n\n"]
    while sum(map(len, parts)) < size:
        parts.append(section(rng, len(parts), shape))
    if strategy != "files":
        return "".join(parts)
    pages = {f"notes/{n}.md": "".join(parts[n : n + 3]) for n in range(0, len(parts), 3)}
    helper = "".join(f"def step_{n}(text):\n    return text[{n}:]\n\n\n" for n in range(100))
    return pages | {"scripts/steps.py": helper}


class Model:
    """The world as a solver and a reflector. It keeps count of its own CPU time."""

    def __init__(self, world, strategy):
        self.world, self.strategy, self.own_cpu, self._lessons = world, strategy, [], {}

    def solve(self, rendered, task):
        if self.strategy != "files":  # A chat model is sent these, and making them is our work.
            rendered.messages(task)
        start = time.thread_time()
        reward = self.world.solve(self._known(rendered), int(task.id))
        self.own_cpu.append(time.thread_time() - start)
        return reward

    def reflect(self, prompt):
        start = time.thread_time()
        failed = [
            int(number) for number in dict.fromkeys(re.findall(r"Input: case #(\d+)", prompt))
        ]
        lessons = self.world.advise(self._known(prompt), failed)
        reply = "\n".join(map(self._edit, lessons if self.strategy == "document" else lessons[:1]))
        self.own_cpu.append(time.thread_time() - start)
        return reply

    def _known(self, text):
        if (key := hash(text)) not in self._lessons:
            self._lessons[key] = " ".join(LESSON.findall(text))
        return self._lessons[key]

    def _edit(self, lesson):
        if self.strategy == "document":
            return f'<insert after="{random.Random(lesson).randrange(10)}">Mind {lesson}.</insert>'
        if self.strategy == "files":
            return f'<file path="lessons/{lesson.lower()}.md">\nMind {lesson}.\n</file>'
        return f"Mind {lesson}."


def run(name, budget, strategy, shape, seed, size=SIZE):
    model = Model(world := World(seed=seed), strategy)
    meta = {"product": "Widget", "language": "English"}
    tasks = [
        Task(str(n), f"case #{n}", meta, " ".join(world.needs(n)) or "none")
        for n in range(world.train + world.held_out)
    ]
    seed_artifact = artifact(strategy, shape, size)
    with tempfile.TemporaryDirectory() as folder:
        start = time.process_time()
        result = evolve(
            tasks[: world.train],
            lambda task, output: output,
            held_out=tasks[world.train :],
            run=model.solve,
            reflector=None if strategy == "examples" else model.reflect,
            strategy=strategy,
            initial_state=seed_artifact,
            policies=Policies(aggregator=name.split()[0]),
            asynchronous="barrier-free" in name,
            max_calls=budget,
            seed=seed,
            run_dir=folder,
        )
        cpu = time.process_time() - start
    outcome = json.dumps([result.rendered, result.state], sort_keys=True)
    return {
        "calls": world.calls,
        "cpu": (cpu - sum(model.own_cpu)) / world.calls,
        "score": world.true_score(result.rendered),
        "digest": hashlib.sha256(outcome.encode()).hexdigest(),
    }


def main():
    warnings.simplefilter("ignore")
    settings = json.loads(sys.argv[1])
    run(**settings | {"budget": 250, "size": 2000})  # Some parts are imported on first use.
    print(json.dumps(run(**settings)))
