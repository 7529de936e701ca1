"""A pretrained text encoder from a folder or the Hugging Face hub. No code of its own is run."""

from __future__ import annotations

import io
import logging
import os
import re
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stdout, suppress
from pathlib import Path
from typing import Any

import torch
import transformers
from llvmlite.binding import get_host_cpu_features

from grammarlab.base.frozen import abridged
from grammarlab.errors import GrammarlabError

# With these instructions bfloat16 is several times faster than float32; without them, slower.
HAS_BFLOAT16 = False
with suppress(RuntimeError):  # LLVM cannot tell on every system.
    HAS_BFLOAT16 = get_host_cpu_features().get("avx512bf16", False)

_DEPTH = 2 / 3  # of the layers are run; those above know less of syntax
_HUB_NAME = re.compile(r"\w[\w.-]*(/\w[\w.-]*)?", re.ASCII)
# Or transformers would ask the hub to convert old weights, and might fetch compiled layers.
_SWITCHES = {"DISABLE_SAFETENSORS_CONVERSION": "1", "USE_HUB_KERNELS": "NO"}


def short_name(source: str) -> str:
    """A folder's own name, without the path to it, which is the user's private matter."""
    return Path(os.path.abspath(source)).name if os.path.isdir(source) else source


def load(source: str | os.PathLike) -> tuple[Any, Any]:
    """The tokenizer, and the model's lower layers. Call it within `loading`."""
    from transformers.models.auto.modeling_auto import MODEL_FOR_MASKED_LM_MAPPING_NAMES

    if os.path.isdir(source):
        if not Path(source, "config.json").is_file():
            raise ValueError("the folder has no config.json")
    elif os.path.exists(source):
        raise ValueError("it is a file, and no folder")
    elif not (isinstance(source, str) and _HUB_NAME.fullmatch(source)):
        raise ValueError("there is no such folder")
    name = os.fspath(source)
    # What the configuration can tell is refused before any weights are downloaded.
    config = transformers.AutoConfig.from_pretrained(name, trust_remote_code=False)
    decodes = any(getattr(config, key, False) for key in ("is_decoder", "is_encoder_decoder"))
    if decodes or config.model_type not in MODEL_FOR_MASKED_LM_MAPPING_NAMES:
        raise ValueError(f"this {config.model_type} model is no text encoder of BERT's kind")
    if getattr(config, "quantization_config", None):
        raise ValueError("it is quantized")
    tokenizer = transformers.AutoTokenizer.from_pretrained(
        name, trust_remote_code=False, split_special_tokens=True
    )
    if not getattr(tokenizer, "is_fast", False):
        raise ValueError("its tokenizer cannot tell where in a sentence each token stands")
    config.num_hidden_layers = round(config.num_hidden_layers * _DEPTH)
    model, loaded = transformers.AutoModel.from_pretrained(
        name,
        config=config,
        dtype=torch.bfloat16 if HAS_BFLOAT16 else torch.float32,
        trust_remote_code=False,
        weights_only=True,  # for a model that has no safetensors, which are tried first
        attn_implementation="eager",  # or the model could name one to download
        output_loading_info=True,
    )
    if lacking := [key for key in loaded["missing_keys"] if "pooler" not in key]:
        raise ValueError(f"its weights lack {min(lacking)}")
    if len(tokenizer) > config.vocab_size:
        raise ValueError("its tokenizer has more tokens than its weights")
    return tokenizer, model


@contextmanager
def loading(source: str) -> Iterator[None]:
    """Keep the libraries quiet, and make any failure one message."""
    with ExitStack() as stack:
        stack.callback(os.environ.update, {k: os.environ[k] for k in _SWITCHES if k in os.environ})
        for key, value in _SWITCHES.items():
            os.environ[key] = value
            stack.callback(os.environ.pop, key)
        stack.enter_context(redirect_stdout(io.StringIO()))
        stack.enter_context(warnings.catch_warnings(action="ignore"))
        if transformers.logging.is_progress_bar_enabled():
            transformers.logging.disable_progress_bar()
            stack.callback(transformers.logging.enable_progress_bar)
        for logger in map(logging.getLogger, ("transformers", "huggingface_hub")):
            stack.callback(logger.setLevel, logger.level)
            logger.setLevel(logging.CRITICAL)
        try:
            yield
        except Exception as error:  # each of the libraries below has errors of its own
            raise GrammarlabError(f"--teacher {source}: {_explained(error, source)}") from error


def _explained(error: Exception, source: str) -> str:
    remedy = "name an encoder such as FacebookAI/roberta-base, or a folder that holds one"
    cause = abridged(str(error).strip().partition("\n")[0], 200).rstrip(".") or repr(error)
    if "trust_remote_code" in str(error):
        return f"it needs code of its own, which is never run; {remedy}"
    if "weights_only" in str(error):
        return f"its weights file holds more than numbers, so it is not opened; {remedy}"
    if isinstance(error, OSError) and not os.path.exists(source):
        if re.search("valid model identifier|gated repo", str(error)):
            return (
                "there is no such folder, and the Hugging Face hub has no such model that is "
                f"open to you; {remedy}"
            )
        return (
            f"there is no such folder, and the Hugging Face hub did not give it ({cause}); "
            "check the name and the connection, or name a folder that holds the model"
        )
    return f"{cause}; {remedy}"
