"""The optional abilities of policies, optimizers, strategies, models, scorers and artifacts.

A seat's protocol holds only what the seat requires. Everything else that the engine looks for is a
protocol here, of one member. To have an ability, define that member; no base class is needed. To
use another object's ability, ask first:

```py
if supports(policy, SupportsBind):
    policy.bind(verifier)
budget = declared(gate, HasExtraRollouts, default=0)
```
"""

from agentdescent._abilities.artifacts import (
    HasFingerprint,
    HasState,
    SupportsRender,
    SupportsScore,
    ValidatesItself,
)
from agentdescent._abilities.callables import (
    ChecksRun,
    HasCallsPerRollout,
    HasIdentity,
    HasPrices,
    HasWarnings,
    IsMetered,
    IsPriced,
    MayBeUnavailable,
    SupportsChat,
    SupportsCheck,
    SupportsLoad,
    SupportsPrepare,
    SupportsSeed,
    WrapsRun,
)
from agentdescent._abilities.lookup import declared, supports
from agentdescent._abilities.optimizers import (
    HasDefaultStrategy,
    HasFusion,
    HasOwnLimit,
    HasSeats,
    HasWorkers,
    NeedsReflector,
    PoolsTasks,
    SupportsAttach,
    SupportsFinalize,
    SupportsPreview,
    SupportsWork,
)
from agentdescent._abilities.policies import (
    HasExtraRollouts,
    HasInner,
    HasTrials,
    KeepsContradictions,
    NeedsContradictions,
    SupportsBind,
    SupportsConfigure,
    SupportsObserve,
)
from agentdescent._abilities.sources import HasSourceFiles
from agentdescent._abilities.strategies import (
    HasInstructions,
    HasKind,
    HasMaxChars,
    SupportsFocus,
    SupportsPack,
    SupportsParse,
    SupportsPropose,
    SupportsShow,
    SupportsSplit,
    SupportsUnpack,
    SupportsValidate,
    WrapsSolver,
)
from agentdescent._abilities.verifiers import HasEvalFn, HasHeldOut, HasStrategy, SupportsAsk
from agentdescent._plugins.describe import whole_identity as identity_of

__all__ = [
    "ChecksRun",
    "HasCallsPerRollout",
    "HasDefaultStrategy",
    "HasEvalFn",
    "HasExtraRollouts",
    "HasFingerprint",
    "HasFusion",
    "HasHeldOut",
    "HasIdentity",
    "HasInner",
    "HasInstructions",
    "HasKind",
    "HasMaxChars",
    "HasOwnLimit",
    "HasPrices",
    "HasSeats",
    "HasSourceFiles",
    "HasState",
    "HasStrategy",
    "HasTrials",
    "HasWarnings",
    "HasWorkers",
    "IsMetered",
    "IsPriced",
    "KeepsContradictions",
    "MayBeUnavailable",
    "NeedsContradictions",
    "NeedsReflector",
    "PoolsTasks",
    "SupportsAsk",
    "SupportsAttach",
    "SupportsBind",
    "SupportsChat",
    "SupportsCheck",
    "SupportsConfigure",
    "SupportsFinalize",
    "SupportsFocus",
    "SupportsLoad",
    "SupportsObserve",
    "SupportsPack",
    "SupportsParse",
    "SupportsPrepare",
    "SupportsPreview",
    "SupportsPropose",
    "SupportsRender",
    "SupportsScore",
    "SupportsSeed",
    "SupportsShow",
    "SupportsSplit",
    "SupportsUnpack",
    "SupportsValidate",
    "SupportsWork",
    "ValidatesItself",
    "WrapsRun",
    "WrapsSolver",
    "declared",
    "identity_of",
    "supports",
]
