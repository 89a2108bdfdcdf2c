"""Answers in the shapes that providers document, for any of the servers on loopback."""

from support.server import Status


def chat(text, usage=None, **choice):
    """A 200 of Chat Completions. With no text it has no message, as Gemini sends a refusal."""
    message = {} if text is None else {"message": {"role": "assistant", "content": text}}
    body = {"id": "reply", "model": "m", "choices": [{"index": 0, **message, **choice}]}
    return Status(200, body=body | {"usage": usage or {"prompt_tokens": 7, "completion_tokens": 3}})


def error(status, message, **more):
    return Status(status, body={"error": {"message": message, **more}})


def gemini_429(delay):
    details = [{"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": delay}]
    said = {"code": 429, "message": "You exceeded your current quota", "details": details}
    return Status(429, body=[{"error": said}])


BROKEN_ENDINGS = [
    {"finish_reason": "error"},
    {"finish_reason": "abort"},
    {"finish_reason": "stop", "error": {"code": 502, "message": "the provider hung up"}},
]

_MODERATED = {
    "code": 403,
    "message": 'm requires moderation on OpenAI. Your input was flagged for "harassment"',
    "metadata": {"reasons": ["harassment"], "flagged_input": "my credit balance is a scam"},
}
REFUSALS = {
    "openrouter": Status(403, body={"error": _MODERATED}),
    "openrouter-in-a-200": Status(200, body={"error": _MODERATED}),
    "gemini": chat(None, finish_reason="content_filter: PROHIBITED_CONTENT"),
    "azure": error(400, "The response was filtered.", code="content_filter", param="prompt"),
}
