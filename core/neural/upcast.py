"""From a checkpoint's 16-bit weights to a float32 model that is quick on a CPU, without holding both at once."""

import torch
from torch import nn

_ONEDNN = torch.ops.mkldnn
# glibc gives a freed block back to the system only if it is this large. Smaller ones stay in the process.
_BLOCK_BYTES = 33 * 2**20


class PackedLinear(nn.Module):
    """A linear layer for inference on oneDNN, which takes half the time of the default kernel for a few tokens."""

    def __init__(self, weight: torch.Tensor, bias: torch.Tensor | None) -> None:
        super().__init__()
        self.weight = weight
        self.bias = bias

    def forward(self, rows: torch.Tensor) -> torch.Tensor:
        # oneDNN keeps megabytes for every shape that it has seen, so lengths are rounded up to 8 for each doubling.
        length = rows.shape[-2]
        if padding := -length % 2 ** max(length.bit_length() - 4, 0):
            rows = nn.functional.pad(rows, (0, 0, 0, padding))
        return _ONEDNN._linear_pointwise(rows, self.weight, self.bias, "none", [], "")[..., :length, :]


@torch.no_grad()
def upcast_for_cpu(model: nn.Module, untie: bool = False) -> None:
    """Convert `model` in place. It can't be trained or saved afterwards.

    An output layer that is tied to the embeddings goes on sharing their memory, unless `untie` gives it a quicker copy.
    """
    _leave_file(model)
    embeddings = [module.float().weight for module in model.modules() if isinstance(module, nn.Embedding)]
    if _can_pack():
        # One buffer for every conversion: a temporary for each would leave holes between the packed weights.
        buffer = torch.empty(0)
        for name in [name for name, module in model.named_modules() if type(module) is nn.Linear]:
            layer = model.get_submodule(name)
            weight = layer.get_parameter("weight").data
            if untie or not any(layer.weight is tied for tied in embeddings):
                weight = _ONEDNN._reorder_linear_weight(buffer.resize_(weight.shape).copy_(weight), None)
            bias = None if layer.bias is None else layer.get_parameter("bias").float()
            model.set_submodule(name, PackedLinear(weight, bias))
    model.float()


def _leave_file(model: nn.Module) -> None:
    """Copy the weights out of the mapped file, whose pages stay resident until the last view of it goes.

    Matrices are copied while they are narrow, into large blocks that are given back one by one as they are widened.
    """
    block = torch.empty(0)
    for parameter in model.parameters():
        size = parameter.numel()
        if parameter.dim() < 2:
            parameter.data = parameter.data.to(torch.float32, copy=True)
            continue
        if len(block) < size or block.dtype != parameter.dtype:
            block = torch.empty(max(size, _BLOCK_BYTES // parameter.element_size()), dtype=parameter.dtype)
        parameter.data, block = block[:size].view_as(parameter).copy_(parameter), block[size:]


def _can_pack() -> bool:
    """These are the operators that torch.compile emits, and no public API, so they are tried before they are used."""
    if torch.backends.cpu.get_cpu_capability() not in ("AVX2", "AVX512"):
        return False
    try:
        identity = _ONEDNN._reorder_linear_weight(torch.eye(4), None)
        rows = torch.arange(8.0).reshape(1, 2, 4)
        return torch.equal(_ONEDNN._linear_pointwise(rows, identity, None, "none", [], ""), rows)
    except (AttributeError, RuntimeError, TypeError):
        return False
