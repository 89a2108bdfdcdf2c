"""A server that cuts a prompt is found out by its count of tokens, and no other is accused."""

import warnings

import pytest

from agentdescent_models import OpenAIModel, TruncationCheck
from support.long_prompts import CASES, ollama, rules, turns
from support.server import ModelServer


def test_the_counts_of_the_real_ollama():
    with ModelServer(lambda request: ollama(case.tokens)) as server:
        model = OpenAIModel("m", base_url=server.url, api_key_env="")
        for name, case in CASES.items():
            with warnings.catch_warnings(record=True, action="always") as said:
                assert model.chat(case.turns) == "yes"
            cures = ["OLLAMA_CONTEXT_LENGTH" in str(warning.message) for warning in said]
            assert cures == [True] * case.is_cut, name


IMAGE = [{"type": "image_url", "image_url": {"url": "data:image/png;base64," + "AB/c" * 9000}}]
CACHED = {"prompt_tokens": 1100, "prompt_tokens_details": {"cached_tokens": 1050}}
EXCHANGES = {
    "another context": (True, [(rules(900), 8192)]),
    "an odd context": (True, [(rules(900), 3000)]),
    "a script with no spaces": (True, [("把包裹送到最近的仓库。" * 900, 4096)]),
    "after whole prompts": (True, [(rules(200), 3300), (rules(400), 4096)]),
    "a made-up count": (False, [(rules(900), 7)]),
    "a round count by chance": (False, [(rules(250), 4096)]),
    "a round count below an earlier one": (False, [(rules(600), 9000), (rules(330), 4096)]),
    "a wide table": (False, [(f"| a{' ' * 90}| b |\n|{'-' * 99}|\n" * 400, 4096)]),
    "long words": (False, [("internationalization " * 2000, 2100)]),
    "an image": (False, [(IMAGE, 1024)]),
    "a stated cache": (False, [(rules(900), CACHED)]),
    "an unstated cache": (False, [(rules(300), 4998), (rules(310), 1200)]),
}


@pytest.mark.parametrize(("is_cut", "exchanges"), EXCHANGES.values(), ids=EXCHANGES)
def test_the_counts_of_any_server(is_cut, exchanges):
    check = TruncationCheck("m", "http://127.0.0.1:8000/v1")
    with warnings.catch_warnings(record=True, action="always") as said:
        for content, used in exchanges:
            usage = used if isinstance(used, dict) else {"prompt_tokens": used}
            check({"messages": turns(("user", content))}, {"usage": usage})
    assert len(said) == is_cut
