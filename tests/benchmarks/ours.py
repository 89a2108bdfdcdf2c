"""Run a workload (`World` or `Router`) through `evolve()`."""

from agentdescent import Policies, Task, evolve


def arguments(world):
    """The keywords of `evolve()` that describe a workload."""
    tasks = [Task(str(i), str(i)) for i in range(world.train + world.held_out)]
    return {
        "tasks": tasks[: world.train],
        "held_out": tasks[world.train :],
        "reward": lambda task, output: output,
        "run": lambda text, task: world.solve(text, int(task.id)),
        "propose_batch": lambda text, failed: world.advise(text, [int(r.task.id) for r in failed]),
        "seed": world.seed,
    }


def run_ours(world, budget, aggregator=None, **options):
    """The result of one run, whose `rendered` goes to the workload's `true_score`."""
    if aggregator is not None:
        options["policies"] = Policies(aggregator=aggregator)
    return evolve(**{**arguments(world), "max_calls": budget, **options})
