"""The barrier-free driver sends calls ahead of the gate, and must not let that decide anything."""

import random
import threading
import time

from agentdescent import AcceptDecision, Policies, evolve
from support import quiz
from support.quiz import Counted, options, questions


class LastOnly:
    """A fusion policy that the driver cannot foresee."""

    def select(self, artifact, diffs):
        return diffs[-1], artifact.apply(diffs[-1]), False


def test_workers_go_on_while_a_gate_waits_for_a_straggler():
    straggling, worked_meanwhile = threading.Event(), threading.Event()

    def solve(rendered, task):
        if "Mind" in rendered and task.id == "held-out-0" and not straggling.is_set():
            straggling.set()
            worked_meanwhile.wait(20)
            straggling.clear()
        elif straggling.is_set() and task.id.startswith("train"):
            worked_meanwhile.set()
        return quiz.solve(rendered, task)

    held_out = questions(60, "held-out")
    evolve(**options(run=solve, held_out=held_out, asynchronous=True, n_workers=1, rounds=8))
    assert worked_meanwhile.is_set()


def test_every_commit_is_the_gates_and_rests_on_all_held_out_tasks():
    rng, accepted = random.Random(0), []

    class Capricious:
        def accept(self, ctx):
            verdict = rng.random() < 0.5
            accepted.extend([str(ctx.candidate.render())] * verdict)
            return AcceptDecision(verdict, "committed" if verdict else "below-threshold", "a coin")

    run = Counted(quiz.solve, before=lambda count: time.sleep(0.002 * (count % 5)))
    policies = Policies(acceptance=Capricious())
    result = evolve(**options(run=run, policies=policies, asynchronous=True, n_workers=1))
    assert result.outcomes()["committed"] == len(accepted) > 0
    assert result.rendered == accepted[-1]
    for text in accepted:
        scored = {task.id for shown, task in run.calls if shown == text}
        assert scored >= {task.id for task in questions(12, "held-out")}


def test_guesses_cost_few_calls_under_a_policy_that_it_cannot_foresee():
    def calls(asynchronous):
        run = Counted(lambda rendered, task: "wrong", before=lambda count: time.sleep(0.001))
        evolve(
            **options(run=run, tasks=questions(160), held_out=questions(30, "held-out")),
            policies=Policies(fusion=LastOnly()),
            asynchronous=asynchronous,
            rounds=30,
        )
        return sum(task.id.startswith("held-out") for _, task in run.calls)

    assert calls(asynchronous=True) <= calls(asynchronous=False) + 8 * 30


def test_a_run_converges_though_a_wrong_guess_outlasts_all_other_work():
    def solve(rendered, task):
        if rendered.count("Mind") == 4 and task.id == "held-out-0":
            time.sleep(0.3)
        return "right" if "Mind" in rendered else "wrong"

    policies = Policies(fusion=LastOnly())
    given = options(run=solve, tasks=questions(4), policies=policies, asynchronous=True)
    assert evolve(**given, max_concurrency=64, rounds=2000).stop_reason == "converged"
