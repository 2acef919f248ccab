"""Loading a causal language model, and preparing it for inference."""

from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from transformers import AutoModelForCausalLM, AutoTokenizer

from ..errors import RecgraphError
from .devices import has_bfloat16, use_device
from .hub import quiet_loading
from .upcast import upcast_for_cpu


def load_causal_lm(name: str, folder: Path, dtype: torch.dtype | str = "auto") -> tuple[Any, Any]:
    """Load a model and its tokenizer. Neither pickles nor a repository's own code are accepted.

    Args:
        name: What error messages call the model.
        folder: The folder with its files.
        dtype: The weights' type. "auto" keeps the checkpoint's.

    Raises:
        RecgraphError: The files are damaged or incomplete, or are not a causal language model's.
    """
    try:
        with quiet_loading():
            tokenizer = AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
            loaded: Any = AutoModelForCausalLM.from_pretrained(
                folder,
                dtype=dtype,
                use_safetensors=True,
                trust_remote_code=False,
                output_loading_info=True,
            )
        model, loading_info = loaded
        if missing := loading_info["missing_keys"]:
            raise ValueError(f"it has no weights for {min(missing)}")
    except (OSError, ValueError, SafetensorError) as error:
        first_line = str(error).strip().splitlines()[0]
        raise RecgraphError(
            f"Can't load {name} as a language model: {first_line[:200].rstrip('.')}. "
            "Give a causal model with a tokenizer and safetensors weights, or download it again."
        ) from error
    return model, tokenizer


def prepare_for_inference(name: str, model: Any, device: str, untie: bool = False) -> Any:
    """Put the model on a device, in the form that is fastest there, and return it in eval mode.

    It can't be trained or saved afterwards.

    Args:
        name: What error messages call the model.
        model: A model from `load_causal_lm`. It is changed in place.
        device: The CPU computes in float32, and any other device in 16 bits.
        untie: On the CPU, whether to give a tied output layer its own copy of the embeddings,
            which is faster and takes more memory.

    Raises:
        RecgraphError: The model does not fit in the device's memory.
    """
    too_large = RecgraphError(f"{name} does not fit in the memory of {device}. Use a smaller model.")
    with use_device(device, too_large):
        if device == "cpu":
            upcast_for_cpu(model, untie)
        else:
            _narrow_parameters(model, torch.bfloat16 if has_bfloat16(device) else torch.float16)
            model.to(device)
    return model.eval()


def _narrow_parameters(model: torch.nn.Module, dtype: torch.dtype) -> None:
    """Convert the weights to `dtype`. `model.to` would also round the rotary frequencies, which are buffers."""
    for parameter in model.parameters():
        if parameter.is_floating_point():
            parameter.data = parameter.data.to(dtype)
