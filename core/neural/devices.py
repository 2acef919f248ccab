"""Where neural models run."""

from ..errors import RecgraphError


def best_device() -> str:
    """The fastest device of this machine: `cuda`, `mps` or `cpu`."""
    import torch

    if torch.cuda.is_available():
        return "cuda"
    return "mps" if torch.backends.mps.is_available() else "cpu"


def resolve_device(name: str | None) -> str:
    """The named device if this machine has it, or with no name the fastest."""
    import torch

    present = ["cpu"]
    if torch.cuda.is_available():
        present += ["cuda", *(f"cuda:{index}" for index in range(torch.cuda.device_count()))]
    if torch.backends.mps.is_available():
        present.append("mps")
    if name and name not in present:
        raise RecgraphError(f"PyTorch finds no device {name!r} on this machine. Choose from: {', '.join(present)}.")
    return name or best_device()


def has_bfloat16(device: str) -> bool:
    import torch

    return device.startswith("cuda") and torch.cuda.is_bf16_supported(including_emulation=False)


def is_out_of_memory(error: Exception) -> bool:
    """Only CUDA has a class for it. The CPU's and MPS's allocators raise a plain RuntimeError."""
    import torch

    phrases = ("out of memory", "can't allocate memory", "not enough memory", "Invalid buffer size")
    return isinstance(error, MemoryError | torch.OutOfMemoryError) or any(phrase in str(error) for phrase in phrases)
