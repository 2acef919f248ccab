"""Choosing the device that a neural model runs on. Importing this module does not load torch."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from threading import RLock

from ..errors import RecgraphError
from ..settings import read_settings

_MPS_LOCK = RLock()
_OUT_OF_MEMORY_PHRASES = (
    "out of memory",
    "can't allocate memory",
    "not enough memory",
    "Invalid buffer size",
)


def resolve_device(name: str | None = None) -> str:
    """Return the named device, or else that of RECGRAPH_DEVICE, or else the fastest one.

    Raises:
        RecgraphError: The device that was asked for is not available.
    """
    chosen = name or read_settings().device
    if chosen == "cpu":
        return chosen
    available = _list_devices()
    if not chosen:
        return available[0]
    if chosen not in available:
        remedy = "Choose from" if name else "Set RECGRAPH_DEVICE to one of"
        raise RecgraphError(f"PyTorch finds no device {chosen!r} on this machine. {remedy}: {', '.join(available)}.")
    return chosen


def _list_devices() -> list[str]:
    """Return the available devices, fastest first."""
    import torch

    devices = []
    if torch.cuda.is_available():
        devices.append("cuda")
        devices += [f"cuda:{index}" for index in range(torch.cuda.device_count())]
    if torch.backends.mps.is_available():
        devices.append("mps")
    return [*devices, "cpu"]


def lock_device(device: object) -> AbstractContextManager[object]:
    """Return the context in which a thread may use a device, which is a name or a `torch.device`.

    MPS crashes the process when two threads use it at once, so all its models share one lock. Take it after a
    model's own lock, and before that of `quiet_loading`.
    """
    return _MPS_LOCK if str(device).startswith("mps") else nullcontext()


def has_bfloat16(device: str) -> bool:
    """Return whether the device is a CUDA GPU with native bfloat16."""
    import torch

    return device.startswith("cuda") and torch.cuda.is_bf16_supported(including_emulation=False)


@contextmanager
def use_device(device: object, out_of_memory: RecgraphError) -> Iterator[None]:
    """Hold the device's `lock_device`, and raise `out_of_memory` in the place of a failed allocation."""
    try:
        with lock_device(device):
            yield
    except (MemoryError, RuntimeError) as error:
        if not _is_out_of_memory(error):
            raise
        raise out_of_memory from error


def _is_out_of_memory(error: Exception) -> bool:
    """Return whether the error reports a failed allocation.

    Only CUDA has an exception class for that. The CPU and MPS allocators raise a plain RuntimeError.
    """
    import torch

    if isinstance(error, MemoryError | torch.OutOfMemoryError):
        return True
    return any(phrase in str(error) for phrase in _OUT_OF_MEMORY_PHRASES)
