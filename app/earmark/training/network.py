"""The speaker embedding network: a 2-D convolutional stem, a TDNN, and attentive pooling."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from earmark.features.filterbank import N_BANDS

EMBEDDING_SIZE = 192

Pair = tuple[int, int]


class _Convolution(nn.Conv2d):
    def forward(self, input: Tensor) -> Tensor:
        """Dilation has a slow backward pass. Frames laid side by side need none."""
        batch, _, n_frames, _ = input.shape
        step = self.dilation[0]
        if not self.training or step == 1 or n_frames % step:
            return super().forward(input)
        folded = input.permute(0, 2, 3, 1).reshape(batch, n_frames // step, step, -1)
        maps = functional.conv2d(folded.permute(0, 3, 1, 2), self.weight, padding="same")
        return maps.permute(0, 2, 3, 1).reshape(batch, n_frames, 1, -1).permute(0, 3, 1, 2)


def convolution(
    inputs: int, outputs: int, kernel: Pair, stride: Pair = (1, 1), dilation: int = 1
) -> nn.Sequential:
    """Over (time, frequency). The TDNN uses 2-D layers too: they are the fast ones on a CPU."""
    padding = (dilation * (kernel[0] // 2), kernel[1] // 2)
    return nn.Sequential(
        _Convolution(inputs, outputs, kernel, stride, padding, (dilation, 1), bias=False),
        nn.BatchNorm2d(outputs),
    )


class _Residual(nn.Module):
    def __init__(self, width: int, first: Pair, second: Pair, dilation: int = 1) -> None:
        super().__init__()
        self.body = nn.Sequential(
            convolution(width, width, first, dilation=dilation),
            nn.ReLU(inplace=True),
            convolution(width, width, second),
        )
        self.excite = nn.Sequential(
            nn.Conv2d(width, width // 4, 1), nn.ReLU(), nn.Conv2d(width // 4, width, 1)
        )

    def forward(self, maps: Tensor) -> Tensor:
        change = self.body(maps)
        gate = torch.sigmoid(self.excite(change.mean((2, 3), keepdim=True)))
        return torch.relu(maps + change * gate)


def _pooled(frames: Tensor, attention: Tensor) -> Tensor:
    """The weighted mean and deviation over time. ONNX Runtime sums fastest by a matrix product."""
    weights = attention.exp()  # A tanh bounds it.
    weighted, ones = weights * frames, torch.ones_like(frames[..., :1]).transpose(1, 2)
    with torch.autocast("cpu", enabled=False):
        total, first, second = (ones @ part for part in (weights, weighted, weighted * frames))
    mean = first / total
    return torch.cat([mean, (second / total - mean * mean).clamp(min=1e-4).sqrt()], 2).flatten(1)


class Network(nn.Module):
    """(batch, n_frames, 80) filter banks to (batch, 192) embeddings."""

    def __init__(self, width: int = 256, pooled: int = 512) -> None:
        super().__init__()
        self.stem = nn.Sequential(
            convolution(1, 32, (5, 5), (2, 2)),
            nn.ReLU(inplace=True),
            convolution(32, 32, (3, 3), (1, 2)),
            nn.ReLU(inplace=True),
            _Residual(32, (3, 3), (3, 3)),
            convolution(32, 64, (3, 3), (2, 2)),
            nn.ReLU(inplace=True),
            _Residual(64, (3, 3), (3, 3)),
        )
        self.project = nn.Sequential(convolution(64 * N_BANDS // 8, width, (1, 1)), nn.ReLU())
        self.blocks = nn.ModuleList(_Residual(width, (3, 1), (1, 1), d) for d in (1, 2))
        self.gather = nn.Sequential(convolution(3 * width, pooled, (1, 1)), nn.ReLU())
        self.attend = nn.Sequential(nn.Linear(pooled, 64), nn.Tanh(), nn.Linear(64, pooled))
        self.head = nn.Sequential(
            nn.BatchNorm1d(2 * pooled),
            nn.Linear(2 * pooled, EMBEDDING_SIZE, bias=False),
            nn.BatchNorm1d(EMBEDDING_SIZE, affine=False),
        )

    def freeze_first_layers(self) -> None:
        """They hold 1% of the weights, and their large maps take half of a backward pass."""
        self.stem[:5].requires_grad_(False).eval()

    def forward(self, feats: Tensor) -> Tensor:
        maps = self.stem(feats.unsqueeze(3).permute(0, 3, 1, 2))
        levels = [
            self.project(maps.permute(0, 2, 3, 1).flatten(2).unsqueeze(2).permute(0, 3, 1, 2))
        ]
        for block in self.blocks:
            levels.append(block(levels[-1]))
        frames = self.gather(torch.cat(levels, 1)).permute(0, 2, 3, 1).flatten(2)
        embeddings: Tensor = self.head(_pooled(frames.float(), self.attend(frames).float()))
        return embeddings
