"""Improve a prompt, a skill or an agent against its owner's examples."""

from typing import TYPE_CHECKING

from agentdescent._contracts.artifact import Artifact
from agentdescent._contracts.decisions import (
    AcceptDecision,
    AggregatorConfig,
    Candidate,
    EditEvidence,
    FusionTrial,
    MergeContext,
    MergePreview,
    MergeReport,
    Promotion,
    SelectionContext,
    StaleAction,
)
from agentdescent._contracts.edits import Contract, Diff, EvidenceCard, Evolvable, fuse_diffs
from agentdescent._contracts.errors import (
    AgentDescentError,
    BackendError,
    CASConflict,
    ConfigError,
    ContractError,
    GovernanceError,
    Interrupted,
    LedgerError,
    MultiHeadUnsupported,
    PluginError,
    PolicyUnboundError,
    ProposalRefused,
    SearchEnded,
    SeatConflictError,
    TransientError,
    UnknownPolicyError,
    Unmeasured,
    UnusableReply,
    nearest_choice,
)
from agentdescent._contracts.results import (
    Decision,
    Evaluation,
    EvolutionResult,
    Plan,
    Problem,
    Progress,
    RoundInfo,
    StoredRun,
    TestCase,
    TestScore,
    Version,
)
from agentdescent._contracts.run import Pending, Run
from agentdescent._contracts.seats import (
    AcceptancePolicy,
    AggregatorProtocol,
    ConflictPolicy,
    FusionPolicy,
    PolicyWrapper,
    PromotionPolicy,
    SelectionPolicy,
    StalenessPolicy,
    Strategy,
    TaskSampler,
    install_policy,
)
from agentdescent._contracts.tasks import Rendered, Rollout, Score, Task, placeholders
from agentdescent._contracts.usage import Usage
from agentdescent._door.metering import (
    call_model,
    paid_request,
    report_usage,
    strip_reasoning,
    time_left,
)
from agentdescent._engine.api import evaluate, evolve, plan
from agentdescent._pipeline.aggregator import Aggregator
from agentdescent._pipeline.audit import Audit
from agentdescent._pipeline.group_advantage import GroupAdvantage
from agentdescent._pipeline.trust_region import AdaptiveTrustRegion, TrustRegion
from agentdescent._pipeline.verifier import Verifier
from agentdescent._plugins.exports import lazy_exports
from agentdescent._plugins.hookspecs import SEATS, hookimpl
from agentdescent._plugins.policies import Policies
from agentdescent._plugins.registry import PluginInfo, list_plugins
from agentdescent._plugins.resolve import plugin_options, resolve
from agentdescent._store.ledger import Ledger
from agentdescent._store.reading import open_run
from agentdescent._strategies.base import BaseStrategy, rule_id, unfence
from agentdescent._strategies.plain import AppendRules, KeyedRules, SingleSlot
from agentdescent.stats import BetaPosterior, mean_interval, paired_interval

__all__ = [
    "SEATS",
    "AcceptDecision",
    "AcceptancePolicy",
    "AdaptiveTrustRegion",
    "AgentDescentError",
    "Aggregator",
    "AggregatorConfig",
    "AggregatorProtocol",
    "AppendRules",
    "Artifact",
    "Audit",
    "BackendError",
    "BaseStrategy",
    "BetaPosterior",
    "CASConflict",
    "Candidate",
    "ConfigError",
    "ConflictPolicy",
    "Contract",
    "ContractError",
    "Decision",
    "Diff",
    "EditEvidence",
    "Evaluation",
    "EvidenceCard",
    "EvolutionResult",
    "Evolvable",
    "FusionPolicy",
    "FusionTrial",
    "GovernanceError",
    "GroupAdvantage",
    "Interrupted",
    "KeyedRules",
    "Ledger",
    "LedgerError",
    "MergeContext",
    "MergePreview",
    "MergeReport",
    "MultiHeadUnsupported",
    "Pending",
    "Plan",
    "PluginError",
    "PluginInfo",
    "Policies",
    "PolicyUnboundError",
    "PolicyWrapper",
    "Problem",
    "Progress",
    "Promotion",
    "PromotionPolicy",
    "ProposalRefused",
    "Rendered",
    "Rollout",
    "RoundInfo",
    "Run",
    "Score",
    "SearchEnded",
    "SeatConflictError",
    "SelectionContext",
    "SelectionPolicy",
    "SingleSlot",
    "StaleAction",
    "StalenessPolicy",
    "StoredRun",
    "Strategy",
    "Task",
    "TaskSampler",
    "TestCase",
    "TestScore",
    "TransientError",
    "TrustRegion",
    "UnknownPolicyError",
    "Unmeasured",
    "UnusableReply",
    "Usage",
    "Verifier",
    "Version",
    "call_model",
    "evaluate",
    "evolve",
    "fuse_diffs",
    "hookimpl",
    "install_policy",
    "list_plugins",
    "mean_interval",
    "nearest_choice",
    "open_run",
    "paid_request",
    "paired_interval",
    "placeholders",
    "plan",
    "plugin_options",
    "report_usage",
    "resolve",
    "rule_id",
    "strip_reasoning",
    "time_left",
    "unfence",
]

if TYPE_CHECKING:
    from agentdescent_accept_any import AcceptAnyCompiling as AcceptAnyCompiling
    from agentdescent_adas import MetaSearchAggregator as MetaSearchAggregator
    from agentdescent_advantage import AdvantageAcceptance as AdvantageAcceptance
    from agentdescent_advantage import AdvantageConflict as AdvantageConflict
    from agentdescent_archive import Archive as Archive
    from agentdescent_beam import Beam as Beam
    from agentdescent_capability_guard import CapabilityGuard as CapabilityGuard
    from agentdescent_capability_guard import CapabilityReport as CapabilityReport
    from agentdescent_capability_guard import CapabilitySuite as CapabilitySuite
    from agentdescent_credit import CreditAggregator as CreditAggregator
    from agentdescent_default_acceptance import DefaultAcceptance as DefaultAcceptance
    from agentdescent_default_conflict import DefaultConflict as DefaultConflict
    from agentdescent_default_fusion import DefaultFusion as DefaultFusion
    from agentdescent_dgm import DGMArchiveAggregator as DGMArchiveAggregator
    from agentdescent_evoskill import FrontierBest as FrontierBest
    from agentdescent_evoskill import TopKFrontierAggregator as TopKFrontierAggregator
    from agentdescent_gepa import InstructionSlot as InstructionSlot
    from agentdescent_gepa import ParetoAggregator as ParetoAggregator
    from agentdescent_mcts import MCTS as MCTS
    from agentdescent_paired import PairedAcceptance as PairedAcceptance
    from agentdescent_pareto import ParetoFrontier as ParetoFrontier
    from agentdescent_population import PopulationAggregator as PopulationAggregator
    from agentdescent_population import SingleHead as SingleHead
    from agentdescent_population import population_factory as population_factory
    from agentdescent_promotion import DefaultPromotion as DefaultPromotion
    from agentdescent_promptbreeder import PromptBreederPopulation as PromptBreederPopulation
    from agentdescent_reflective import MERGE_PROMPT as MERGE_PROMPT
    from agentdescent_reflective import KeepContradictions as KeepContradictions
    from agentdescent_reflective import ReflectiveFusion as ReflectiveFusion
    from agentdescent_reflective import reflective_merge as reflective_merge
    from agentdescent_sampling import DifficultyWeighted as DifficultyWeighted
    from agentdescent_sampling import RoundRobin as RoundRobin
    from agentdescent_skillopt import StrictGateAggregator as StrictGateAggregator
    from agentdescent_stable_distance import StableDistanceAcceptance as StableDistanceAcceptance
    from agentdescent_staleness import FullStaleness as FullStaleness
    from agentdescent_staleness import GuardedStaleness as GuardedStaleness
    from agentdescent_staleness import ReflectiveStaleness as ReflectiveStaleness
    from agentdescent_strict import StrictImprovement as StrictImprovement
else:
    __getattr__ = lazy_exports(__name__)
