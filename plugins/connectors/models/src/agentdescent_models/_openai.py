"""The Chat Completions protocol."""

from __future__ import annotations

from typing import Any

from agentdescent_models._chat import ChatModel, Turns
from agentdescent_models._replies import Json, Reply, text_of

_PROBLEMS = {"length": "cut-off", "content_filter": "refusal"}
_CAPS = ("max_tokens", "max_completion_tokens")


class OpenAIModel(ChatModel):
    """A model at OpenAI, or on any server that speaks its protocol, such as Ollama or vLLM.

    It serves as `agent=` and as `reflector=`. The manual's page on models lists the options.
    """

    _provider = "openai"
    _home = "https://api.openai.com/v1"

    def _connect(self) -> tuple[Any, Any]:
        import openai

        client = openai.OpenAI(base_url=self._endpoint.url, **self._client_options(openai))
        return openai, client.chat.completions.with_raw_response.create

    def _arguments(self, turns: Turns) -> Json:
        arguments: Json = {"messages": turns}
        if self.max_tokens:
            # OpenAI's reasoning models refuse the old name; other servers may ignore the new one.
            names = _CAPS[::-1] if self._endpoint.url == self._home else _CAPS
            arguments[names[names[0] in self._refused]] = self.max_tokens
        return arguments

    def _optional(self) -> set[str]:
        return super()._optional() | (set() if self._refused & {*_CAPS} else {*_CAPS})

    def _reply(self, data: Json) -> Reply:
        choice = data["choices"][0]
        message, finish = choice["message"], choice.get("finish_reason") or ""
        if message.get("refusal"):
            return Reply(str(message["refusal"]), finish, "refusal")
        return Reply(text_of(message.get("content")), finish, _PROBLEMS.get(finish))
