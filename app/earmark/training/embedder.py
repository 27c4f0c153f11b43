"""Train the embedding network to tell speakers apart, within a budget of minutes."""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import soxr
import torch
from torch import Tensor, nn
from torch.nn import functional

from earmark.audio import SAMPLE_RATE_HZ, Floats
from earmark.features.band import in_band
from earmark.features.filterbank import N_BANDS, filterbank_features
from earmark.features.spectrum import (
    BIN_FREQUENCIES_HZ,
    FRAME_SAMPLES,
    HOP_SAMPLES,
    power_spectrogram,
)
from earmark.progress import Progress, no_progress
from earmark.training.augment import Rng, Scenery, crop, mix, pick, recolour, telephone
from earmark.training.corpus import Corpus
from earmark.training.network import EMBEDDING_SIZE, Network

# A voice played at another speed is another voice, which multiplies the speakers.
_SPEEDS = np.array([0.84, 0.92, 1.0, 1.08, 1.17])
_SPEED_SHARES = np.array([0.15, 0.2, 0.3, 0.2, 0.15])
_NOT_SPEECH_SHARE = 0.025
_CHECKPOINT_EVERY_S = 120


@dataclass(frozen=True)
class EmbedderConfig:
    minutes: float = 110
    batch_size: int = 96
    margin: float = 0.2
    scale: float = 30
    learning_rate: float = 3e-3
    weight_decay: float = 0.1


class _Examples:
    """Endless disturbed crops. The last class is whatever is not speech."""

    def __init__(self, corpus: Corpus, scenery: Scenery, rng: Rng) -> None:
        self.speakers, self.scenery, self.rng = list(corpus.values()), scenery, rng
        weights = np.array([sum(map(len, sessions)) for sessions in self.speakers]) ** 0.7
        self.shares = weights / weights.sum()
        self.n_classes = len(self.speakers) * len(_SPEEDS) + 1

    def batch(self, size: int, n_frames: int) -> tuple[Tensor, Tensor]:
        rng, length = self.rng, FRAME_SAMPLES + (n_frames - 1) * HOP_SAMPLES
        speakers = rng.choice(len(self.speakers), size, p=self.shares)
        speeds = rng.choice(len(_SPEEDS), size, p=_SPEED_SHARES)
        labels = speakers * len(_SPEEDS) + speeds
        labels[rng.random(size) < _NOT_SPEECH_SHARE] = self.n_classes - 1
        features = [
            self._features(
                self.scenery.noise(length, rng)
                if label == self.n_classes - 1
                else self._speech(speaker, _SPEEDS[speed], length)
            )
            for speaker, speed, label in zip(speakers, speeds, labels, strict=True)
        ]
        return torch.from_numpy(np.stack(features)), torch.from_numpy(labels)

    def _speech(self, speaker: int, speed: float, length: int) -> Floats:
        sessions = self.speakers[speaker]
        session = pick(sessions, self.rng)
        # Two stretches joined give more different examples than a short recording has crops.
        needed = math.ceil(length * speed) + 2
        cut = int(self.rng.integers(needed)) if self.rng.random() < 0.5 else 0
        samples = np.concatenate([crop(session, n, self.rng) for n in (cut, needed - cut)])
        if speed != 1:
            samples = soxr.resample(samples, SAMPLE_RATE_HZ * speed, SAMPLE_RATE_HZ)
        return samples[:length]

    def _features(self, samples: Floats) -> Floats:
        rng = self.rng
        if rng.random() < 0.05:
            other = pick(self.speakers, rng)[0]
            samples = mix(samples, crop(other, len(samples), rng), rng.uniform(13, 25))
        samples = self.scenery.disturb(samples, rng, room=0.45, noise=0.55)
        channel = rng.random()
        if channel < 0.08:
            samples = telephone(samples, rng)
        power = recolour(power_spectrogram(samples), BIN_FREQUENCIES_HZ, rng)
        features = filterbank_features(in_band(power, "narrow" if channel < 0.2 else "wide"))
        if rng.random() < 0.4:
            band = rng.integers(N_BANDS)
            features[:, band : band + rng.integers(1, 9)] = 0
        return features


class _MarginLoss(nn.Module):
    """Additive-margin softmax over cosines."""

    def __init__(self, n_classes: int, scale: float) -> None:
        super().__init__()
        self.centres = nn.Parameter(0.02 * torch.randn(n_classes, EMBEDDING_SIZE))
        self.scale = scale

    def forward(self, embeddings: Tensor, labels: Tensor, margin: float) -> Tensor:
        cosines = functional.normalize(embeddings.float()) @ functional.normalize(self.centres).T
        cosines[torch.arange(len(labels)), labels] -= margin
        return functional.cross_entropy(self.scale * cosines, labels)


def _as_matrix(kernel: Tensor) -> Tensor:
    """A view of a channels-last kernel, since Muon takes matrices only."""
    return kernel.permute(0, 2, 3, 1).view(len(kernel), -1)


def train_embedder(
    corpus: Corpus,
    noises: Sequence[Sequence[Floats]],
    checkpoint: Path,
    config: EmbedderConfig,
    rng: Rng,
    progress: Progress = no_progress,
) -> tuple[Network, Tensor]:
    """Continues from `checkpoint` if it exists.

    Returns a running average of the weights, and a batch of typical input.
    """
    torch.manual_seed(int(rng.integers(2**31)))
    examples = _Examples(corpus, Scenery.simulate(noises, rng, size=1500), rng)
    network = Network().to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    average = torch.optim.swa_utils.AveragedModel(
        network,
        multi_avg_fn=torch.optim.swa_utils.get_ema_multi_avg_fn(0.99),
        use_buffers=True,
    )
    loss_of = _MarginLoss(examples.n_classes, config.scale)
    kernels = {
        p: _as_matrix(p.data) for p in network.parameters() if p.ndim == 4 and p.numel() > 5000
    }
    others = [p for p in (*network.parameters(), loss_of.centres) if p not in kernels]
    # Muon gets much further than Adam in the few thousand steps that a CPU allows.
    muon = torch.optim.Muon(
        list(kernels.values()), weight_decay=config.weight_decay, adjust_lr_fn="match_rms_adamw"
    )
    adam = torch.optim.AdamW(others, weight_decay=config.weight_decay / 2, fused=True)
    parts = {"network": network, "average": average, "loss": loss_of, "muon": muon, "adam": adam}
    spent_s = 0.0
    if checkpoint.exists():
        state = torch.load(checkpoint)
        for name, part in parts.items():
            part.load_state_dict(state[name])
        spent_s = state["spent_s"]
        examples.rng = np.random.default_rng([int(rng.integers(2**31)), int(spent_s)])

    started, saved_s = time.monotonic() - spent_s, spent_s
    while (share := spent_s / (60 * config.minutes)) < 1:
        for group in (*muon.param_groups, *adam.param_groups):
            group["lr"] = config.learning_rate * min(0.01 + share / 0.01, 1, (1 - share) / 0.7)
        # Short crops teach more for their cost; the end adapts to longer ones.
        features, labels = examples.batch(config.batch_size, 160 if share < 0.85 else 280)
        with torch.autocast("cpu", torch.bfloat16):
            embeddings = network(features)
        loss = loss_of(embeddings, labels, config.margin * min(1, share / 0.25))
        network.zero_grad()
        loss_of.zero_grad()
        loss.backward()
        for kernel, matrix in kernels.items():
            assert kernel.grad is not None
            matrix.grad = _as_matrix(kernel.grad)
        muon.step()
        adam.step()
        average.update_parameters(network)
        spent_s = time.monotonic() - started
        progress("Training the embedder", min(1, spent_s / (60 * config.minutes)))
        if spent_s > min(saved_s + _CHECKPOINT_EVERY_S, 60 * config.minutes):
            state = {name: part.state_dict() for name, part in parts.items()}
            partial = checkpoint.with_suffix(".partial")
            torch.save({**state, "spent_s": spent_s, "last_loss": loss.item()}, partial)
            partial.replace(checkpoint)
            saved_s = spent_s
    assert isinstance(average.module, Network)
    return average.module.eval(), examples.batch(256, 300)[0]
