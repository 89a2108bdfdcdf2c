"""Prompts, with the input tokens that Ollama 0.24.0 reported for them.

The model was SmolLM2-360M, with the default context of 4,096 tokens. `python -m live.truncation`
measures them again.
"""

from typing import NamedTuple

from support.server import Reply, Status


class Case(NamedTuple):
    turns: list
    tokens: int
    is_cut: bool


def rules(count):
    return "\n".join(
        f"Rule {n}: send the parcel to the nearest depot before noon." for n in range(count)
    )


def turns(*pairs):
    return [{"role": role, "content": text} for role, text in pairs]


def ollama(tokens, text="yes"):
    """Ollama's reply with this count."""
    body = Reply(text, usage=(tokens, 3)).openai()
    return Status(200, body=body | {"system_fingerprint": "fp_ollama"})


_OLD_TURN = ("system", "Be brief."), ("user", rules(300)), ("assistant", "ok"), ("user", "hi")
CASES = {
    "too long": Case(turns(("user", rules(300))), 4096, True),  # of 4,998, by the server's log
    "a turn is dropped": Case(turns(*_OLD_TURN), 25, True),
    "short": Case(turns(("system", rules(15)), ("user", "hi")), 244, False),
    "a cached prefix": Case(turns(("system", rules(15)), ("user", "ho")), 244, False),
    "padding": Case(turns(("user", "-" * 3000 + " " * 3000 + "x")), 106, False),
}
