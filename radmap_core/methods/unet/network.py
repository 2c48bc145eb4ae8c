"""The encoder-decoder that both recipes train."""

import torch
from torch import Tensor, nn
from torch.nn import functional


class _GroupNorm(nn.GroupNorm):
    def forward(self, maps: Tensor) -> Tensor:
        # With channels last, its gradient takes half the time of training on a CPU.
        return super().forward(maps.contiguous()).contiguous(memory_format=torch.channels_last)


def _block(inputs: int, width: int, groups: int) -> nn.Sequential:
    layers: list[nn.Module] = []
    for channels in (inputs, width):
        layers.append(nn.Conv2d(channels, width, 3, padding=1))
        layers += [_GroupNorm(groups, width)] if groups else []
        layers.append(nn.ReLU(inplace=True))
    return nn.Sequential(*layers)


class _Gate(nn.Module):
    """Additive attention on a skip connection."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.skip, self.guide, self.opening = (
            nn.Sequential(nn.Conv2d(inputs, outputs, 1), nn.GroupNorm(1, outputs))
            for inputs, outputs in ((width, width // 2), (width, width // 2), (width // 2, 1))
        )

    def forward(self, skip: Tensor, guide: Tensor) -> Tensor:
        return skip * self.opening((self.skip(skip) + self.guide(guide)).relu()).sigmoid()


class UNet(nn.Module):
    """Takes maps of any size. With `groups` 0 it has no normalisation, so it is purely local."""

    def __init__(
        self, inputs: int, widths: tuple[int, ...], outputs: int, groups: int = 0, gates: bool = False
    ) -> None:
        super().__init__()
        self.down = nn.ModuleList(
            _block(a, b, groups) for a, b in zip((inputs, *widths), widths, strict=False)
        )
        rising = widths[-2::-1]
        self.grow = nn.ModuleList(
            nn.ConvTranspose2d(a, b, 2, 2) for a, b in zip(widths[::-1], rising, strict=False)
        )
        self.up = nn.ModuleList(_block(2 * width, width, groups) for width in rising)
        self.gates = nn.ModuleList(_Gate(width) for width in rising if gates)
        self.head = nn.Conv2d(widths[0], outputs, 1)

    def forward(self, maps: Tensor) -> Tensor:
        rows, columns = maps.shape[-2:]
        multiple = 2 ** len(self.up)
        maps = functional.pad(maps, (0, -columns % multiple, 0, -rows % multiple), "replicate")
        maps, skips = self.down[0](maps.contiguous(memory_format=torch.channels_last)), []
        for block in list(self.down)[1:]:
            skips.append(maps)
            maps = block(functional.max_pool2d(maps, 2))
        for number, (grow, block) in enumerate(zip(self.grow, self.up, strict=True)):
            maps, skip = grow(maps), skips.pop()
            maps = block(torch.cat([self.gates[number](skip, maps) if self.gates else skip, maps], 1))
        with torch.autocast(maps.device.type, enabled=False):
            return self.head(maps.float())[..., :rows, :columns]
