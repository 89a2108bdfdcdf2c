"""Which of our distributions offers what, so that an error can say what to install."""

from __future__ import annotations

NAMES = {
    "acceptance": {
        "default": "default-acceptance",
        "advantage": "advantage",
        "stable-distance": "stable-distance",
        "capability-guard": "capability-guard",
        "strict": "strict",
        "accept-any": "accept-any",
        "paired": "paired",
    },
    "conflict": {
        "default": "default-conflict",
        "advantage": "advantage",
        "keep-contradictions": "reflective",
    },
    "fusion": {"default": "default-fusion", "reflective": "reflective"},
    "staleness": {"full": "staleness", "guarded": "staleness", "reflective": "staleness"},
    "promotion": {"default": "promotion"},
    "sampler": {"round-robin": "sampling", "difficulty": "sampling"},
    "aggregator": {
        "population": "population",
        "gepa": "gepa",
        "dgm": "dgm",
        "adas": "adas",
        "evoskill": "evoskill",
        "skillopt": "skillopt",
        "promptbreeder": "promptbreeder",
        "godel": "godel",
        "rzero": "rzero",
        "credit": "credit",
    },
    "selection": {
        "single-head": "population",
        "beam": "beam",
        "pareto": "pareto",
        "archive": "archive",
        "mcts": "mcts",
    },
    "strategy": {
        "examples": "examples",
        "document": "document",
        "files": "files",
        "folder": "files",
        "description": "files",
        "parts": "document",
    },
    "model": {"openai": "models", "anthropic": "models", "router": "router"},
    "scorer": {
        "exact": "scorers",
        "contains": "scorers",
        "numeric": "scorers",
        "regex": "scorers",
        "json-fields": "scorers",
        "tool-calls": "scorers",
        "token-f1": "scorers",
        "judge": "scorers",
        "function": "scorers",
        "command": "command",
        "trigger": "triggering",
    },
    "solver": {
        "sandbox": "sandbox",
        "command": "command",
        "gateway": "gateway",
        "trigger": "triggering",
    },
    "executor": {"dask": "dask"},
}

EXPORTS = {
    "DefaultAcceptance": "default-acceptance",
    "DefaultConflict": "default-conflict",
    "DefaultFusion": "default-fusion",
    "FullStaleness": "staleness",
    "GuardedStaleness": "staleness",
    "ReflectiveStaleness": "staleness",
    "DefaultPromotion": "promotion",
    "RoundRobin": "sampling",
    "DifficultyWeighted": "sampling",
    "AdvantageAcceptance": "advantage",
    "AdvantageConflict": "advantage",
    "StableDistanceAcceptance": "stable-distance",
    "CapabilityGuard": "capability-guard",
    "CapabilitySuite": "capability-guard",
    "CapabilityReport": "capability-guard",
    "StrictImprovement": "strict",
    "AcceptAnyCompiling": "accept-any",
    "PairedAcceptance": "paired",
    "ReflectiveFusion": "reflective",
    "KeepContradictions": "reflective",
    "reflective_merge": "reflective",
    "MERGE_PROMPT": "reflective",
    "PopulationAggregator": "population",
    "population_factory": "population",
    "SingleHead": "population",
    "Beam": "beam",
    "ParetoFrontier": "pareto",
    "Archive": "archive",
    "MCTS": "mcts",
    "ParetoAggregator": "gepa",
    "InstructionSlot": "gepa",
    "DGMArchiveAggregator": "dgm",
    "MetaSearchAggregator": "adas",
    "TopKFrontierAggregator": "evoskill",
    "FrontierBest": "evoskill",
    "StrictGateAggregator": "skillopt",
    "PromptBreederPopulation": "promptbreeder",
    "CreditAggregator": "credit",
}


# Plugins whose third-party packages are an extra of the plugin's own name.
_WITH_EXTRA = {"dask", "dspy"}


def install_hint(plugin: str) -> str:
    alone, bundle = f"agentdescent-{plugin}", "."
    if plugin in _WITH_EXTRA:
        alone, bundle = f'"{alone}[{plugin}]"', f'".[{plugin}]"'
    return (
        f"install agentdescent-{plugin}: `pip install --find-links dist {alone}` with the built "
        f"wheels in dist, or `pip install {bundle}` in a clone for every plugin "
        "(with uv, `uv pip install`)"
    )
