"""Run a workload through `evolve()`."""

from agentdescent import AppendRules, Policies, Task, evolve
from benchmarks.world import World


class CopiedFailures(AppendRules):
    """The router's advice copies a failed example, so it costs no call, for us or a peer."""

    def __init__(self, router):
        super().__init__()
        self._router = router

    def propose(self, rendered, task, output, reward):
        return self._router.advise(rendered, [int(task.id)])[0]


def arguments(world):
    """The keywords of `evolve()` that describe a `World` or a `Router`."""
    tasks = [Task(str(i), str(i)) for i in range(world.train + world.held_out)]
    given = {
        "tasks": tasks[: world.train],
        "held_out": tasks[world.train :],
        "reward": lambda task, output: output,
        "run": lambda text, task: world.solve(text, int(task.id)),
        "seed": world.seed,
    }
    if not isinstance(world, World):
        return given | {"strategy": CopiedFailures(world)}
    return given | {"propose_batch": _adviser(world)}


def small_arguments(world):
    """The same for `Margins` or `Rules`, whose rows have a text and come with no split."""
    return {
        "tasks": [Task(str(i), world.text(i)) for i in range(world.rows)],
        "reward": lambda task, output: output,
        "run": lambda text, task: world.solve(text, int(task.id)),
        "propose_batch": _adviser(world),
        "proposal_batch": 16,
        "seed": world.seed,
    }


def _adviser(world):
    def propose_batch(text, failed):
        return world.advise(text, [int(rollout.task.id) for rollout in failed])

    return propose_batch


def run_ours(world, budget, aggregator=None, **options):
    """The result of one run, whose `rendered` goes to the workload's `true_score`."""
    if aggregator is not None:
        options["policies"] = Policies(aggregator=aggregator)
    return evolve(**{**arguments(world), "max_calls": budget, **options})
