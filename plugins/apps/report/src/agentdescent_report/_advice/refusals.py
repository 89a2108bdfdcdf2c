"""Why edits and replies were turned down, and the remedy for each kind."""

from __future__ import annotations

from collections import Counter

from agentdescent import Decision, EvolutionResult

_NOT_REFUSALS = {"committed", "admitted", "population-select", "promoted"}

NO_GAIN = {"below-threshold", "strict-gate", "minibatch-gate", "below-frontier"}
NO_EFFECT = {"edit-harmful", "edit-useless"}
_MALFORMED = {
    *("malformed", "unparseable", "not-json", "bad-edit", "too-short", "unmatched-flag"),
    *("not-a-skill", "unmatched", "ambiguous", "unknown-category", "missing-field"),
    *("unclosed-fence", "unknown-action", "unknown-skill"),
}
_REMEDIES = {
    **dict.fromkeys(
        NO_GAIN,
        "The edits reached the gate and did not beat the current version. Try a stronger "
        "reflector, or a scorer that says why an answer is wrong.",
    ),
    **dict.fromkeys(
        NO_EFFECT,
        "The edits did not help on other rows than those they were written for. Try a stronger "
        "reflector, or a scorer that says why an answer is wrong.",
    ),
    **dict.fromkeys(
        _MALFORMED,
        "The reflector's replies were not in the form that the strategy asks for. Try a stronger "
        "reflector, or the `examples` strategy, which needs none.",
    ),
    "edit-unchecked": "The run ended before these edits were measured. Raise the budget.",
    "capability-regression": "The edits hurt a guarded suite. Add rows like that suite's to the "
    "training data, or widen its tolerance.",
    **dict.fromkeys(
        ["constraint", "edit-constraint"],
        "The edits broke a constraint. Loosen it, or have the scorer say how to meet it.",
    ),
    "oracle-rejected": "The audit overruled the gate. Add held-out rows.",
    "oversized": "The proposals were too large. Raise max_chars, or use a strategy with smaller "
    "edits.",
    "all-stale": "The artifact moved on before the proposals arrived. Use fewer workers, or run "
    "in rounds.",
    "cas-conflict": "Commits collided. Use fewer workers, or run in rounds.",
    "lost-placeholder": "The proposals dropped a placeholder. The `document` strategy edits one "
    "block at a time and leaves the rest alone.",
    "no-change": "The proposals said what the text already says. Try a stronger reflector, or a "
    "scorer that says why an answer is wrong.",
    "declined": "The reflector saw nothing to change. Read its reason, and check the scorer.",
    "all-flagged": "The reflector thinks that these rows' labels are wrong. Read the flagged rows.",
    "locked": "The proposals touched locked text. Unlock it if it may change.",
    "syntax-error": "The edits left a file that does not parse. Try a stronger reflector.",
    "invalid-skill": "The edits broke the front matter of SKILL.md, or made the description too "
    "long. Shorten the description, or try a stronger reflector.",
    "braces": "The edits added braces that would break the template. Try a stronger reflector.",
    "contradiction": "Edits to the same lines displaced each other. Use fewer workers.",
    "cut-off": "Replies ended at the token limit. Raise the model's limit on output tokens.",
    "empty": "Replies held no text. Check the model's name and its limit on output tokens.",
    "refusal": "The model declined to answer. Read an example, and reword the prompt or the task.",
    "context-overflow": "Requests were too long for the model. Set max_chars, or shorten the rows.",
    "crash": "The code raised an error. Read an example, and try the seed by hand.",
    "timeout": "It ran out of time. Raise its timeout, or try the seed by hand.",
    "unmeasured": "Calls failed on every attempt. Check the service, or lower max_concurrency.",
}
_ROLES = ("solver-", "scorer-", "judge-", "reflector-", "proposer-", "policy-")


def refusals(result: EvolutionResult) -> dict[str, int]:
    """How many candidates, proposals and replies were turned down, by kind, commonest first."""
    counts = Counter(decision.category for decision in _refused(result))
    counts.update({cause: problem.count for cause, problem in result.problems.items()})
    return dict(counts.most_common())


def remedy(kind: str) -> str | None:
    """The kind of an unusable reply begins with whose it was, as in `reflector-cut-off`."""
    return _REMEDIES.get(kind.partition("-")[2] if kind.startswith(_ROLES) else kind)


def reasons(result: EvolutionResult) -> dict[str, str]:
    """The reason given with one refusal of each kind."""
    examples = {cause: problem.example for cause, problem in result.problems.items()}
    return examples | {decision.category: decision.reason for decision in _refused(result)}


def _refused(result: EvolutionResult) -> list[Decision]:
    return [d for d in result.decisions if d.version is None and d.category not in _NOT_REFUSALS]
