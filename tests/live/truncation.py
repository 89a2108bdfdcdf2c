"""Checks against the real Ollama that a cut prompt is noticed, and that a whole one is not.

python -m live.truncation [CONTEXT [THREADS]]

A slow CPU needs over ten minutes for 4096 tokens, and the request then times out; give it 1024.
The default suite replays the same counts from a server on loopback.
"""

import os
import sys
import warnings
from contextlib import suppress

from agentdescent import UnusableReply
from agentdescent_models import OpenAIModel
from live.ollama import serving
from support.long_prompts import CASES


class Recording(OpenAIModel):
    def _reply(self, data):
        self.tokens = data["usage"]["prompt_tokens"]
        return super()._reply(data)


def check(url, context):
    """The cases that did not go as recorded."""
    for name, case in CASES.items():
        model = Recording("smol", base_url=url, api_key_env="", max_tokens=3)
        with warnings.catch_warnings(record=True, action="always") as said, suppress(UnusableReply):
            model.chat(case.turns)
        warned = any("cut a prompt" in str(warning.message) for warning in said)
        print(f"{name}: {model.tokens} tokens, {'a' if warned else 'no'} warning", flush=True)
        if (model.tokens, warned) != (min(case.tokens, context), case.is_cut):
            yield name


def main(context="4096", threads=None):
    os.environ["OLLAMA_CONTEXT_LENGTH"] = context
    with serving() as ollama:
        ollama.add("smol", threads)
        wrong = list(check(ollama.url, int(context)))
    sys.exit(f"Not as recorded: {', '.join(wrong)}" if wrong else None)


if __name__ == "__main__":
    main(*sys.argv[1:])
