"""Linear layers in 8-bit integers, which x86 processors multiply about twice as fast as floats."""

import torch
from torch import Tensor

# Without VNNI, two products are added in 16 bits, and 2 x 255 x 64 is the most that fits.
_INPUT_LEVELS, _WEIGHT_LEVELS = 255, 64
_TINY = 1e-12


def has_int8(device: torch.device) -> bool:
    is_x86 = torch.backends.cpu.get_cpu_capability() in ("AVX2", "AVX512")
    return device.type == "cpu" and is_x86 and torch.backends.mkldnn.is_available()


class Int8Linear:
    """Each row of the input is rounded on a scale of its own, so its batch cannot affect it."""

    def __init__(self, weight: Tensor, bias: Tensor) -> None:
        self.steps = weight.abs().amax(dim=1) / _WEIGHT_LEVELS + _TINY
        levels = (weight / self.steps[:, None]).round_()
        self.packed = torch.ops.onednn.qlinear_prepack(levels.to(torch.int8), None)
        self.zero_points = torch.zeros(len(weight), dtype=torch.long)
        self.response_to_ones = levels.sum(dim=1) * self.steps
        self.bias = bias

    def __call__(self, x: Tensor) -> Tensor:
        lowest = x.amin(dim=-1, keepdim=True)
        step = (x.amax(dim=-1, keepdim=True) - lowest) / _INPUT_LEVELS + _TINY
        levels = (x - (lowest - step / 2)).mul_(1 / step).to(torch.uint8)
        weights = self.packed, self.steps, self.zero_points
        product = torch.ops.onednn.qlinear_pointwise(
            levels, 1.0, 0, *weights, None, 1.0, 0, torch.float32, "none", [], ""
        )
        return torch.addcmul(self.bias, product, step, out=product).addcmul_(
            lowest, self.response_to_ones
        )
