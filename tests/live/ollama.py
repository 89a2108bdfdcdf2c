"""Ollama on loopback, serving SmolLM2 models that come from Hugging Face."""

import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

from attrs import frozen

CACHE = Path(os.environ.get("AGENTDESCENT_LIVE_CACHE", Path.home() / ".cache/agentdescent-live"))
MODELS = {
    "smol": "HuggingFaceTB/SmolLM2-360M-Instruct",
    "smol-1.7b": "HuggingFaceTB/SmolLM2-1.7B-Instruct",
}
_FILES = (
    "config.json",
    "generation_config.json",
    "model.safetensors",
    "special_tokens_map.json",
    "tokenizer.json",
    "tokenizer_config.json",
)
_SECONDS_TO_START = 120
_MODELFILE = '''\
FROM {source}
TEMPLATE """{{{{ range .Messages }}}}<|im_start|>{{{{ .Role }}}}
{{{{ .Content }}}}<|im_end|>
{{{{ end }}}}<|im_start|>assistant
"""
PARAMETER stop <|im_end|>
'''
_WITH_TOOLS = '''\
TEMPLATE """<|im_start|>system
{{ .System }}{{ if .Tools }}
You can call these functions:
{{ range .Tools }}{{ . }}
{{ end }}To call one, reply only with:
<tool_call>[{"name": "the function", "arguments": {"an argument": "its value"}}]</tool_call>
{{- end }}<|im_end|>
{{ range .Messages }}{{ if ne .Role "system" }}<|im_start|>{{ .Role }}
{{ .Content }}{{ if .ToolCalls }}<tool_call>[{{ range .ToolCalls -}}
{"name": "{{ .Function.Name }}", "arguments": {{ .Function.Arguments }}}
{{- end }}]</tool_call>{{ end }}<|im_end|>
{{ end }}{{ end }}<|im_start|>assistant
"""
'''


@frozen
class Ollama:
    program: str
    address: str

    @property
    def url(self):
        return f"http://{self.address}/v1"

    @property
    def environment(self):
        # Its own home keeps the user's models and settings out of it.
        own = {"HOME": str(CACHE), "OLLAMA_MODELS": str(CACHE / "models")}
        serve = {"OLLAMA_HOST": self.address, "OLLAMA_NO_CLOUD": "1"}
        return os.environ | own | serve

    def command(self, *arguments, check=True):
        done = subprocess.run(
            [self.program, *arguments], env=self.environment, capture_output=True, text=True
        )
        if check and done.returncode:
            sys.exit(f"ollama {arguments[0]} failed: {done.stderr[-500:]}")
        return done

    def add(self, name, threads=None, tools=False):
        """Offer one of `MODELS`. It is downloaded and quantized the first time only."""
        weights = f"{name}-q8"
        if self.command("show", weights, check=False).returncode:
            from huggingface_hub import hf_hub_download

            # Ollama refuses the links that the hub's own cache is made of.
            folder = CACHE / "download"
            for file in _FILES:
                hf_hub_download(MODELS[name], file, local_dir=folder)
            self._create(weights, _MODELFILE.format(source=folder), "-q", "q8_0")
            shutil.rmtree(folder)
        template = _WITH_TOOLS * tools
        self._create(name, f"FROM {weights}\n{template}PARAMETER num_thread {threads or 0}\n")

    def _create(self, name, modelfile, *flags):
        (CACHE / "Modelfile").write_text(modelfile)
        self.command("create", name, "-f", str(CACHE / "Modelfile"), *flags)


@contextmanager
def serving(port=0):
    """A running server, which is stopped on the way out."""
    CACHE.mkdir(parents=True, exist_ok=True)
    with socket.create_server(("127.0.0.1", port)) as probe:
        ollama = Ollama(_program(), f"127.0.0.1:{probe.getsockname()[1]}")
    with (CACHE / "ollama.log").open("a") as log:
        server = subprocess.Popen(
            [ollama.program, "serve"], env=ollama.environment, stdout=log, stderr=log
        )
    try:
        deadline = time.monotonic() + _SECONDS_TO_START
        while ollama.command("list", check=False).returncode:
            if server.poll() is not None or time.monotonic() > deadline:
                sys.exit(f"Ollama did not start; see {log.name}")
            time.sleep(0.2)
        yield ollama
    finally:
        server.terminate()
        server.wait()


def _program():
    installed = CACHE / "conda/bin/ollama"
    if found := shutil.which("ollama") or shutil.which(installed):
        return str(found)
    if not shutil.which("micromamba"):
        sys.exit("Put ollama on PATH, or micromamba, which will install it from conda-forge.")
    install = ["create", "-y", "-p", str(CACHE / "conda"), "-c", "conda-forge", "ollama=*=cpu*"]
    subprocess.run(["micromamba", *install], check=True)
    return str(installed)
