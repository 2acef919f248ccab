"""Loading a causal language model."""

from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from transformers import AutoModelForCausalLM, AutoTokenizer

from ..errors import RecgraphError
from .devices import has_bfloat16
from .hub import quiet_loading
from .upcast import upcast_for_cpu


def load_causal_lm(name: str, folder: Path, dtype: torch.dtype | str = "auto") -> tuple[Any, Any]:
    """The model and its tokenizer. Neither pickles nor a repository's own code are accepted."""
    try:
        with quiet_loading():
            tokenizer = AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
            loaded: Any = AutoModelForCausalLM.from_pretrained(
                folder, dtype=dtype, use_safetensors=True, trust_remote_code=False, output_loading_info=True
            )
        model, report = loaded
        if missing := report["missing_keys"]:
            raise ValueError(f"it has no weights for {min(missing)}")
    except (OSError, ValueError, SafetensorError) as error:
        raise RecgraphError(
            f"Can't load {name} as a language model: {str(error).strip().splitlines()[0][:200].rstrip('.')}. "
            "Give a causal model with a tokenizer and safetensors weights, or download it again."
        ) from error
    return model, tokenizer


def prepare_for_inference(name: str, model: Any, device: str, untie: bool = False) -> Any:
    """On the device, in the form that is quickest there. It can't be trained or saved afterwards."""
    if device == "cpu":
        upcast_for_cpu(model, untie)
    else:
        try:
            model.to(device, torch.bfloat16 if has_bfloat16(device) else torch.float16)
        except torch.OutOfMemoryError as error:
            raise RecgraphError(f"{name} does not fit in the memory of {device}. Use a smaller model.") from error
    return model.eval()
