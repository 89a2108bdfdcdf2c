"""What the gateway adds to a request, beside the same requests sent straight to the upstream.

python -m benchmarks.gateway [--at-once 64] [--repeats 3]

The upstream takes 200 ms to its first byte. It and the agents each have a process of their own.
"""

import argparse
import asyncio
import json
import multiprocessing
import random
import statistics
import tempfile
import threading
import time
from concurrent.futures import ProcessPoolExecutor

import aiohttp

from agentdescent import Task, evolve
from agentdescent_gateway import Gateway, endpoint
from agentdescent_models import OpenAIModel
from support.gateway import PRICES, chat
from support.upstream import Upstream

LATENCY, REQUESTS = 0.2, 20
SEED = "Answer the question, and mind the house rules. " * 40


def serve(urls):
    async def reply(request):
        await asyncio.sleep(LATENCY)
        return "The answer. " * 20

    with Upstream(reply) as upstream:
        urls.put(upstream.url)
        threading.Event().wait()


def load(addresses, stream, together):
    """Seconds to the first byte of each request's body. Each address is one agent's."""

    async def agent(http, number, url, token):
        await asyncio.sleep(0 if together else random.Random(number).random() * LATENCY)
        times, headers = [], {"authorization": f"Bearer {token}"}
        for step in range(REQUESTS):
            body = json.dumps(chat(f"question {number}, step {step}", SEED, stream=stream))
            began = time.perf_counter()
            async with http.post(f"{url}/chat/completions", data=body, headers=headers) as reply:
                assert reply.status == 200
                await reply.content.readany()
                times.append(time.perf_counter() - began)
                await reply.read()
        return times

    async def agents():
        async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as http:
            return await asyncio.gather(*(agent(http, n, *to) for n, to in enumerate(addresses)))

    return [seconds for times in asyncio.run(agents()) for seconds in times]


def through_gateway(url, at_once, send):
    """The times of a stored run's first rollouts, under `max_cost` and with an edit swapped in."""
    addresses, times = [], []
    everyone = threading.Barrier(at_once, lambda: times.extend(send(addresses)))

    def run(rendered, task):
        addresses.append((endpoint().openai_base_url, endpoint().api_key))
        everyone.wait()
        return "done"

    rows = [Task(str(n), f"row {n}") for n in range(at_once + 1)]
    with tempfile.TemporaryDirectory() as folder:
        evolve(
            rows[:1],
            lambda task, output: 1,
            held_out=rows[1:],
            run=Gateway(run, OpenAIModel("m", base_url=url, **PRICES), seed=SEED),
            propose=lambda *_: None,
            strategy="document",
            initial_state=f"{SEED}Be brief.",
            rounds=0,
            max_cost=100,
            max_concurrency=at_once,
            run_dir=folder,
        )
    return times


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--at-once", type=int, default=64)
    parser.add_argument("--repeats", type=int, default=3)
    chosen, processes = parser.parse_args(), multiprocessing.get_context("spawn")
    upstream = processes.Process(target=serve, args=[urls := processes.Queue()], daemon=True)
    upstream.start()
    url = urls.get()
    print("| Reply | Agents start | Direct, ms | Gateway, ms | Added, mean | Added, 95th centile |")
    print("|---|---|---|---|---|---|")
    with ProcessPoolExecutor(1, processes) as agents:
        for stream, together in [(False, False), (True, False), (False, True), (True, True)]:

            def send(addresses, options=(stream, together)):
                return agents.submit(load, addresses, *options).result()

            direct, proxied = [], []
            for _ in range(chosen.repeats):
                direct += send([(url, "none")] * chosen.at_once)
                proxied += through_gateway(url, chosen.at_once, send)
            means = [statistics.fmean(times) for times in (direct, proxied)]
            tails = [statistics.quantiles(times, n=20)[-1] for times in (direct, proxied)]
            print(
                f"| {'streamed, first chunk' if stream else 'whole'} "
                f"| {'at one instant' if together else 'spread over 200 ms'} "
                f"| {1000 * means[0]:.1f} | {1000 * means[1]:.1f} "
                f"| {means[1] / means[0] - 1:.1%} | {tails[1] / tails[0] - 1:.1%} |",
                flush=True,
            )
    upstream.terminate()


if __name__ == "__main__":
    main()
