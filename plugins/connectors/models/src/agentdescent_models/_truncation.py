"""Notices a server that cuts a prompt to fit its context, and answers as if it had read it all.

Ollama does so in two ways. It drops the oldest turns, and then reports fewer tokens than the prompt
has words. If the rest is still too long it cuts tokens, and then reports its context's exact size.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

from agentdescent import report_warning
from agentdescent_models._usage import tokens_in

_CONTEXT_STEP = 1024
"""The usual sizes of a context are multiples of this."""
_BYTES_IN_A_TOKEN = 4
_MARGIN = 1.1
_WORD = re.compile(r"[^\W_]\S*")
_PADDING = re.compile(r"([\W_])\1{3,}")
_TEXT_FIELDS = ("system", "instructions", "messages", "input", "content", "text", "output")


class TruncationCheck:
    """Warns if a reply's count of input tokens shows that the model read a part of its prompt.

    Keep one for each model, since it learns from the earlier replies.
    """

    def __init__(self, model: str, url: str) -> None:
        self._model, self._has_ollamas_port = model, ":11434" in url
        self._most_tokens = self._most_words_read = 0

    def __call__(self, request: Any, reply: Any) -> None:
        """Both are JSON data, in any of the protocols."""
        if not isinstance(reply, dict):
            return
        tokens, _, cached = tokens_in(reply.get("usage"))
        is_ollama = self._has_ollamas_port or reply.get("system_fingerprint") == "fp_ollama"
        # From another server a small count proves nothing, as some report a made-up one.
        if tokens < (1 if is_ollama else _CONTEXT_STEP):
            return
        text = "\n".join(_texts(request))
        if self._fills_the_context(tokens, text, is_ollama):
            self._warn(f"it read just {tokens:,} tokens, which seems to be its whole context")
        elif not cached and self._is_too_few(tokens, len(_WORD.findall(text))):
            self._warn("it read fewer tokens than the prompt has words")

    def _fills_the_context(self, tokens: int, text: str, is_ollama: bool) -> bool:
        """A whole prompt may have a round count by chance, but then others have higher ones."""
        self._most_tokens = max(self._most_tokens, tokens)
        if tokens % _CONTEXT_STEP or tokens < self._most_tokens:
            return False
        size = len(_PADDING.sub(r"\1", text).encode(errors="replace"))
        return size > tokens * (1 if is_ollama else _BYTES_IN_A_TOKEN * _MARGIN)

    def _is_too_few(self, tokens: int, words: int) -> bool:
        """If a prompt as long was once counted in full, a low count comes from a cache."""
        if words <= tokens * _MARGIN:
            self._most_words_read = max(self._most_words_read, words)
        return words > max(tokens, self._most_words_read) * _MARGIN

    def _warn(self, sign: str) -> None:
        report_warning(
            f"the server cut a prompt for {self._model}: {sign}. Such a reply is used, though the "
            "model saw only a part of the prompt. Give the model a larger context; for Ollama, "
            "set OLLAMA_CONTEXT_LENGTH and restart it"
        )


def _texts(data: Any) -> Iterator[str]:
    """What the model reads as text, which leaves out images and the names of fields."""
    if isinstance(data, str):
        yield data
    elif isinstance(data, list):
        for item in data:
            yield from _texts(item)
    elif isinstance(data, dict):
        yield from _texts([data.get(name) for name in _TEXT_FIELDS])
