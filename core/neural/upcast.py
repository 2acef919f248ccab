"""Preparing a model to compute in float32 on a CPU, without holding two copies of its weights at once.

Nothing is rounded to 8 bits: that moves a small model's scores by about as much as they differ between items.
"""

import torch
from torch import nn

_ONEDNN = torch.ops.mkldnn
_FBGEMM = torch.ops.quantized
_BLOCK_BYTES = 33 * 2**20
"""glibc gives a freed block back to the system only if it is this large."""


class PackedLinear(nn.Module):
    """An inference-only linear layer on oneDNN: twice as fast as the default for a few tokens."""

    def __init__(self, weight: torch.Tensor, bias: torch.Tensor | None) -> None:
        super().__init__()
        self.weight = weight
        self.bias = bias

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        """Map (..., length, in_features) to (..., length, out_features)."""
        # oneDNN keeps megabytes for every shape that it has seen, so the length is rounded up to
        # one of 8 values between each power of two and the next.
        length = inputs.shape[-2]
        multiple = 2 ** max(length.bit_length() - 4, 0)
        padding = -length % multiple
        if padding:
            inputs = nn.functional.pad(inputs, (0, 0, 0, padding))
        outputs = _ONEDNN._linear_pointwise(inputs, self.weight, self.bias, "none", [], "")
        return outputs[..., :length, :]


class HalfLinear(nn.Module):
    """An inference-only linear layer on FBGEMM, which keeps its weights in 16 bits and computes in float32.

    Generating a token is bound by reading the weights, so it takes half as long.
    """

    def __init__(self, weight: torch.Tensor, bias: torch.Tensor | None) -> None:
        super().__init__()
        self._packed = _FBGEMM.linear_prepack_fp16(weight, bias)

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        """Map (..., length, in_features) to (..., length, out_features)."""
        return _FBGEMM.linear_dynamic_fp16(inputs, self._packed)


@torch.no_grad()
def upcast_for_cpu(model: nn.Module, untie: bool = False) -> None:
    """Make `model` compute in float32, in place. It can't be trained or saved afterwards.

    The linear layers of a 16-bit model keep their weights in 16 bits, where the CPU has kernels for that. Otherwise an
    output layer that is tied to the embeddings goes on sharing their memory, unless `untie` gives it a packed copy,
    which is faster.
    """
    stays_narrow = all(parameter.element_size() == 2 for parameter in model.parameters() if parameter.dim() > 1)
    stays_narrow = stays_narrow and _can_keep_half_weights()
    _copy_out_of_mapped_file(model)
    embeddings = [module.float().weight for module in model.modules() if isinstance(module, nn.Embedding)]
    if stays_narrow or _can_pack():
        # One buffer for all layers: a temporary for each would leave holes between the packed weights.
        buffer = torch.empty(0)
        linear_names = [name for name, module in model.named_modules() if type(module) is nn.Linear]
        for name in linear_names:
            layer = model.get_submodule(name)
            weight = layer.get_parameter("weight").data
            bias = None if layer.bias is None else layer.get_parameter("bias").float()
            is_tied = any(layer.weight is embedding for embedding in embeddings)
            if stays_narrow:
                model.set_submodule(name, HalfLinear(buffer.resize_(weight.shape).copy_(weight), bias))
                continue
            if untie or not is_tied:
                buffer.resize_(weight.shape).copy_(weight)
                weight = _ONEDNN._reorder_linear_weight(buffer, None)
            model.set_submodule(name, PackedLinear(weight, bias))
    model.float()


def _copy_out_of_mapped_file(model: nn.Module) -> None:
    """Copy the weights out of the memory-mapped file, which stays resident while any view of it lives.

    Matrices are copied while they are still 16-bit, into large blocks that go back to the system
    one by one as the matrices are converted to float32.
    """
    free_space = torch.empty(0)
    for parameter in model.parameters():
        if parameter.dim() < 2:
            parameter.data = parameter.data.to(torch.float32, copy=True)
            continue
        size = parameter.numel()
        if len(free_space) < size or free_space.dtype != parameter.dtype:
            block_size = max(size, _BLOCK_BYTES // parameter.element_size())
            free_space = torch.empty(block_size, dtype=parameter.dtype)
        parameter.data = free_space[:size].view_as(parameter).copy_(parameter)
        free_space = free_space[size:]


def _can_pack() -> bool:
    """Return whether oneDNN's packed linear operators work here.

    torch.compile emits them, but they are not a public API, so they are tried before they are used.
    """
    if torch.backends.cpu.get_cpu_capability() not in ("AVX2", "AVX512"):
        return False
    try:
        identity = _ONEDNN._reorder_linear_weight(torch.eye(4), None)
        inputs = torch.arange(8.0).reshape(1, 2, 4)
        outputs = _ONEDNN._linear_pointwise(inputs, identity, None, "none", [], "")
        return torch.equal(outputs, inputs)
    except (AttributeError, RuntimeError, TypeError):
        return False


def _can_keep_half_weights() -> bool:
    """Return whether FBGEMM's linear layer with 16-bit weights works here. It needs an x86 CPU with AVX2."""
    try:
        inputs = torch.arange(8.0).reshape(1, 2, 4)
        return torch.equal(HalfLinear(torch.eye(4), None)(inputs), inputs)
    except (AttributeError, RuntimeError):
        return False
