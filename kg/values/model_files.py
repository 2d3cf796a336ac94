"""Names the files of an embedding model, as Sentence Transformers and Optimum lay them out."""

WEIGHTS = ("onnx/model_quantized.onnx", "model_quantized.onnx", "onnx/model.onnx", "model.onnx")
"""The first that a model has is run. The int8 file is a quarter of the size, and twice as fast."""
TOKENIZER, POOLING, PROMPTS = "tokenizer.json", "1_Pooling/config.json", "config_sentence_transformers.json"
WHAT_IS_NEEDED = f"Name a sentence model that has {TOKENIZER}, and model.onnx beside it or in onnx/."
EXTRA_REMEDY = "Install it with: pip install 'lake-kg[embed]'"
