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
from earmark.features.band import band_of, in_band
from earmark.features.filterbank import N_BANDS, filterbank_features
from earmark.features.spectrum import (
    BIN_FREQUENCIES_HZ,
    FRAME_SAMPLES,
    HOP_SAMPLES,
    power_spectrogram,
)
from earmark.progress import Progress, no_progress
from earmark.training.augment import (
    Augmenter,
    Rng,
    crop,
    dictated,
    lossy,
    mix,
    pick,
    recolour,
    telephone,
)
from earmark.training.corpus import Corpus, without_long_pauses
from earmark.training.network import EMBEDDING_SIZE, Network
from earmark.training.optimiser import Optimiser, quick_precision
from earmark.training.voices import shift_pitch, whisper
from earmark.training.warm_start import load_exported

# A voice played at another speed is another voice, which multiplies the speakers.
_SPEEDS = np.array([0.84, 0.92, 1.0, 1.08, 1.17])
_SPEED_SHARES = np.array([0.15, 0.2, 0.3, 0.2, 0.15])
_NOT_SPEECH_SHARE, _WHISPER_SHARE, _OTHER_PITCH_SHARE, _NARROWED_SHARE = 0.01, 0.04, 0.1, 0.13
_CHANNELS, _CHANNEL_SHARES = (None, telephone, lossy, dictated), (0.78, 0.09, 0.06, 0.07)
_PITCH_RATIOS = 0.82, 1.6
_CHECKPOINT_EVERY_S = 120
_SHORT_FRAMES, _LONG_FRAMES = 160, 280
_CENTRE_LENGTH = 0.5
_RIVAL_CLASSES = 7000
_ROOMS_A_MINUTE, _MOST_ROOMS = 100, 1500
_WARM_RATE = 0.45  # At the full rate, a short run forgets more than it learns.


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

    def __init__(self, corpus: Corpus, augmenter: Augmenter, rng: Rng) -> None:
        self.speakers, self.augmenter, self.rng = list(corpus.values()), augmenter, rng
        for sessions in self.speakers:
            sessions[:] = map(without_long_pauses, sessions)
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
                self.augmenter.noise(length, rng)
                if label == self.n_classes - 1
                else self._speech(speaker, _SPEEDS[speed], length)
            )
            for speaker, speed, label in zip(speakers, speeds, labels, strict=True)
        ]
        return torch.from_numpy(np.stack(features)), torch.from_numpy(labels)

    def plain(self, speaker: int, n_frames: int) -> Tensor:
        """An undisturbed crop of each of that speaker's classes."""
        length = FRAME_SAMPLES + (n_frames - 1) * HOP_SAMPLES
        crops = (self._stretch(speaker, speed, length) for speed in _SPEEDS)
        return torch.from_numpy(
            np.stack([filterbank_features(power_spectrogram(c)) for c in crops])
        )

    def _speech(self, speaker: int, speed: float, length: int) -> Floats:
        rng, manner = self.rng, self.rng.random()
        if manner < _WHISPER_SHARE:
            return whisper(self._stretch(speaker, speed, length), rng)
        if manner < _WHISPER_SHARE + _OTHER_PITCH_SHARE:
            ratio = np.exp(rng.uniform(*np.log(_PITCH_RATIOS)))
            longer = self._stretch(speaker, speed, math.ceil(length * ratio) + 2)
            return shift_pitch(longer, ratio)[:length]
        return self._stretch(speaker, speed, length)

    def _stretch(self, speaker: int, speed: float, length: int) -> Floats:
        session = pick(self.speakers[speaker], self.rng)
        # Two stretches joined give more different examples than a short recording has crops.
        needed = math.ceil(length * speed) + 2
        cut = int(self.rng.integers(needed)) if self.rng.random() < 0.5 else 0
        samples = np.concatenate([crop(session, n, self.rng) for n in (cut, needed - cut)])
        if speed != 1:
            samples = soxr.resample(samples, SAMPLE_RATE_HZ * speed, SAMPLE_RATE_HZ, "MQ")
        return samples[:length]

    def _features(self, samples: Floats) -> Floats:
        rng = self.rng
        if rng.random() < 0.05:
            other = pick(self.speakers, rng)[0]
            samples = mix(samples, crop(other, len(samples), rng), rng.uniform(13, 25))
        samples = self.augmenter.disturb(samples, rng, room=0.45, noise=0.55)
        if channel := _CHANNELS[rng.choice(len(_CHANNELS), p=_CHANNEL_SHARES)]:
            samples = channel(samples, rng)
        power = power_spectrogram(samples)
        band = "narrow" if rng.random() < _NARROWED_SHARE else band_of(power)
        features = filterbank_features(in_band(recolour(power, BIN_FREQUENCIES_HZ, rng), band))
        if rng.random() < 0.4:
            first = rng.integers(N_BANDS)
            features[:, first : first + rng.integers(1, 9)] = 0
        return features


class _MarginLoss(nn.Module):
    """Additive-margin softmax over cosines."""

    def __init__(self, n_classes: int, scale: float) -> None:
        super().__init__()
        self.centres = nn.Parameter(0.02 * torch.randn(n_classes, EMBEDDING_SIZE))
        self.scale = scale

    def forward(self, embeddings: Tensor, labels: Tensor, margin: float) -> Tensor:
        # A sample of the other classes teaches as much as all of them, for a fraction of the cost.
        rivals = torch.randint(len(self.centres), (_RIVAL_CLASSES,))
        classes, places = torch.cat([labels, rivals]).unique(return_inverse=True)
        centres, own = functional.normalize(self.centres[classes]), places[: len(labels)]
        cosines = functional.normalize(embeddings.float()) @ centres.T
        cosines[torch.arange(len(own)), own] -= margin
        return functional.cross_entropy(self.scale * cosines, own)


def _start_from(
    content: bytes, network: Network, loss_of: _MarginLoss, examples: _Examples
) -> None:
    """Random centres would undo what the network knows, so each starts at its own speaker."""
    load_exported(network, content, examples.batch(256, _SHORT_FRAMES)[0])
    network.eval()
    with torch.no_grad(), quick_precision():
        for speaker, centres in enumerate(loss_of.centres[:-1].split(len(_SPEEDS))):
            found = network(examples.plain(speaker, _SHORT_FRAMES)).float()
            centres.copy_(_CENTRE_LENGTH * functional.normalize(found))
    network.train()


def train_embedder(
    corpus: Corpus,
    noises: Sequence[Sequence[Floats]],
    checkpoint: Path,
    config: EmbedderConfig,
    rng: Rng,
    progress: Progress = no_progress,
    start: bytes | None = None,
) -> tuple[Network, Tensor]:
    """Continues from `checkpoint` if it exists. `start` is an exported network to improve on.

    Returns a running average of the weights, and a batch of typical input.
    """
    torch.manual_seed(int(rng.integers(2**31)))
    n_rooms = min(_MOST_ROOMS, math.ceil(_ROOMS_A_MINUTE * config.minutes) + 2)
    examples = _Examples(corpus, Augmenter.simulate(noises, rng, size=n_rooms), rng)
    network = Network().to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    loss_of = _MarginLoss(examples.n_classes, config.scale)
    if start:
        if not checkpoint.exists():
            _start_from(start, network, loss_of, examples)
        network.freeze_first_layers()
    learning = [p for p in network.parameters() if p.requires_grad]
    average = torch.optim.swa_utils.AveragedModel(
        network,
        multi_avg_fn=torch.optim.swa_utils.get_ema_multi_avg_fn(0.99),
        use_buffers=True,
    )
    optimiser = Optimiser([*learning, loss_of.centres], config.weight_decay)
    parts = {"network": network, "average": average, "loss": loss_of, "adam": optimiser.adam}
    spent_s = 0.0
    if checkpoint.exists():
        state = torch.load(checkpoint)
        for name, part in parts.items():
            part.load_state_dict(state[name])
        spent_s = state["spent_s"]
        examples.rng = np.random.default_rng([int(rng.integers(2**31)), int(spent_s)])

    started, saved_s = time.monotonic() - spent_s, spent_s
    while (share := spent_s / (60 * config.minutes)) < 1:
        # Short crops teach more for their cost; the end adapts to longer ones.
        features, labels = examples.batch(
            config.batch_size, _SHORT_FRAMES if share < 0.85 else _LONG_FRAMES
        )
        with quick_precision():
            embeddings = network(features)
        loss = loss_of(embeddings, labels, config.margin * min(1, share / (0.1 if start else 0.25)))
        schedule = min(0.01 + share / 0.01, 1, (1 - share) / 0.7)
        optimiser.step(loss, config.learning_rate * schedule * (_WARM_RATE if start else 1))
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
    return average.module.eval(), examples.batch(min(256, 2 * len(corpus)), 300)[0]
