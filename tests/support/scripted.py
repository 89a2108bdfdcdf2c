"""An optimizer for the quiz that pools its tasks, and does in each round what a test tells it."""

from support import quiz


class Scripted:
    pools_tasks = True
    seats = frozenset({"acceptance"})
    workers = 1
    steps, first, last = (), (), ()

    def __init__(self, ledger, verifier, audit, config, staleness_policy, acceptance=None):
        self.waiting = list(self.steps)

    def attach(self, run):
        self.run = run
        for step in self.first:
            step(run)

    async def work(self, worker):
        pass

    def ingest(self, card):
        pass

    def step(self):
        if self.waiting:
            self.waiting.pop(0)(self.run)
        else:
            self.run.stop("done")
        return []

    def finalize(self):
        for step in self.last:
            step(self.run)


def scripted_options(*steps, attach=None, finalize=None, **changes):
    """The keywords of a run on 60 questions with no split. Each step is called with the `Run`."""
    script = {"steps": steps, "first": [attach] * bool(attach), "last": [finalize] * bool(finalize)}
    given = {
        "tasks": quiz.questions(60),
        "held_out": None,
        "aggregator_factory": type("Scripted", (Scripted,), script),
    }
    return quiz.options(**given | changes)


def knowing(run, *topics):
    return run.seed.with_state({str(topic): f"topic-{topic}" for topic in topics})
