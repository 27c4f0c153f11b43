"""A small convolutional network that hears whether one person talks, or several, or none."""

import io
import time
import warnings

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from earmark.extractors.speech_network import N_BANDS, STEP_FRAMES
from earmark.progress import Progress, no_progress
from earmark.training.detector.scenes import Scenes
from earmark.training.network import convolution
from earmark.training.optimiser import Optimiser, quick_precision

_WIDTH = 64
_DILATIONS = 1, 2, 4, 8, 16
_BATCH_SIZE = 24
_LENGTHS_IN_FRAMES = 64, 128, 256, 384, 384, 512  # Multiples of the widest dilation, for speed.
_OVERLAP_WEIGHT = 1.5  # It is by far the harder of the two.
# Mixing takes longer than learning, so each batch is seen again, later and with other bands hidden.
_REPEATS, _BATCHES_KEPT = 3, 300


class _Detector(nn.Module):
    """(batch, n_frames, n_bands) to the logits of speech and overlap, (batch, 2, n_steps)."""

    def __init__(self) -> None:
        super().__init__()
        self.stem = nn.Sequential(
            convolution(1, 16, (3, 5), (2, 2)),
            nn.ReLU(inplace=True),
            convolution(16, 16, (3, 3), (2, 2)),
            nn.ReLU(inplace=True),
            convolution(16, 32, (3, 3), (1, 2)),
            nn.ReLU(inplace=True),
        )
        self.project = convolution(32 * N_BANDS // 8, _WIDTH, (1, 1))
        self.blocks = nn.ModuleList(
            convolution(_WIDTH, _WIDTH, (3, 1), dilation=dilation) for dilation in _DILATIONS
        )
        self.head = nn.Conv2d(_WIDTH, 2, 1)

    def forward(self, bands: Tensor) -> Tensor:
        maps = self.stem((bands / 3 + 1).unsqueeze(3).permute(0, 3, 1, 2))
        maps = maps.permute(0, 2, 3, 1).flatten(2).unsqueeze(2).permute(0, 3, 1, 2)
        maps = torch.relu(self.project(maps))
        for block in self.blocks:
            maps = torch.relu(maps + block(maps))
        logits: Tensor = self.head(maps).squeeze(3)
        return logits


def train_detector(scenes: Scenes, minutes: float, progress: Progress = no_progress) -> bytes:
    """The network as ONNX, for `NeuralDetector`."""
    rng = scenes.rng
    torch.manual_seed(int(rng.integers(2**31)))
    network = _Detector().to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    optimiser = Optimiser(list(network.parameters()), weight_decay=0.05, least_for_muon=2000)
    weights, started = torch.tensor([[1], [_OVERLAP_WEIGHT]]), time.monotonic()
    batches: list[tuple[Tensor, Tensor]] = []
    while (share := (time.monotonic() - started) / (60 * minutes)) < 1:
        batches = [*batches[-_BATCHES_KEPT:], _batch(scenes, int(rng.choice(_LENGTHS_IN_FRAMES)))]
        for index in (-1, *rng.integers(len(batches), size=_REPEATS - 1)):
            bands, targets = batches[index]
            if index >= 0:
                hidden, bands = rng.integers(N_BANDS), bands.clone()
                bands[..., hidden : hidden + rng.integers(8)] -= rng.uniform(-1, 3)
            with quick_precision():
                logits = network(bands)
            loss = functional.binary_cross_entropy_with_logits(logits.float(), targets, weights)
            optimiser.step(loss, 6e-3 * min(0.02 + share / 0.03, 1, (1 - share) / 0.7))
        progress("Training the detector", share)
    return _exported(network, batches[-1][0][:1])


def _batch(scenes: Scenes, n_frames: int) -> tuple[Tensor, Tensor]:
    size = _BATCH_SIZE * max(_LENGTHS_IN_FRAMES) // (n_frames + 128)
    bands, talkers = map(
        np.stack, zip(*(scenes.example(n_frames) for _ in range(size)), strict=True)
    )
    flags = np.stack([talkers > 0, talkers > 1], axis=1).reshape(size, 2, -1, STEP_FRAMES)
    return torch.from_numpy(bands), torch.from_numpy(flags.mean(axis=3, dtype=np.float32))


def _exported(network: nn.Module, bands: Tensor) -> bytes:
    buffer = io.BytesIO()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)
        torch.onnx.export(
            nn.Sequential(network, nn.Sigmoid()).eval(),
            (bands,),
            buffer,  # type: ignore[arg-type]
            input_names=["bands"],
            output_names=["chances"],
            dynamic_axes={"bands": {1: "frames"}, "chances": {2: "steps"}},
            dynamo=False,
        )
    return buffer.getvalue()
