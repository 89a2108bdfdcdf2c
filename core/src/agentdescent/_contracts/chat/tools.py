"""The tools on offer, and calls of them."""

from __future__ import annotations

import json
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from agentdescent._contracts.chat.shapes import Json, at, data_of, json_text, listed, quoted
from agentdescent._contracts.errors import ConfigError

THINKING = ("thinking", "redacted_thinking", "reasoning")

_SCHEMA_KEYS = ("parameters", "input_schema", "inputSchema")
_ABOUT_A_TOOL = {"type", "name", "description", "strict", "title", "cache_control"}
_ARGUMENT_KEYS = ("arguments", "input", "args", "parameters")
_ABOUT_A_CALL = {"type", "name", "id", "call_id", "index"}
_CALL = '{"name": "...", "arguments": {...}}'


def read_tools(tools: Any) -> list[Json]:
    """Tools in OpenAI's, Anthropic's or MCP's shape, as Chat Completions takes them.

    Raises:
        ConfigError: One is malformed, or two share a name.
    """
    functions: dict[str, Json] = {}
    for number, tool in enumerate(listed(tools, "tools"), 1):
        with at(f"tool {number}"):
            function = _function(tool)
            if functions.setdefault(function["name"], function) is not function:
                raise ConfigError(f"an earlier tool is called {function['name']!r} too")
    return [{"type": "function", "function": function} for function in functions.values()]


def _function(tool: Any) -> Json:
    given = _unwrapped(tool)
    if not _has_a_name(given):
        raise ConfigError(f'a tool must be an object with a "name", not {quoted(tool)}')
    if (kind := tool.get("type") or "function") not in ("function", "custom"):
        raise ConfigError(f"only functions can be offered, and this one's type is {quoted(kind)}")
    schema = _field(given, _SCHEMA_KEYS, _ABOUT_A_TOOL)
    is_schema = isinstance(schema, Mapping) and schema.get("type", "object") == "object"
    if schema is not None and not is_schema:
        raise ConfigError(f'parameters must be a JSON Schema of type "object": {quoted(schema)}')
    if not isinstance(description := given.get("description") or "", str):
        raise ConfigError(f"a description must be text, not {quoted(description)}")
    function = {
        "name": given["name"],
        "description": description,
        "parameters": json.loads(json_text({"type": "object", **(schema or {"properties": {}})})),
        "strict": bool(given.get("strict")),
    }
    return {key: value for key, value in function.items() if value}


def read_calls(value: Any) -> list[Json]:
    """The tool calls in a value, each as `{"name": ..., "arguments": {...}}`.

    The value is a call, a list of calls or an assistant's message, in OpenAI's shape, Anthropic's
    or the plain one, or a model client's output. It may be data or JSON text. Arguments that a
    model wrote as something other than a JSON object come back as text.

    Raises:
        ConfigError: It is none of these.
    """
    return _calls(_parsed(value))


def _calls(value: Any) -> list[Json]:
    value = data_of(value)
    if isinstance(value, list | tuple):
        return [call for item in value for call in _calls(item)]
    if isinstance(value, Mapping):
        if value.get("role") == "assistant" or value.keys() & {"tool_calls", "function_call"}:
            return [*map(read_call, calls_in(value))]
        if value.get("type") in ("text", *THINKING):
            return []
    return [read_call(value)]


def calls_in(message: Mapping[str, Any]) -> list[Any]:
    """A message's calls as they were given, wherever its provider keeps them."""
    content = message.get("content")
    blocks = listed(content, "content") if isinstance(content, list | tuple) else []
    return [
        *(b for b in blocks if isinstance(b, Mapping) and b.get("type") == "tool_use"),
        *listed(message.get("tool_calls") or [], "tool_calls"),
        *filter(None, [message.get("function_call")]),
    ]


def read_call(call: Any) -> Json:
    given = _unwrapped(call)
    if not _has_a_name(given):
        raise ConfigError(f"a tool call must be like {_CALL}, not {quoted(call)}")
    arguments = _parsed(_field(given, _ARGUMENT_KEYS, _ABOUT_A_CALL))
    if arguments is None or isinstance(arguments, Mapping):
        arguments = json.loads(json_text(dict(arguments or {})))
    elif not isinstance(arguments, str):
        arguments = json_text(arguments)
    return {"name": given["name"], "arguments": arguments or {}}


def _unwrapped(value: Any) -> Any:
    return value.get("function", value) if isinstance(value, Mapping) else value


def _has_a_name(value: Any) -> bool:
    name = value.get("name") if isinstance(value, Mapping) else None
    return isinstance(name, str) and bool(name.strip())


def _field(given: Mapping[str, Any], names: tuple[str, ...], others: set[str]) -> Any:
    """A field that has several names. If it is absent, an unknown key may be it, misspelt."""
    if found := [name for name in names if name in given]:
        return given[found[0]]
    if unknown := [key for key in given if key not in others]:
        raise ConfigError(f"{given['name']!r} has {quoted(unknown[0])} and no {names[0]!r}")
    return None


def _parsed(value: Any) -> Any:
    if isinstance(value, str):
        with suppress(RecursionError, ValueError):
            return json.loads(value)
    return value
