"""One conversation with a tool and an image, in each provider's shape."""

import base64

PNG = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
)
BASE64 = base64.b64encode(PNG).decode()
DATA_URL = f"data:image/png;base64,{BASE64}"
SCHEMA = {"type": "object", "properties": {"city": {"type": "string"}}}

OPENAI_IMAGE = {"type": "image_url", "image_url": {"url": DATA_URL}}
OPENAI_TOOL = {
    "type": "function",
    "function": {"name": "weather", "description": "The sky now.", "parameters": SCHEMA},
}
OPENAI_CALL = {
    "id": "c1",
    "type": "function",
    "function": {"name": "weather", "arguments": '{"city": "Oslo"}'},
}
OPENAI = [
    {"role": "user", "content": [{"type": "text", "text": "Is it wet here?"}, OPENAI_IMAGE]},
    {"role": "assistant", "content": None, "tool_calls": [OPENAI_CALL]},
    {"role": "tool", "tool_call_id": "c1", "content": "rain"},
    {"role": "assistant", "content": "It is."},
]


def text(words):
    return {"type": "text", "text": words}


ANTHROPIC_IMAGE = {
    "type": "image",
    "source": {"type": "base64", "media_type": "image/png", "data": BASE64},
}
ANTHROPIC_TOOL = {"name": "weather", "description": "The sky now.", "input_schema": SCHEMA}
ANTHROPIC_CALL = {"type": "tool_use", "id": "c1", "name": "weather", "input": {"city": "Oslo"}}
ANTHROPIC = [
    {"role": "user", "content": [text("Is it wet here?"), ANTHROPIC_IMAGE]},
    {"role": "assistant", "content": [ANTHROPIC_CALL]},
    {
        "role": "user",
        "content": [{"type": "tool_result", "tool_use_id": "c1", "content": [text("rain")]}],
    },
    {"role": "assistant", "content": [text("It is.")]},
]


def user(content):
    return {"role": "user", "content": content}


def assistant(content):
    return {"role": "assistant", "content": content}
