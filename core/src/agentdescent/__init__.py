"""Improve a prompt, a skill or an agent against its owner's examples."""

from agentdescent._calls.metering import (
    call_model,
    paid_request,
    report_trace,
    report_usage,
    strip_reasoning,
    time_left,
)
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
from agentdescent._contracts.evidence import Evidence, Proposal, StoredArtifact
from agentdescent._contracts.results import (
    Alternative,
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
from agentdescent._contracts.run import BasicRun, Pending, Run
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
from agentdescent._engine.api import evaluate, evolve, plan
from agentdescent._engine.splits import DefaultSplit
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
from agentdescent._store.reading import open_run, read_evidence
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
    "Alternative",
    "AppendRules",
    "Artifact",
    "Audit",
    "BackendError",
    "BaseStrategy",
    "BasicRun",
    "BetaPosterior",
    "CASConflict",
    "Candidate",
    "ConfigError",
    "ConflictPolicy",
    "Contract",
    "ContractError",
    "Decision",
    "DefaultSplit",
    "Diff",
    "EditEvidence",
    "Evaluation",
    "Evidence",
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
    "Proposal",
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
    "StoredArtifact",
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
    "read_evidence",
    "report_trace",
    "report_usage",
    "resolve",
    "rule_id",
    "strip_reasoning",
    "time_left",
    "unfence",
]

# Plugins' classes can be imported from here too. For their types, import them from their own
# packages or from modules such as `agentdescent.defaults`: naming them here would make a cycle.
__getattr__ = lazy_exports(__name__)
