"""Where neural models run."""


def best_device() -> str:
    """The fastest device of this machine: `cuda`, `mps` or `cpu`."""
    import torch

    if torch.cuda.is_available():
        return "cuda"
    return "mps" if torch.backends.mps.is_available() else "cpu"
