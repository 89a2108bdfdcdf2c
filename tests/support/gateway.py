"""Small agents in Python, and the gateway to run them behind."""

import http.client
import json
from urllib.parse import urlsplit

from attrs import frozen

from agentdescent import SingleSlot, Task, evaluate
from agentdescent_gateway import Gateway, endpoint
from agentdescent_models import OpenAIModel
from support.upstream import KEY

SEED = "Answer the question in one word."
PRICES = {"input_price": 1, "output_price": 2, "max_tokens": 50}


@frozen
class Response:
    status: int
    headers: dict
    text: str

    @property
    def json(self):
        return json.loads(self.text)


def post(body, path="/chat/completions", *, to=None, token=None, headers=()):
    """One request with no SDK and no retry. `to` is an endpoint, by default the rollout's."""
    to = to or endpoint()
    url = urlsplit(to.openai_base_url)
    token = to.api_key if token is None else token
    sent = {"content-type": "application/json", **dict(headers)}
    sent |= {"authorization": f"Bearer {token}"} if token else {}
    connection = http.client.HTTPConnection(url.netloc, timeout=60)
    try:
        data = body if isinstance(body, bytes) else json.dumps(body)
        connection.request("POST", url.path + path, data, sent)
        response = connection.getresponse()
        return Response(response.status, dict(response.getheaders()), response.read().decode())
    finally:
        connection.close()


def chat(prompt, system=SEED, **fields):
    turns = [{"role": "system", "content": system}, {"role": "user", "content": prompt}]
    return {"model": "m", "messages": turns, **fields}


def ask(prompt, system=SEED):
    return post(chat(prompt, system)).json["choices"][0]["message"]["content"]


def simple_agent(rendered, task):
    return ask(task.prompt)


def model_at(upstream, monkeypatch, kind=OpenAIModel, **options):
    monkeypatch.setenv("UPSTREAM", KEY)
    return kind("m", base_url=upstream.url, api_key_env="UPSTREAM", **options)


def tasks(count):
    return [Task(f"t{n}", f"question {n}", expected="yes") for n in range(count)]


def exact(task, output):
    return float(output == task.expected)


def measure(agent, model, count=1, text=SEED, gateway=(), **options):
    """Score an agent that has the seed's text in it, as if it had `text`."""
    run = Gateway(agent, model, **{"seed": SEED, **dict(gateway)})
    options = {"strategy": SingleSlot(), "initial_state": text} | options
    return evaluate(tasks(count), exact, run=run, **options)
