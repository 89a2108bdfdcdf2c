"""What the ports of published optimizers share. It registers nothing."""

from agentdescent_portkit._batches import epoch_batches
from agentdescent_portkit._options import option
from agentdescent_portkit._pool import Member, Pool
from agentdescent_portkit._port import Port, comparison
from agentdescent_portkit._proposals import combine, constraints, edited, restated
from agentdescent_portkit._replies import read_fenced, read_json
from agentdescent_portkit._similarity import similarity

__all__ = [
    "Member",
    "Pool",
    "Port",
    "combine",
    "comparison",
    "constraints",
    "edited",
    "epoch_batches",
    "option",
    "read_fenced",
    "read_json",
    "restated",
    "similarity",
]
