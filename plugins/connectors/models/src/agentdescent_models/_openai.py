"""The Chat Completions protocol."""

from __future__ import annotations

from itertools import groupby
from typing import Any

from agentdescent.chat import parts_of, read_calls
from agentdescent_models._chat import ChatModel
from agentdescent_models._endings import finish_of, problem_of
from agentdescent_models._replies import Json, Reply, text_of
from agentdescent_models._requests import Request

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

    def _arguments(self, request: Request) -> Json:
        arguments: Json = {"messages": request.turns if request.plain else _messages(request.turns)}
        if request.tools:
            arguments["tools"] = request.tools
        if self.max_tokens:
            # OpenAI's reasoning models refuse the old name; other servers may ignore the new one.
            names = _CAPS[::-1] if self._endpoint.url == self._home else _CAPS
            arguments[names[names[0] in self._refused]] = self.max_tokens
        return arguments

    def _optional(self) -> set[str]:
        # The cap is never dropped, so once one of its names is refused the other has to stay.
        return super()._optional() | (set() if self._refused & {*_CAPS} else {*_CAPS})

    def _reply(self, data: Json) -> Reply:
        choice, finish, problem = data["choices"][0], finish_of(data), problem_of(data)
        # Gemini sends no message with a refusal, or when reasoning took every token.
        message = (choice.get("message") or {}) if problem else choice["message"]
        if message.get("refusal"):
            return Reply(str(message["refusal"]), finish, "refusal")
        calls = [] if problem else read_calls(message | {"role": "assistant"})
        return Reply(text_of(message.get("content")), finish, problem, calls)


def _messages(turns: list[Json]) -> list[Json]:
    messages: list[Json] = []
    for are_results, run in groupby(turns, lambda turn: turn["role"] == "tool"):
        if not are_results:
            messages += [turn | {"content": turn["content"] or None} for turn in run]
            continue
        results = list(run)
        messages += map(_result, results)
        # A result can hold only text here, so its images follow in a turn of the user's.
        if images := [part for turn in results for part in parts_of(turn) if "text" not in part]:
            messages.append({"role": "user", "content": images})
    return messages


def _result(turn: Json) -> Json:
    text = "\n\n".join(part.get("text", "[The image follows.]") for part in parts_of(turn))
    content = f"Error: {text}" if turn.get("is_error") else text
    return {"role": "tool", "tool_call_id": turn["tool_call_id"], "content": content}
