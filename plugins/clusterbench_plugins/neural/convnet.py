"""A small convolutional network for images of about 32 pixels."""

import torch
from torch import Tensor, nn

from .pooling import pooling_weights

FEATURES = 256


def _block(inputs: int, outputs: int, kernel: int = 3, stride: int = 1) -> list[nn.Module]:
    convolution = nn.Conv2d(inputs, outputs, kernel, stride, padding=1, bias=False)
    return [convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True)]


class ConvNet(nn.Module):
    """`depth` is the number of further convolutions at each of the two lower resolutions."""

    pooling: Tensor

    def __init__(self, shape: tuple[int, ...], width: int, depth: int, outputs: int) -> None:
        super().__init__()
        *sides, channels = shape
        layers = _block(channels, width, *((4, 2) if min(sides) > 16 else (3, 1)))
        for scale, repeats in ((2, max(1, depth)), (4, depth)):
            layers += _block(scale * width // 2, scale * width, stride=2)
            layers += [
                layer for _ in range(repeats) for layer in _block(scale * width, scale * width)
            ]
        self.body = nn.Sequential(*layers)
        self.body.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
        with torch.no_grad():
            last_sides = self.body.eval()(torch.zeros(1, channels, *sides)).shape[2:]
        self.register_buffer("pooling", pooling_weights(*last_sides, 2).clone())
        self.neck = nn.Sequential(
            nn.Linear(16 * width, FEATURES), nn.BatchNorm1d(FEATURES), nn.ReLU()
        )
        self.head = nn.Linear(FEATURES, outputs)

    def features(self, images: Tensor) -> Tensor:
        maps = self.body((images - 0.5).contiguous(memory_format=torch.channels_last))
        return self.neck((self.pooling @ maps.flatten(2).mT).flatten(1))

    def forward(self, images: Tensor) -> Tensor:
        return self.head(self.features(images)).float()
