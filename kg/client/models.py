"""Finds an embedding model's files. This is the only code that downloads one, and it runs in the caller's process."""

import os
from pathlib import Path

from kg.model.errors import BadInput, Unavailable
from kg.values.model_files import POOLING, PROMPTS, TOKENIZER, WEIGHTS, WHAT_IS_NEEDED, require

_EXAMPLE = "Name a folder, or a model on the Hugging Face hub such as Xenova/all-MiniLM-L6-v2."


def model_folder(model: str | os.PathLike[str]) -> Path:
    """Return the folder that is named, or else download the hub's model of that name to the hub's usual cache."""
    name = os.fspath(model)
    if name and os.path.isdir(folder := os.path.expanduser(name)):  # noqa: PTH111, PTH112 (Path's own raise)
        return Path(folder).resolve()
    if not isinstance(model, str) or name.startswith(("/", ".", "~")):
        raise BadInput(f"there is no folder {name}", _EXAMPLE)
    require("huggingface_hub", "onnxruntime", "tokenizers")
    return _download(name)


def _download(name: str) -> Path:
    from huggingface_hub import errors, model_info, snapshot_download, try_to_load_from_cache

    try:
        files = {each.rfilename for each in model_info(name, timeout=30).siblings or ()}
        if weights := next((each for each in WEIGHTS if each in files and TOKENIZER in files), None):
            wanted = [weights, f"{weights}_data", TOKENIZER, POOLING, PROMPTS]
            return Path(snapshot_download(name, allow_patterns=wanted))
    except (errors.HFValidationError, errors.RepositoryNotFoundError) as error:
        raise BadInput(f"{name!r} is neither a folder nor a model that you may read on the hub", _EXAMPLE) from error
    except Exception as error:  # the hub's client lets those of its HTTP library through
        if isinstance(cached := try_to_load_from_cache(name, TOKENIZER), str):
            return Path(cached).parent
        cause = f"cannot download {name}: {str(error).strip().partition(chr(10))[0]}"
        raise Unavailable(
            cause, "Check the name and the network, or copy the model here and name its folder."
        ) from error
    raise BadInput(f"{name} has no tokenizer and weights in ONNX", WHAT_IS_NEEDED)
