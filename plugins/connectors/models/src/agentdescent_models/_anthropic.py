"""Anthropic's Messages protocol."""

from __future__ import annotations

from typing import Any

from agentdescent_models._chat import ChatModel, Turns
from agentdescent_models._replies import Json, Reply, text_of

_PROBLEMS = {
    "max_tokens": "cut-off",
    "pause_turn": "cut-off",
    "model_context_window_exceeded": "context-overflow",
    "refusal": "refusal",
    "schema_enforcement_failed": "invalid",
}


class AnthropicModel(ChatModel):
    """A model at Anthropic, or behind a gateway that speaks its protocol.

    It serves as `agent=` and as `reflector=`. The manual's page on models lists the options.
    """

    _provider = "anthropic"
    _home = "https://api.anthropic.com"
    _required_cap = 4096

    def _connect(self) -> tuple[Any, Any]:
        import anthropic

        root = self._endpoint.url.removesuffix("/v1")  # this SDK adds it
        client = anthropic.Anthropic(
            base_url=root, open_telemetry=False, **self._client_options(anthropic)
        )
        return anthropic, client.messages.with_raw_response.create

    def _arguments(self, turns: Turns) -> Json:
        system = "\n\n".join(turn["content"] for turn in turns if turn["role"] == "system")
        rest = [turn for turn in turns if turn["role"] != "system"]
        return {"messages": rest, "max_tokens": self._cap} | ({"system": system} if system else {})

    def _reply(self, data: Json) -> Reply:
        finish = data.get("stop_reason") or ""
        return Reply(text_of(data["content"]), finish, _PROBLEMS.get(finish))
