"""The manual's config for each provider, from the command line to a server on loopback."""

import re
import tomllib

import pytest
import tomli_w

from support.cli import cli, quiz_config, teacher, write_csv
from support.data import ROOT
from support.server import ModelServer

KEY = "the-key-in-the-named-variable"
BEARER = {"authorization": f"Bearer {KEY}"}
NO_KEY = {"authorization": "Bearer none"}
AZURE = "/openai/deployments/my-deployment/chat/completions?api-version=2024-10-21"
SENT = {
    "OpenAI": ("OPENAI_API_KEY", "/v1/chat/completions", BEARER),
    "Azure OpenAI": ("AZURE_OPENAI_API_KEY", AZURE, {"api-key": KEY}),
    "Anthropic": ("ANTHROPIC_API_KEY", "/v1/messages", BEARER),
    "Gemini": ("GEMINI_API_KEY", "/v1beta/openai/chat/completions", BEARER),
    "OpenRouter": ("OPENROUTER_API_KEY", "/api/v1/chat/completions", BEARER),
    "vLLM": ("UNUSED", "/v1/chat/completions", NO_KEY),
    "Ollama": ("UNUSED", "/v1/chat/completions", NO_KEY),
}


def model_in_the_manual(provider, server):
    """Its table, with the server's address in place of the host."""
    page = (ROOT / "docs/models.md").read_text(encoding="utf-8")
    table = tomllib.loads(re.search(f"(?s)### {provider}\n.*?```toml\n(.*?)```", page)[1])["model"]
    path = table["base_url"].split("/", 3)[3:]
    return table | {"base_url": "/".join([server.url.removesuffix("/v1"), *path])}


@pytest.mark.parametrize("provider", SENT)
def test_each_config_sends_its_own_key_to_the_right_path(provider, tmp_path, monkeypatch):
    variable, path, credentials = SENT[provider]
    monkeypatch.setenv("OPENAI_API_KEY", "the-key-of-another-service")
    monkeypatch.setenv(variable, KEY)
    write_csv(tmp_path / "rows.csv", [("q", "a"), *((f"row {n}", "yes") for n in range(8))])
    (tmp_path / "prompt.md").write_text("Answer.")
    with ModelServer(lambda request: "yes") as server:
        tables = {
            "data": {"path": "rows.csv", "input": "q", "expected": "a", "test": 2},
            "artifact": {"file": "prompt.md"},
            "model": model_in_the_manual(provider, server),
        }
        (tmp_path / "config.toml").write_text(tomli_w.dumps(tables))
        ran = cli("eval", tmp_path / "config.toml", "--json")
    request = server.requests[0]
    names = request.headers.keys() & {"authorization", "api-key", "x-api-key"}
    assert (request.path, {name: request.headers[name] for name in names}) == (path, credentials)
    assert request.body["model"] == tables["model"]["name"]
    assert ran.json["score"] == 1 and "warning" not in ran.err


def test_plan_and_run_name_the_host_that_gets_the_usual_key(tmp_path, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    named = {"api_key_env": "OPENAI_API_KEY"}
    with ModelServer(teacher) as server:
        warning = f"OPENAI_API_KEY is sent to {server.url.split('/')[2]}"
        config = quiz_config(tmp_path, server, run={"rounds": 0})
        assert warning in str(cli("plan", config, "--json").json["warnings"])
        ran = cli("run", config, "--json")
        assert ran.err.count(warning) == str(ran.json["warnings"]).count(warning) == 1
        assert server.requests[0].headers["authorization"] == f"Bearer {KEY}"
        for judge, count in ({}, 1), (named, 0):
            score = {"name": "judge", "model": {"name": "j", "base_url": server.url, **judge}}
            run = {"max_calls": 999}
            config = quiz_config(
                tmp_path, server, model=named, reflector=named, score=score, run=run
            )
            config = config.rename(tmp_path / "judged.toml")
            assert str(cli("plan", config, "--json").json["warnings"]).count(warning) == count


def test_a_local_server_needs_no_key_though_the_config_names_the_usual_one(tmp_path, monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    with ModelServer(None) as server:
        cli("plan", quiz_config(tmp_path, server, model={"api_key_env": "OPENAI_API_KEY"}))
        own = quiz_config(tmp_path, server, model={"api_key_env": "AN_UNSET_VARIABLE"})
        assert "set AN_UNSET_VARIABLE" in cli("plan", own, status=2).err
