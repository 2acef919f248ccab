"""Choosing the device that a neural model runs on. Importing this module does not load torch."""

from ..errors import RecgraphError

_OUT_OF_MEMORY_PHRASES = (
    "out of memory",
    "can't allocate memory",
    "not enough memory",
    "Invalid buffer size",
)


def best_device() -> str:
    """Return the fastest available device: `cuda`, `mps` or `cpu`."""
    import torch

    if torch.cuda.is_available():
        return "cuda"
    if torch.backends.mps.is_available():
        return "mps"
    return "cpu"


def resolve_device(name: str | None) -> str:
    """Return the named device, or the fastest one if `name` is None.

    Raises:
        RecgraphError: The named device is not available.
    """
    import torch

    available = ["cpu"]
    if torch.cuda.is_available():
        available.append("cuda")
        available += [f"cuda:{index}" for index in range(torch.cuda.device_count())]
    if torch.backends.mps.is_available():
        available.append("mps")
    if name and name not in available:
        raise RecgraphError(f"PyTorch finds no device {name!r} on this machine. Choose from: {', '.join(available)}.")
    return name or best_device()


def has_bfloat16(device: str) -> bool:
    """Return whether the device is a CUDA GPU with native bfloat16."""
    import torch

    return device.startswith("cuda") and torch.cuda.is_bf16_supported(including_emulation=False)


def is_out_of_memory(error: Exception) -> bool:
    """Return whether the error reports a failed allocation.

    Only CUDA has an exception class for that. The CPU and MPS allocators raise a plain RuntimeError.
    """
    import torch

    if isinstance(error, MemoryError | torch.OutOfMemoryError):
        return True
    return any(phrase in str(error) for phrase in _OUT_OF_MEMORY_PHRASES)
