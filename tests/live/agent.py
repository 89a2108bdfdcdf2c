"""Runs the Node order desk through the gateway on a real language model.

python -m live.agent DIR [THREADS]

The agent's model is SmolLM2-1.7B, by Ollama's Messages route. That model is too small to reflect,
so each request to the reflector is written to DIR/NNN.request.txt, and waits for DIR/NNN.reply.txt.
"""

import asyncio
import os
import sys
from pathlib import Path

from benchmarks.strong_reflector import Exchange
from live.ollama import serving
from support.agents import order_desk
from support.cli import cli
from support.upstream import Upstream

MODEL, ROWS, TEST_ROWS, CALLS = "smol-1.7b", 24, 8, 120


def main(folder, threads=None):
    exchange, os.environ["MODEL"] = Exchange(folder), MODEL
    os.environ["OLLAMA_NUM_PARALLEL"] = "4"  # so that two rollouts do not wait for each other
    with (
        serving() as ollama,
        Upstream(lambda request: asyncio.to_thread(exchange, request.user)) as relay,
    ):
        ollama.add(MODEL, threads, tools=True)
        config = order_desk(
            "node",
            folder / "agent",
            ollama.url,
            ROWS,
            data={"test": TEST_ROWS},
            model={"name": MODEL, "max_tokens": 60},
            reflector={"name": "reflector", "base_url": relay.url},
            run={"max_calls": CALLS, "max_concurrency": 2, "asynchronous": False},
        )
        print(cli("run", config).out)
        print(cli("show", config.parent / "runs/agent").out)


if __name__ == "__main__":
    main(Path(sys.argv[1]), *sys.argv[2:])
