"""Names the files of an embedding model, as Sentence Transformers and Optimum lay them out."""

from importlib.util import find_spec

from kg.model.errors import BadInput

WEIGHTS = ("onnx/model_quantized.onnx", "model_quantized.onnx", "onnx/model.onnx", "model.onnx")
"""The first that a model has is run. The int8 file is a quarter of the size, and twice as fast."""
TOKENIZER, POOLING, PROMPTS = "tokenizer.json", "1_Pooling/config.json", "config_sentence_transformers.json"
WHAT_IS_NEEDED = f"Name a sentence model that has {TOKENIZER}, and model.onnx beside it or in onnx/."
EXTRA_REMEDY = "Install it with: pip install 'lake-kg[embed]'"


def require(*libraries: str) -> None:
    if missing := [name for name in libraries if not find_spec(name)]:
        raise BadInput(f"search by meaning needs {missing[0]}, which is not installed", EXTRA_REMEDY)
