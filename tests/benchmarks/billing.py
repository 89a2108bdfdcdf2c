"""A simulated project: its data, its config, and models that bill by the token.

A seed draws everything that `plan` cannot see, such as how much each model writes, whether it
reasons first, and how often its advice works. `World` or `Margins` decides which answers are right.
"""

import csv
import json
import math
import random
import re
import sys

import tomli_w

from agentdescent import Rendered, Usage, hookimpl, paid_request, report_usage
from benchmarks.margins import Margins
from benchmarks.world import World

_WORDS = [f"{a}{b}{c}" for a in ("ka", "mo", "ri", "tu") for b in "lnst" for c in ("a", "eo", "i")]
_LESSON = re.compile(r"^Note: .*$", re.MULTILINE)
PROJECTS = {}


def _between(rng, low, high):
    return math.exp(rng.uniform(math.log(low), math.log(high)))


def _prose(rng, words):
    """About this many words."""
    return " ".join(rng.choices(_WORDS, k=max(1, round(words * rng.lognormvariate(-0.06, 0.35)))))


class Project:
    def __init__(self, seed, kind, optimizer, long_prompt, judged):
        self.name, self._optimizer, self._judged = f"project-{seed}", optimizer, judged
        self._rng = rng = random.Random(f"project {seed}")
        self.rows = round(_between(rng, 40, 250))
        if kind == "margins":
            ease, topics = rng.uniform(0.2, 1.5), rng.randint(6, 20)
            self.world = Margins(seed, self.rows, topics, ease=ease, sound=rng.uniform(0.2, 0.8))
        else:
            rules, noise = round(_between(rng, 5, 40)), rng.choice([0, 0.02, 0.05, 0.1])
            useful, easy = rng.uniform(0.25, 0.8), rng.uniform(0.15, 0.75)
            self.world = World(seed, rules=rules, useful=useful, easy=easy, noise=noise)
        self._prompt_words = _between(rng, 600, 2500) if long_prompt else _between(rng, 8, 60)
        self._input_words, self._edit_words = _between(rng, 5, 150), _between(rng, 8, 60)
        self._reply_words = rng.choice([0, 0, _between(rng, 15, 200)])
        self._reason_words, self._preamble_words = _between(rng, 8, 50), _between(rng, 10, 200)
        self._edits, self._rewrites = rng.randint(1, 4), rng.uniform(0, 0.4)
        self._rollouts = round(self.rows * rng.uniform(1.5, 3)) + rng.randint(100, 300)
        self.bytes_in_a_token = rng.uniform(3.2, 4.8)
        price = rng.choice([0.1, 0.4, 1, 3])
        self._prices = {"solver": price, "writer": price * rng.choice([1, 1, 3, 10])}
        self.thinking = {
            "solver": rng.choice([0, 0, 0, _between(rng, 50, 600)]),
            "writer": rng.choice([0, _between(rng, 200, 2000)]),
        }
        self._asked = {}
        PROJECTS[self.name] = self

    def write(self, folder):
        """The data, the prompt and the config, whose path it gives."""
        rng = self._rng
        with (folder / "data.csv").open("w", newline="") as file:
            rows = [(self._question(task), "right") for task in range(self.rows)]
            csv.writer(file).writerows([("question", "answer"), *rows])
        blocks = math.ceil(self._prompt_words / 60)
        prompt = "\n\n".join(_prose(rng, self._prompt_words / blocks) for _ in range(blocks))
        (folder / "prompt.md").write_text(prompt + "\n")
        models = {
            role: {
                "provider": "simulated",
                "name": f"{self.name}/{role}",
                "input_price": price,
                "output_price": 4 * price,
            }
            for role, price in self._prices.items()
        }
        config = {
            "data": {"path": "data.csv", "input": "question", "expected": "answer"},
            "artifact": {"file": "prompt.md"},
            "model": models["solver"],
            "reflector": models["writer"],
            "score": {"name": "judge", "model": models["solver"]}
            if self._judged
            else {"name": "contains"},
            "policies": {"aggregator": self._optimizer},
            "run": {"max_calls": self._rollouts * (1 + self._judged)},
        }
        (folder / "project.toml").write_text(tomli_w.dumps(config))
        return folder / "project.toml"

    def random_for(self, text):
        """A stream for one request, whichever thread sends it. A repeat gets a new one."""
        attempt = self._asked[text] = self._asked.get(text, 0) + 1
        return random.Random(f"{self.name} {attempt} {text}")

    def solve(self, rng, prompt, question):
        right = self.world.solve(prompt, int(re.search(r"#(\d+)", question)[1]))
        working = f"{_prose(rng, self._reply_words)}: " if self._reply_words else ""
        return working + ("right" if right else "wrong")

    def reply(self, rng, request):
        if request.startswith("Grade an answer"):
            mark = 10 * bool(re.search(r'"answer": ".*right"', request))
            return json.dumps({"reason": _prose(rng, self._reason_words), "score": mark})
        if edited := re.search(r"<edited>\n(.*)\n</edited>", request, re.DOTALL):
            folded = _LESSON.sub(lambda line: line[0][: max(30, len(line[0]) * 2 // 3)], edited[1])
            return f"<folded>{folded}</folded>"
        text = re.search(r"<(artifact|instruction)>\n(.*)\n</\1>", request, re.DOTALL)
        shown = re.findall(r"<task \d+>\nInput: .*?#(\d+).*?\nScore: (\S+)", request, re.DOTALL)
        failed = [int(task) for task, score in shown if float(score) < 1]
        lessons = [
            f"Note: {lesson} {_prose(rng, self._edit_words)}."
            for lesson in self.world.advise(text[2], failed)[: self._edits]
        ]
        write = self._rewrite if text[1] == "instruction" else self._block_edits
        return write(rng, text[2], lessons)

    def _question(self, task):
        if isinstance(self.world, Margins):
            hint = self.world.text(task)
        else:
            hint = " ".join(rule.replace("RULE-", "topic") for rule in self.world.needs(task))
            hint += f" #{task}"
        return f"{hint} {_prose(self._rng, self._input_words)}"

    def _block_edits(self, rng, text, lessons):
        last = len(re.findall(r"^\[\d+\] ", text, re.MULTILINE))
        notes, edits = re.findall(r"^\[(\d+)\] Note: ", text, re.MULTILINE), []
        for lesson in lessons:
            if notes and rng.random() < self._rewrites:
                edits.append(f'<replace block="{rng.choice(notes)}">{lesson}</replace>')
            else:
                edits.append(f'<insert after="{last}">{lesson}</insert>')
        return "\n".join(edits)

    def _rewrite(self, rng, text, lessons):
        if (notes := _LESSON.findall(text)) and rng.random() < self._rewrites:
            text = text.replace(rng.choice(notes), "")
        preamble = [] if notes else [_prose(rng, self._preamble_words)]
        return "```\n" + "\n".join([text.strip(), *preamble, *lessons]) + "\n```"


class SimulatedModel:
    metered = priced = True
    max_tokens = None

    def __init__(self, model: str, input_price: float, output_price: float):
        name, self._role = model.split("/")
        self.identity, self._project = model, PROJECTS[name]
        self.input_price, self.output_price = input_price, output_price

    def solve(self, rendered, task):
        text = "\n".join(turn["content"] for turn in Rendered(rendered).messages(task))
        return self._send(text, lambda rng: self._project.solve(rng, rendered, task.prompt))

    def __call__(self, prompt):
        return self._send(prompt, lambda rng: self._project.reply(rng, prompt))

    def _send(self, text, answer):
        def send():
            project = self._project
            reply = answer(rng := project.random_for(text))
            thinking = project.thinking[self._role] * rng.lognormvariate(-0.125, 0.5)
            read = 10 + round(len(text) / project.bytes_in_a_token)
            written = 1 + round(len(reply) / project.bytes_in_a_token + thinking)
            cost = (read * self.input_price + written * self.output_price) / 1e6
            report_usage(read, written, cost)
            return reply

        return paid_request(send, request=[self.identity, text], at_most=Usage())


@hookimpl
def agentdescent_model():
    return {"simulated": SimulatedModel}


def install(folder):
    """Offer the provider `simulated` to this process, as a distribution in a folder would."""
    (about := folder / "simulated-1.dist-info").mkdir()
    (about / "METADATA").write_text("Metadata-Version: 2.1\nName: simulated\nVersion: 1\n")
    (about / "entry_points.txt").write_text(f"[agentdescent.model]\nsimulated = {__name__}\n")
    sys.path.append(str(folder))
