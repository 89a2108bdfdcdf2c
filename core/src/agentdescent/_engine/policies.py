"""Fills every seat for one run, and builds its aggregator."""

from __future__ import annotations

from typing import Any

from agentdescent._abilities.lookup import declared, supports
from agentdescent._abilities.optimizers import HasSeats, SupportsWork
from agentdescent._abilities.policies import HasExtraRollouts
from agentdescent._calls.metering import call_model
from agentdescent._contracts.decisions import AggregatorConfig
from agentdescent._contracts.errors import ContractError
from agentdescent._contracts.seats import AggregatorProtocol, install_policy
from agentdescent._engine.settings import Settings
from agentdescent._pipeline.aggregator import Aggregator
from agentdescent._pipeline.audit import Audit
from agentdescent._pipeline.verifier import Verifier
from agentdescent._plugins.describe import describe
from agentdescent._plugins.policies import Policies, check_instance, choices_of, factory_of, seat_of
from agentdescent._plugins.resolve import Choice, choose
from agentdescent._store.ledger import Ledger


class _CountedModel:
    """The run's reflector as a policy gets it: each call goes through the broker."""

    metered = True

    def __init__(self, model: Any) -> None:
        self._model = model

    def __call__(self, prompt: str) -> str:
        return call_model(self._model, prompt)


class RunPolicies:
    def __init__(self, settings: Settings) -> None:
        choices = choices_of(settings.policies or Policies(), settings.aggregator_factory)
        self.chosen = dict(choices)
        """The seats that the user filled."""
        if "aggregator" not in choices:
            host = "population" if "selection" in choices else "pipeline"
            choices["aggregator"] = choose("aggregator", host)
        self.factory = factory_of(choices["aggregator"])
        defaults = {"staleness": "guarded", "task_sampler": "round-robin"}
        if isinstance(self.factory, type) and issubclass(self.factory, Aggregator):
            defaults |= dict.fromkeys(sorted(Aggregator.seats & set(self.factory.seats)), "default")
        for field, name in defaults.items():
            choices[field] = choices[field] if field in choices else choose(seat_of(field), name)
        self._choices = choices
        self._model = settings.reflector and _CountedModel(settings.reflector)
        self.built = self._build_policies()

    @property
    def extra_rollouts(self) -> int:
        return int(declared(self.built.get("acceptance"), HasExtraRollouts, 0))

    def describe(self) -> dict[str, Any]:
        unused = {"staleness", "task_sampler"} if supports(self.factory, SupportsWork) else set()
        unused -= set(declared(self.factory, HasSeats, ()))
        return {
            name: describe(c) for name, c in sorted(self._choices.items()) if name not in unused
        }

    def rebuild(self) -> None:
        """Build the named policies afresh, for a search that starts over."""
        self.built = self._build_policies()

    def aggregator(self, ledger: Ledger, verifier: Verifier, config: AggregatorConfig) -> Any:
        choice, policies = self._choices["aggregator"], self.built
        seats = {*declared(self.factory, HasSeats, ()), "selection"} - {"staleness"}
        keywords = {name: policy for name, policy in policies.items() if name in seats}
        for name in ("staleness", "task_sampler"):
            install_policy(policies[name], verifier, config)
        arguments = (ledger, verifier, Audit(), config, policies["staleness"])
        if isinstance(choice, Choice):
            aggregator = choice.build(self._model, *arguments, **keywords)
        else:
            aggregator = choice(*arguments, **keywords)
        if not isinstance(aggregator, AggregatorProtocol):
            raise ContractError(f"an aggregator needs ingest() and step(), unlike {aggregator!r}")
        return aggregator

    def _build_policies(self) -> dict[str, Any]:
        return {
            name: check_instance(name, c.build(self._model)) if isinstance(c, Choice) else c
            for name, c in self._choices.items()
            if name != "aggregator"
        }
