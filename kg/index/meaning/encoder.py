"""Turns texts into vectors with a sentence model in ONNX, on the CPU. Its libraries are an extra, and load late."""

import hashlib
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar

import msgspec
import numpy as np
from msgspec import Struct, field
from numpy.typing import NDArray

from kg.model.errors import BadInput
from kg.values.model_files import EXTRA_REMEDY, POOLING, PROMPTS, TOKENIZER, WEIGHTS, WHAT_IS_NEEDED, require

Vectors = NDArray[np.float32]
Config = TypeVar("Config", bound=Struct)

_MOST_TOKENS = 256
_MOST_CHARACTERS = 2000
_THREADS = min(os.cpu_count() or 1, 8)
_POOLED = "sentence_embedding"
_QUESTIONS = ("Which ships sank in winter?", "vaccine trials", "How much does the choir rehearse?")
_NO_ANSWERS = ("invoices. amount, due date, vat", "soil samples. depth, ph, plot", "web logs. browser, status, url")


class _Pooling(Struct):
    pooling_mode_cls_token: bool = False
    pooling_mode_lasttoken: bool = False


class _Prompts(Struct):
    prompts: dict[str, str] = field(default_factory=dict)


class Encoder:
    """Vectors have length 1, so the product of two is their cosine. Any thread may use it."""

    def __init__(self, folder: Path) -> None:
        weights = weights_in(folder)
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # or ONNX Runtime reports its use to its maker
        try:
            import onnxruntime
            from tokenizers import Tokenizer, Truncation
        except ImportError as error:
            raise BadInput(f"search by meaning cannot load its libraries: {error}", EXTRA_REMEDY) from None
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = 1, 4
        try:
            tokenizer = Tokenizer.from_file(str(folder / TOKENIZER))
            tokenizer.padding, tokenizer.truncation = None, Truncation(max_length=_MOST_TOKENS)
            self._tokenizer = tokenizer.compile()
            self._session = onnxruntime.InferenceSession(weights, options, ["CPUExecutionProvider"])
            self._inputs = [each.name for each in self._session.get_inputs()]
            outputs = [each.name for each in self._session.get_outputs()]
            self._output = _POOLED if _POOLED in outputs else outputs[0]
            self._pooling = _config(folder / POOLING, _Pooling)
            self._prompts = _config(folder / PROMPTS, _Prompts).prompts
            questions = np.array([self.encode_question(question) for question in _QUESTIONS])
            self.dimensions: int = questions.shape[1]
            self.unrelated = float(np.mean(questions @ self.encode(_NO_ANSWERS).T))
            """The cosine of texts that have nothing in common, which is near 0 in some models and 0.7 in others."""
            self.digest = _digest([weights, *(folder / name for name in (TOKENIZER, POOLING, PROMPTS))])
            """Differs between models, whose vectors cannot be compared."""
        except Exception as error:  # neither library has a class for its errors
            raise BadInput(f"the model in {folder} cannot be run: {error}", WHAT_IS_NEEDED) from error

    def encode(self, texts: Sequence[str]) -> Vectors:
        """Return a row for each text. Each is run alone, since an int8 model's answer depends on the whole batch."""
        prompt = self._prompts.get("document") or self._prompts.get("passage", "")
        with ThreadPoolExecutor(_THREADS) as pool:
            rows = list(pool.map(self._vector, [prompt + text for text in texts]))
        return np.array(rows, np.float32).reshape(len(rows), self.dimensions)

    def encode_question(self, text: str) -> Vectors:
        """Return the vector of what someone seeks, to compare with those of `encode`."""
        return self._vector(self._prompts.get("query", "") + text)

    def _vector(self, text: str) -> Vectors:
        tokens = self._tokenizer.encode(text[:_MOST_CHARACTERS].encode(errors="replace").decode())
        given = {"input_ids": tokens.ids, "attention_mask": tokens.attention_mask, "token_type_ids": tokens.type_ids}
        inputs = {name: np.array([given[name]], np.int64) for name in self._inputs if name in given}
        found = self._session.run([self._output], inputs)[0][0].astype(np.float32)
        if found.ndim == 2:
            first, last = self._pooling.pooling_mode_cls_token, self._pooling.pooling_mode_lasttoken
            found = found[0] if first else found[-1] if last else found.mean(axis=0)
        vector: Vectors = found / (np.linalg.norm(found) or 1)
        return vector


def weights_in(folder: Path) -> Path:
    """Find the file to run, and refuse a model that lacks a file or a library."""
    require("onnxruntime", "tokenizers")
    held = [name for name in (*WEIGHTS, TOKENIZER) if os.path.isfile(folder / name)]  # noqa: PTH113 (Path's own raises)
    if len(held) < 2 or TOKENIZER not in held:
        raise BadInput(f"there is no model in {folder}", WHAT_IS_NEEDED)
    return folder / held[0]


def _config(path: Path, kind: type[Config]) -> Config:
    return msgspec.json.decode(path.read_bytes(), type=kind) if path.is_file() else kind()


def _digest(paths: list[Path]) -> str:
    whole = hashlib.sha256()
    for path in filter(Path.is_file, paths):
        with path.open("rb") as file:
            whole.update(hashlib.file_digest(file, "sha256").digest())
    return whole.hexdigest()[:16]
