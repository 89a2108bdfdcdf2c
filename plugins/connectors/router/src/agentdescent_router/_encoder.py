"""Sentence embeddings through onnxruntime."""

from __future__ import annotations

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from agentdescent import ConfigError

Vector = NDArray[np.float32]

_TOKENIZER = "tokenizer.json"
_WEIGHTS = "onnx/model.onnx"
_LONGEST = 256  # tokens; MiniLM was trained on no more


def files_in(folder: Path) -> tuple[Path, Path]:
    tokenizer, nested, flat = folder / _TOKENIZER, folder / _WEIGHTS, folder / "model.onnx"
    weights = nested if nested.is_file() else flat
    if not (tokenizer.is_file() and weights.is_file()):
        raise ConfigError(f"the router's folder {folder} must hold {_TOKENIZER} and {_WEIGHTS}")
    return tokenizer, weights


def download(model: str) -> tuple[Path, Path]:
    """The model's files from Hugging Face's cache, which is filled the first time only."""
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    def fetch(name: str) -> Path:
        cached = try_to_load_from_cache(model, name)
        return Path(cached if isinstance(cached, str) else hf_hub_download(model, name))

    try:
        return fetch(_TOKENIZER), fetch(_WEIGHTS)
    except Exception as error:  # the hub's client lets its HTTP library's errors through
        raise ConfigError(
            f"cannot download {model} from Hugging Face ({type(error).__name__}). Check its name "
            f"and your connection, or put its {_TOKENIZER} and {_WEIGHTS} in a folder and name "
            "that in the model's `folder` option"
        ) from error


class Encoder:
    """Embeds one text at a time, so that a vector never depends on what was batched with it."""

    def __init__(self, tokenizer: Path, weights: Path) -> None:
        import onnxruntime
        from tokenizers import Tokenizer

        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # the calls themselves run in parallel
        try:
            self._tokenizer = Tokenizer.from_file(str(tokenizer))
            self._tokenizer.no_padding()
            self._tokenizer.enable_truncation(_LONGEST)
            self._session = onnxruntime.InferenceSession(
                str(weights), options, providers=["CPUExecutionProvider"]
            )
            self._inputs = [given.name for given in self._session.get_inputs()]
            self.embed("a trial")
        except Exception as error:  # neither library has a base class of its own
            raise ConfigError(f"cannot use the model in {tokenizer.parent}: {error}") from error

    def embed(self, text: str) -> Vector:
        encodable = text.encode(errors="replace").decode()
        ids = np.array([self._tokenizer.encode(encodable).ids], dtype=np.int64)
        feed = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": 0 * ids}
        tokens = self._session.run(None, {name: feed[name] for name in self._inputs})[0][0]
        return unit(tokens.sum(axis=0))


def unit(vectors: Vector) -> Vector:
    scaled: Vector = vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)
    return scaled
