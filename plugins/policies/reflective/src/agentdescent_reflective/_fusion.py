"""One model call for each contested key, and a tournament if any of them fails."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from attrs import evolve

from agentdescent import (
    ConfigError,
    ContractError,
    Diff,
    FusionTrial,
    LedgerError,
    ProposalRefused,
    SeatConflictError,
    Verifier,
    call_model,
    fuse_diffs,
    unfence,
)
from agentdescent.abilities import (
    HasIdentity,
    HasKind,
    HasState,
    HasStrategy,
    SupportsAsk,
    SupportsValidate,
    ValidatesItself,
    declared,
    supports,
)
from agentdescent_default_fusion import DefaultFusion
from agentdescent_reflective._prompt import merge_prompt


class ReflectiveFusion(DefaultFusion):
    """Asks `complete(prompt)` to merge the values that diffs give one key, and ranks nothing.

    The model sees a key's current value and its first `max_proposals` new ones. Its answer must
    be new, at most `max_chars` long, and pass `validate(value)`, which refuses by raising or by
    returning `False`. The merged artifact must pass the strategy's validator too. Any failure
    abandons the whole merge for a tournament. With nothing contested, this is `DefaultFusion`.
    """

    needs_contradictions = True

    def __init__(
        self,
        complete: Callable[[str], Any],
        *,
        verifier: Verifier | None = None,
        max_chars: int = 8000,
        max_proposals: int = 6,
        validate: Callable[[str], object] | None = None,
    ) -> None:
        if not callable(complete):
            raise ConfigError(f"complete must be a function from prompt to text, not {complete!r}")
        if validate is not None and not callable(validate):
            raise ConfigError(f"validate must be a function of the merged value, not {validate!r}")
        if max_chars < 1:
            raise ConfigError(f"max_chars must be at least 1, not {max_chars}")
        if max_proposals < 2:
            raise ConfigError(f"max_proposals must be at least 2, not {max_proposals}")
        super().__init__(verifier)
        self.complete = complete
        self.max_chars = max_chars
        self.max_proposals = max_proposals
        self.validate = validate

    @property
    def identity(self) -> dict[str, Any]:
        """The options and the model's identity, which must be the same when a run is resumed."""
        return {
            "model": self.complete.identity if supports(self.complete, HasIdentity) else None,
            "max_chars": self.max_chars,
            "max_proposals": self.max_proposals,
        }

    def bind(self, verifier: Verifier) -> None:
        strategy = declared(verifier, HasStrategy)
        kind = declared(strategy, HasKind, "prose")
        if kind in ("code", "json") and not (self.validate or supports(strategy, SupportsValidate)):
            raise SeatConflictError(
                f"fusion 'reflective' would commit {kind} that nothing has checked, as strategy "
                f"{type(strategy).__name__} has no validate(state); add one, pass validate= to "
                "ReflectiveFusion, or use the default fusion"
            )
        super().bind(verifier)

    def select(self, artifact: Any, diffs: Sequence[Diff]) -> tuple[Diff, Any, bool]:
        if not (contested := _contested(diffs)):
            return super().select(artifact, diffs)
        try:
            diff, candidate = self._synthesize(artifact, fuse_diffs(diffs), contested)
        except (ContractError, LedgerError):
            raise
        except Exception:  # Every commit passes here, so a failing model must not block them.
            return self.rank(artifact, diffs, reason="synthesis-failed")
        self.trials.append(
            FusionTrial(artifact.id, len(diffs), None, None, winner="synthesized", ranked=False)
        )
        return diff, candidate, True

    def _synthesize(
        self, artifact: Any, union: Diff, contested: dict[str, list[str]]
    ) -> tuple[Diff, Any]:
        if any(len(values) < 2 for values in contested.values()):
            raise ProposalRefused("contradiction", "a deletion does not merge with a rewrite")
        state = declared(artifact, HasState, {})
        merged = {key: self._merge(state.get(key, ""), new) for key, new in contested.items()}
        diff = evolve(union, ops=union.ops | merged)
        candidate = artifact.apply(diff)
        if supports(candidate, ValidatesItself):
            candidate.validate()
        return diff, candidate

    def _merge(self, current: str, values: list[str]) -> str:
        ask = declared(self.verifier, SupportsAsk, call_model)
        reply: str = ask(self.complete, merge_prompt(current, values[: self.max_proposals]))
        inputs = [str(text).strip() for text in (current, *values)]
        if all(unfence(text) == text for text in inputs):
            reply = unfence(reply)
        merged = reply.strip()
        if not merged or merged in inputs:
            raise ProposalRefused("no-merge", "the answer is empty or repeats an input")
        if len(merged) > self.max_chars:
            raise ProposalRefused("oversized")
        if self.validate and self.validate(merged) is False:
            raise ProposalRefused("invalid")
        return merged


def _contested(diffs: Sequence[Diff]) -> dict[str, list[str]]:
    """Map each key that the diffs disagree on to its proposed values, without deletions."""
    offered: dict[str, list[Any]] = {}
    for diff in diffs:
        for key, value in diff.ops.items():
            if value not in offered.setdefault(key, []):
                offered[key].append(value)
    return {
        key: [value for value in values if value is not None]
        for key, values in offered.items()
        if len(values) > 1
    }
