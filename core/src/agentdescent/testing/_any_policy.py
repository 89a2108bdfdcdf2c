"""What holds for a policy in any seat."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from attrs import evolve

from agentdescent._abilities.lookup import supports
from agentdescent._abilities.policies import HasInner
from agentdescent._contracts.decisions import AggregatorConfig
from agentdescent._contracts.seats import install_policy
from agentdescent._plugins.policies import Policies
from agentdescent._plugins.resolve import choose, plugin_options
from agentdescent.testing._builders import make_verifier
from agentdescent.testing._cases import Arguments, ask, cases
from agentdescent.testing._check import Subject, covers, global_seed, only_if, require
from agentdescent.testing._world import helpful, small_run


def answers(subject: Subject) -> Iterator[tuple[Arguments, Any]]:
    """Put each of the seat's cases to one policy, and yield the arguments and the answer."""
    policy = subject.installed()
    for arguments in cases(subject.seat):
        yield arguments, ask(policy, subject.seat, arguments)


def leaves_its_input_unchanged(subject: Subject) -> None:
    """A policy changes nothing that it is handed."""
    for (after, _), before in zip(answers(subject), cases(subject.seat), strict=True):
        require(repr(after) == repr(before), f"{before} became {after}")


def same_seed_same_decision(subject: Subject) -> None:
    """Two policies built alike decide alike, which resuming a run relies on."""
    histories = []
    for seed in (1, 2):
        with global_seed(seed):
            histories.append([repr(answer) for _, answer in answers(subject)])
    for first, second in zip(*histories, strict=True):
        require(first == second, f"one gave {first} and the other {second}")


@covers(HasInner)
def forwards_both_hooks(subject: Subject) -> None:
    """A policy with an `inner` passes `bind` and `configure` on to it."""
    spy, verifier, config = _Spy(), make_verifier(), AggregatorConfig()
    wrapper = _around(spy, subject)
    only_if(wrapper is not None)
    install_policy(wrapper, verifier, config)
    require(spy.verifier is verifier, "bind(verifier) never reached the inner policy")
    require(spy.config is config, "configure(config) never reached the inner policy")


def completes_a_run(subject: Subject) -> None:
    """A real run with this policy in its seat comes to an end."""
    field = "task_sampler" if subject.seat == "sampler" else subject.seat
    small_run(reflector=helpful, policies=Policies(**{field: subject.build()}))


class _Spy:
    verifier: Any = None
    config: Any = None

    def bind(self, verifier: Any) -> None:
        self.verifier = verifier

    def configure(self, config: Any) -> None:
        self.config = config

    def _decide(self, *_: Any) -> None:
        raise NotImplementedError("a policy is asked nothing while it is being installed")

    # A wrapper may check that its inner policy suits the seat.
    accept = resolve = select = decide = observe = pick = record = _decide


def _around(inner: _Spy, subject: Subject) -> Any:
    """Build the subject with `inner` inside it, or return `None` if it wraps nothing."""
    spec = subject.spec
    if isinstance(spec, str | Mapping):
        if "inner" not in plugin_options(choose(subject.seat, spec).plugin):
            return None
        table = {"name": spec} if isinstance(spec, str) else spec
        return evolve(subject, spec={**table, "inner": inner}).build()
    if not supports(policy := subject.build(), HasInner):
        return None
    object.__setattr__(policy, "inner", inner)  # The policy may be frozen.
    return policy


CHECKS = (leaves_its_input_unchanged, same_seed_same_decision, forwards_both_hooks, completes_a_run)
