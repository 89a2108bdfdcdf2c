"""What a server answered, in terms that both protocols share."""

from __future__ import annotations

import json
from collections.abc import Sequence
from typing import Any

from attrs import frozen

from agentdescent import UnusableReply, strip_reasoning

Json = dict[str, Any]


@frozen
class Reply:
    text: str
    finish: str | None
    problem: str | None
    calls: Sequence[Json] = ()

    @property
    def is_cut_before_answering(self) -> bool:
        """Whether it met its limit on tokens with no text, or with reasoning alone."""
        try:
            return self.problem == "cut-off" and not strip_reasoning(self.text).strip()
        except UnusableReply:
            return True

    def answer(self) -> str:
        """The text without its reasoning, or the calls as JSON, unless it is no answer."""
        if self.problem:
            detail = f"the reply ended with {self.finish!r} after {self.text[-200:]!r}"
            raise UnusableReply(self.problem, detail)
        answer = strip_reasoning(self.text)
        if self.calls:
            said = {"text": answer} if answer.strip() else {}
            return json.dumps({**said, "tool_calls": self.calls}, ensure_ascii=False)
        if not answer.strip():
            raise UnusableReply("empty", f"the reply ended with {self.finish!r} and held no text")
        return answer


def text_of(content: str | list[Json] | None) -> str:
    """A message's text, leaving out its blocks of thinking and of tool use."""
    if content is None or isinstance(content, str):
        return content or ""
    return "".join(block["text"] for block in content if block["type"] == "text")
