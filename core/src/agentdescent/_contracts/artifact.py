"""The engine's own `Evolvable`: a map of texts, rendered by a strategy."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cached_property
from types import MappingProxyType

from attrs import Factory, define, evolve, field

from agentdescent._abilities.lookup import declared, supports
from agentdescent._abilities.strategies import HasMaxChars, SupportsValidate
from agentdescent._contracts.edits import Contract, Diff, EvidenceCard, apply_ops, ops_between
from agentdescent._contracts.encoding import digest
from agentdescent._contracts.errors import ContractError, ProposalRefused
from agentdescent._contracts.seats import Strategy
from agentdescent._contracts.tasks import Rendered, State, Task, placeholders
from agentdescent._contracts.templates import check_template


def _copied(state: State) -> State:
    return dict(state)


@define(slots=False, eq=False)
class Artifact:
    """One state of what is being improved. Edits return copies.

    `scorer(artifact, tasks)` gives a mean reward, and `placeholders` must survive every edit.
    `parent` is the fingerprint of the last artifact on the way to this one that was put to use.
    `withheld` names the tasks' annotations, for which no edit may add a placeholder.
    `template` is a seed whose template syntax every edit must keep.
    """

    id: str
    _state: State = field(converter=_copied)
    strategy: Strategy = field(repr=False)
    version: int = 1
    blast_radius: float = 0.2
    contract: Contract = Factory(Contract)
    scorer: Callable[[Artifact, Sequence[Task]], float] | None = field(default=None, repr=False)
    placeholders: Sequence[str] = ()
    parent: str | None = field(default=None, kw_only=True, repr=False)
    withheld: frozenset[str] = field(default=frozenset(), kw_only=True, repr=False)
    template: str = field(default="", kw_only=True, repr=False)

    @property
    def state(self) -> State:
        return MappingProxyType(self._state)

    @cached_property
    def _rendered(self) -> Rendered:
        text = self.strategy.render(dict(self._state))
        if not isinstance(text, str):
            raise ContractError(f"a strategy's render() must return text, not {text!r}")
        return text if isinstance(text, Rendered) else Rendered(text, self._state)

    def render(self) -> Rendered:
        return self._rendered

    @cached_property
    def fingerprint(self) -> str:
        """A digest of the rendering: artifacts that share one share their scores."""
        return digest(self._rendered)

    def with_state(self, state: State) -> Artifact:
        return self._child(state, self.version)

    def apply(self, diff: Diff) -> Artifact:
        return self._child(apply_ops(self._state, diff.ops), self.version + 1)

    def _child(self, state: State, version: int) -> Artifact:
        # A step on the way that was never run has no fingerprint, and is not rendered to get one.
        parent = vars(self).get("fingerprint", self.parent)
        if type(self) is not Artifact:
            return evolve(self, state=state, version=version, parent=parent)
        # `evolve` takes several times as long, and some optimizers make an artifact for each call.
        same = (self.blast_radius, self.contract, self.scorer, self.placeholders)
        child = Artifact(self.id, state, self.strategy, version, *same, parent=parent)
        child.withheld, child.template = self.withheld, self.template
        return child

    def diff(self, other: Artifact) -> Diff:
        """The diff that turns this artifact into `other`."""
        ops = ops_between(self._state, other._state)
        return Diff(f"{self.fingerprint[:8]}..{other.fingerprint[:8]}", self.id, ops)

    @property
    def constrained(self) -> bool:
        """Whether `validate` can refuse any state at all."""
        strategy = self.strategy
        limited = self.placeholders or self.withheld or declared(strategy, HasMaxChars)
        return bool(limited or self.template) or supports(strategy, SupportsValidate)

    def validate(self) -> None:
        """Raise `ProposalRefused` for a lost placeholder, a passed cap or an invalid state."""
        if lost := [name for name in self.placeholders if name not in self._rendered]:
            raise ProposalRefused("lost-placeholder", f"the text must keep {', '.join(lost)}")
        if self.template:
            check_template(self.template, self._rendered)
        # A column of notes may hold the answer, and an edit that showed it would seem to gain.
        for name in placeholders(self._rendered) if self.withheld else ():
            if name.strip("{ }") in self.withheld:
                raise ProposalRefused("invalid", f"{name} would show a column that is no input")
        cap = declared(self.strategy, HasMaxChars)
        if cap and (size := len(self._rendered)) > cap:
            raise ProposalRefused("oversized", f"{size} characters is over the cap of {cap}")
        try:
            if supports(self.strategy, SupportsValidate):
                self.strategy.validate(self.state)
        except ProposalRefused:
            raise
        except Exception as error:
            raise ProposalRefused("invalid", str(error)) from error

    def score(self, tasks: Sequence[Task]) -> float:
        """The mean reward on some tasks."""
        if self.scorer is None:
            raise ContractError(f"artifact {self.id!r} was built with no scorer")
        return self.scorer(self, tasks)

    def evidence_eval(self, card: EvidenceCard) -> float:
        return self.score(card.trajectory_refs)
