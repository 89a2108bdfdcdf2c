"""How a reply with status 200 ended: whole, unusable, or in a failure of the service."""

from __future__ import annotations

from typing import Any

from agentdescent import TransientError, report_warning

_WHOLE = (
    *("stop", "tool_calls", "function_call", "end_turn", "stop_sequence", "tool_use"),
    *("eos", "eos_token", "complete", "tool_call"),  # Together, TGI and Cohere
)
_PROBLEMS = {
    **dict.fromkeys(("length", "max_tokens", "model_length"), "cut-off"),
    **dict.fromkeys(("pause_turn", "compaction"), "cut-off"),
    **dict.fromkeys(("content_filter", "refusal", "guardrail_intervened"), "refusal"),
    **dict.fromkeys(("safety", "recitation", "prohibited_content", "blocklist", "spii"), "refusal"),
    **dict.fromkeys(("function_call_filter", "malformed_function_call"), "invalid"),
    "schema_enforcement_failed": "invalid",
    "model_context_window_exceeded": "context-overflow",
}


class Finishes:
    """Some servers never give a finish reason, but no sound one omits it only now and then."""

    def __init__(self, url: str) -> None:
        self._url = url
        self._gives_reasons: bool | None = None

    def is_whole(self, finish: str | None) -> bool:
        """`False` asks for a second reply, which will tell which kind of server this is."""
        if finish != "":
            self._gives_reasons = self._gives_reasons or bool(finish)
            return True
        if self._gives_reasons:
            raise TransientError(f"{self._url} sent a reply that had not finished")
        if self._gives_reasons is None:
            self._gives_reasons = False
            return False
        report_warning(f"{self._url} gives no finish reason, so a cut reply goes unseen")
        return True


def finish_of(body: Any) -> str | None:
    """The stated reason. It is `""` if the field is empty, and `None` if there is no such field."""
    for holder, name in (_choice(body), "finish_reason"), (body, "stop_reason"):
        if isinstance(holder, dict) and name in holder:
            return "" if holder[name] in (None, "null") else str(holder[name])
    return None


def problem_of(body: Any) -> str | None:
    """The cause of an `UnusableReply`, if the reply's finish reason gives one."""
    return _PROBLEMS.get(_word(finish_of(body)))


def error_in(body: Any) -> Any:
    """The error that a body holds, wherever its service puts it. Only known reasons end well."""
    if isinstance(body, list) and body:  # as Gemini sends it
        body = body[0]
    if not isinstance(body, dict):
        return None
    if error := body.get("error") or _choice(body).get("error"):
        return error
    if (word := _word(finish := finish_of(body))) and word not in (*_WHOLE, *_PROBLEMS):
        return {"message": f"the reply ended with {finish!r}, so it may not be whole"}
    return None


def holds_reply(body: Any) -> bool:
    """Whether a model had begun its work, whatever came of it."""
    return isinstance(body, dict) and any(map(body.get, ("choices", "content", "output")))


def _choice(body: Any) -> dict[str, Any]:
    match body:
        case {"choices": [dict(choice), *_]}:
            return choice
    return {}


def _word(finish: str | None) -> str:
    """Gemini adds a detail, as in `content_filter: PROHIBITED_CONTENT`."""
    return (finish or "").partition(":")[0].strip().lower()
