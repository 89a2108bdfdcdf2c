"""Why edits did not commit, and what to try."""

from __future__ import annotations

from collections import Counter

from agentdescent import Decision, EvolutionResult

_NOT_REFUSALS = {"committed", "admitted", "population-select", "promoted"}

_NO_GAIN = (
    "The edits reached the gate and did not beat the current version. Try a stronger reflector, "
    "a scorer that gives feedback, more tasks or a larger budget."
)
_NO_EFFECT = (
    "The edits did not help on other tasks than those they were written for. Try a stronger "
    "reflector, a scorer that gives feedback, or more tasks."
)
_MALFORMED = (
    "The reflector's replies were not in the form that the strategy asks for. Try a stronger "
    "reflector, or the `examples` strategy, which needs none."
)
_REMEDIES = {
    **dict.fromkeys(
        ["below-threshold", "strict-gate", "minibatch-gate", "below-frontier"], _NO_GAIN
    ),
    **dict.fromkeys(["edit-harmful", "edit-useless"], _NO_EFFECT),
    "edit-unchecked": "The run ended before these edits were measured. Raise the budget.",
    "capability-regression": "The edits hurt a guarded suite. Add tasks like that suite's to the "
    "training data, or widen its tolerance.",
    **dict.fromkeys(
        ["constraint", "edit-constraint"],
        "The edits broke a constraint. Loosen it, or have the scorer say how to meet it.",
    ),
    "oracle-rejected": "The audit overruled the gate. Add held-out tasks.",
    "oversized": "The proposals were too large. Raise max_chars, or use a strategy with smaller "
    "edits.",
    "all-stale": "The artifact moved on before the proposals arrived. Use fewer workers, or run "
    "in rounds.",
    "cas-conflict": "Commits collided. Use fewer workers, or run in rounds.",
    "lost-placeholder": "The proposals dropped a placeholder. The `document` strategy edits one "
    "block at a time and leaves the rest alone.",
    "declined": "The reflector saw nothing to change. Read its reason, and check the scorer.",
    "all-flagged": "The reflector thinks that these rows' labels are wrong. Read the flagged rows.",
    "locked": "The proposals touched locked text. Unlock it if it may change.",
    "cut-off": "Replies ended at the token limit. Raise the model's limit on output tokens.",
    "empty": "Replies held no text. Check the model's name and its limit on output tokens.",
    "refusal": "The model declined to answer. Read an example, and reword the prompt or the task.",
    "context-overflow": "Requests were too long for the model. Set max_chars, or shorten tasks.",
    "crash": "The artifact's own code crashed. Read an example, and try the seed by hand.",
    "timeout": "The agent ran out of time. Raise its timeout, or try the seed by hand.",
    "unmeasured": "Calls failed on every attempt. Check the service, or lower max_concurrency.",
    **dict.fromkeys(["malformed", "unparseable", "not-json", "bad-edit", "too-short"], _MALFORMED),
    **dict.fromkeys(["unmatched-flag", "not-a-skill"], _MALFORMED),
    **dict.fromkeys(["unmatched", "ambiguous", "unknown-category"], _MALFORMED),
}


def refusals(result: EvolutionResult) -> dict[str, int]:
    """How many candidates, proposals and replies were turned down, by kind, commonest first."""
    counts = Counter(decision.category for decision in _refused(result))
    counts.update({cause: problem.count for cause, problem in result.problems.items()})
    return dict(counts.most_common())


def advice(result: EvolutionResult) -> str | None:
    """Which kind of refusal dominated and what to try, if the run kept no edit."""
    if result.rendered != result.seed_rendered or result.seed_reward is None:
        return None
    if result.seed_reward >= 1:
        tasks = "task that it was scored on" if result.pooled else "held-out task"
        return f"The seed already solves every {tasks}. Add tasks that it gets wrong."
    counts = refusals(result)
    if not counts and "uncommitted" in result.alternatives:
        return "The best candidate was not committed. Score it, or try more tasks or more calls."
    if not counts:
        return (
            "No edit was refused. Check that the seed fails some training tasks, and that the "
            "budget leaves calls for the search once the seed is scored."
        )
    kind, count = next(iter(counts.items()))
    remedy = _REMEDIES.get(kind, "The reason given with each one says more.")
    return f"The commonest refusal was {kind} ({count:,} of {sum(counts.values()):,}). {remedy}"


def reasons(result: EvolutionResult) -> dict[str, str]:
    """The reason given with one refusal of each kind."""
    examples = {cause: problem.example for cause, problem in result.problems.items()}
    return examples | {decision.category: decision.reason for decision in _refused(result)}


def _refused(result: EvolutionResult) -> list[Decision]:
    return [d for d in result.decisions if d.version is None and d.category not in _NOT_REFUSALS]
