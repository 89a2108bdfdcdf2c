"""A strong reflector mends an agent whose fault is in a tool's description, with traces or without.

python -m benchmarks.agent_traces DIR [--no-trace]

The agent is the Node order desk, and its model is scripted. Each request to the reflector is
written to DIR/NNN.request.txt, and the run waits for DIR/NNN.reply.txt.
"""

import argparse
import asyncio
from pathlib import Path

from benchmarks.strong_reflector import Exchange
from support.agents import order_desk
from support.cli import cli
from support.orders import desk
from support.upstream import Upstream

CALLS = 300


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path, metavar="DIR")
    parser.add_argument("--no-trace", action="store_true")
    chosen = parser.parse_args()
    exchange = Exchange(chosen.folder)

    def reply(request):
        if request.body["model"] == "reflector":
            return asyncio.to_thread(exchange, request.user)
        return desk(request)

    with Upstream(reply) as upstream:
        config = order_desk(
            "node",
            chosen.folder / "agent",
            upstream.url,
            full_ids=False,  # those rows would show the form of an id with no trace
            solver={"gateway": {"trace": not chosen.no_trace}},
            reflector={"name": "reflector", "base_url": upstream.url},
            run={"max_calls": CALLS},
        )
        print(cli("run", config).out)
        print(cli("show", config.parent / "runs/agent").out)


if __name__ == "__main__":
    main()
