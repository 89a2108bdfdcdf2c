"""What holds for an aggregator, with the engine's workers or its own. Each check is a real run."""

from __future__ import annotations

from collections.abc import Callable
from tempfile import TemporaryDirectory
from typing import Any

from agentdescent._abilities.lookup import declared
from agentdescent._abilities.optimizers import HasSeats, NeedsReflector
from agentdescent._contracts.decisions import AcceptDecision, MergeContext
from agentdescent._contracts.errors import TransientError
from agentdescent._contracts.results import EvolutionResult
from agentdescent._contracts.tasks import Task
from agentdescent._plugins.policies import Policies, factory_of
from agentdescent._plugins.resolve import choose
from agentdescent.testing._check import Subject, global_seed, only_if, require
from agentdescent.testing._world import HELD_OUT, endless, harmful, helpful, small_run, solve

SET_BY_CHECKS = {
    *("aggregator_factory", "asynchronous", "held_out", "policies", "propose", "propose_batch"),
    *("reflector", "retries", "run_dir"),
}


def run_with(
    subject: Subject, advise: Callable[[str], str] = helpful, gate: Any = None, **changes: Any
) -> EvolutionResult:
    """A small run whose reflector gives this advice, worded as the subject's prompts ask."""
    return small_run(**(run_options(subject, advise, gate) | changes))


def run_options(
    subject: Subject, advise: Callable[[str], str] = helpful, gate: Any = None
) -> dict[str, Any]:
    options = dict(subject.options)
    reply = options.pop("reply", lambda prompt, advice: advice)
    options["reflector"] = lambda prompt: reply(prompt, advise(prompt))
    options["policies"] = Policies(aggregator=subject.spec, acceptance=gate)
    return options


def completes_a_run(subject: Subject) -> None:
    """A real run with this aggregator comes to an end."""
    run_with(subject)


def takes_an_easy_gain(subject: Subject) -> None:
    """Given advice that is always right, the result beats the seed."""
    only_if(takes_advice(subject))
    require_gain(run_with(subject))


def takes_it_without_a_barrier(subject: Subject) -> None:
    """The easy gain is taken on the barrier-free driver too."""
    only_if(takes_advice(subject))
    require_gain(run_with(subject, asynchronous=True))


def keeps_its_gain_when_the_budget_ends(subject: Subject) -> None:
    """A search that the budget cuts short still lands what it found."""
    only_if(takes_advice(subject))
    calls = run_with(subject).calls
    result = run_with(subject, endless, rounds=None, max_calls=2 * calls)
    only_if(result.stop_reason == "max_calls")
    require_gain(result)


def never_ends_below_the_seed(subject: Subject) -> None:
    """Given advice that only harms, the result is no worse than the seed."""
    require_no_loss(run_with(subject, harmful))


def obeys_the_gate_it_asks_for(subject: Subject) -> None:
    """With `acceptance` among its `seats`, it returns nothing that the gate refused."""
    only_if("acceptance" in declared(factory_under_test(subject), HasSeats, ()))
    result = run_with(subject, gate=_RefuseAll())
    require(result.state == result.seed_state, f"it ended with {result.state}")


def hides_held_out_text(subject: Subject) -> None:
    """No held-out task is shown to the reflector."""
    prompts = []

    def listen(prompt: str) -> str:
        prompts.append(prompt)
        return helpful(prompt)

    run_with(subject, listen)
    only_if(prompts)
    leaks = [prompt for prompt in prompts if f"{HELD_OUT}-" in prompt]
    require(not leaks, f"it was asked {leaks[:1]}")


def outlasts_useless_replies(subject: Subject) -> None:
    """A reflector's empty or senseless reply does not end the run."""
    for text in ("", "{[```"):
        run_with(subject, reflector=lambda prompt, text=text: text)


def outlasts_failed_calls(subject: Subject) -> None:
    """A task that cannot be measured does not end the run, or lower its result."""
    answer = subject.options.get("run", solve)
    failed: set[str] = set()

    def flaky(rendered: str, task: Task) -> Any:
        if task.id == f"{HELD_OUT}-1" and rendered.count("know ") > 1 and not failed:
            failed.add(task.id)
            raise TransientError("the server is busy")
        return answer(rendered, task)

    result = run_with(subject, run=flaky, retries=0)
    only_if(failed)
    require_no_loss(result)


def same_seed_same_decision(subject: Subject) -> None:
    """Two runs with one seed decide alike."""
    histories = []
    for seed in (1, 2):
        with global_seed(seed):
            result = run_with(subject)
        histories.append((result.state, result.calls, result.decisions))
    require(histories[0] == histories[1], f"one gave {histories[0]} and the other {histories[1]}")


def resumes_by_replay(subject: Subject) -> None:
    """A run that is given more rounds replays its journal, and goes on from there."""
    with TemporaryDirectory() as folder:
        with global_seed(1):
            first = run_with(subject, run_dir=folder, rounds=3)
        with global_seed(2):
            resumed = run_with(subject, run_dir=folder, rounds=4)
    diverged = [note for note in resumed.warnings if "replay" in note]
    require(not diverged, f"after {first.calls} calls, {''.join(diverged)}")


def factory_under_test(subject: Subject) -> Any:
    return factory_of(choose(subject.seat, subject.spec))


def takes_advice(subject: Subject) -> bool:
    """An optimizer with its own prompts can read our advice only if `reply` words it."""
    return "reply" in subject.options or not declared(factory_under_test(subject), NeedsReflector)


def _gain(result: EvolutionResult) -> float:
    return (result.final_reward or 0) - (result.seed_reward or 0)


def require_gain(result: EvolutionResult) -> None:
    require(_gain(result) > 0, f"it ended with {result.state}, after {result.outcomes()}")


def require_no_loss(result: EvolutionResult) -> None:
    require(_gain(result) >= 0, f"it went from {result.seed_reward} to {result.final_reward}")


class _RefuseAll:
    def accept(self, ctx: MergeContext) -> AcceptDecision:
        return AcceptDecision(False, "refused")


CHECKS = (
    completes_a_run,
    takes_an_easy_gain,
    takes_it_without_a_barrier,
    keeps_its_gain_when_the_budget_ends,
    never_ends_below_the_seed,
    obeys_the_gate_it_asks_for,
    hides_held_out_text,
    outlasts_useless_replies,
    outlasts_failed_calls,
    same_seed_same_decision,
    resumes_by_replay,
)
