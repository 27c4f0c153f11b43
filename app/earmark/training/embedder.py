"""Train the embedding network to tell speakers apart, within a budget of minutes."""

import copy
import math
import time
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from earmark.audio import Floats
from earmark.progress import Progress, no_progress
from earmark.training.augment import Augmenter, Rng
from earmark.training.batches import GROUP_SIZE, SPEEDS, Batches
from earmark.training.corpus import Corpus
from earmark.training.network import EMBEDDING_SIZE, Network
from earmark.training.optimiser import Optimiser, quick_precision
from earmark.training.warm_start import load_exported

_CHECKPOINT_EVERY_S = 120
_SHORT_FRAMES, _LONG_FRAMES = 160, 280
_CENTRE_LENGTH = 0.5
_RIVAL_CLASSES, _IN_COMMON_COST = 7000, 10
_TYPICAL_GROUPS = 43
_ROOMS_A_MINUTE, _MOST_ROOMS = 100, 1500
_WARM_RATE = 0.45  # At the full rate, a short run forgets more than it learns.


@dataclass(frozen=True)
class EmbedderConfig:
    minutes: float = 110
    groups_in_a_batch: int = 16
    margin: float = 0.2
    scale: float = 30
    learning_rate: float = 3e-3
    weight_decay: float = 0.1


class _MarginLoss(nn.Module):
    """Additive-margin softmax over cosines, with the other classes' centres as rivals.

    So are the others in an example's group. No centre holds the room that they share with it, so
    only they show that it must not draw two people together.
    """

    def __init__(self, n_classes: int, scale: float) -> None:
        super().__init__()
        self.centres = nn.Parameter(0.02 * torch.randn(n_classes, EMBEDDING_SIZE))
        self.scale = scale

    def forward(self, embeddings: Tensor, labels: Tensor, margin: float) -> Tensor:
        # A sample of the other classes teaches as much as all of them, for a fraction of the cost.
        rivals = torch.randint(len(self.centres), (_RIVAL_CLASSES,))
        classes, places = torch.cat([labels, rivals]).unique(return_inverse=True)
        centres, own = functional.normalize(self.centres[classes]), places[: len(labels)]
        points = functional.normalize(embeddings.float())
        cosines = points @ centres.T
        cosines[torch.arange(len(own)), own] -= margin
        groups, names = points.unflatten(0, (-1, GROUP_SIZE)), labels.view(-1, GROUP_SIZE, 1)
        likeness, same = groups @ groups.mT, names == names.mT
        cosines = torch.cat([cosines, likeness.masked_fill(same, -1).flatten(0, 1)], 1)
        # On average, this is the squared length of whatever a group has in common.
        in_common = likeness.masked_fill(same, 0).mean()
        return functional.cross_entropy(self.scale * cosines, own) + _IN_COMMON_COST * in_common


def _start_from(
    content: bytes, network: Network, loss_of: _MarginLoss, batches: Batches, typical: Tensor
) -> None:
    """Random centres would undo what the network knows, so each starts at its own speaker."""
    load_exported(network, content, typical)
    network.eval()
    with torch.no_grad(), quick_precision():
        for speaker, centres in enumerate(loss_of.centres[:-1].split(len(SPEEDS))):
            found = network(torch.from_numpy(batches.plain(speaker, _SHORT_FRAMES))).float()
            centres.copy_(_CENTRE_LENGTH * functional.normalize(found))
    network.train()


def _move_halfway(network: Network, earlier: Mapping[str, Tensor]) -> None:
    """A short run forgets as well as learns, and the mean of its two ends keeps some of both."""
    for name, values in network.state_dict().items():
        if values.is_floating_point():
            values.lerp_(earlier[name], 0.5)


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
    batches = Batches(corpus, Augmenter.simulate(noises, rng, size=n_rooms), rng)
    network = Network().to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    loss_of = _MarginLoss(batches.n_classes, config.scale)

    def draw(n_groups: int, n_frames: int) -> tuple[Tensor, Tensor]:
        features, labels = batches.draw(n_groups, n_frames, loss_of.centres.detach().numpy())
        return torch.from_numpy(features), torch.from_numpy(labels)

    n_typical = min(_TYPICAL_GROUPS, math.ceil(len(corpus) / 3))
    if start:
        if not checkpoint.exists():
            _start_from(start, network, loss_of, batches, draw(n_typical, _SHORT_FRAMES)[0])
        network.freeze_first_layers()
    learning = [p for p in network.parameters() if p.requires_grad]
    average = torch.optim.swa_utils.AveragedModel(
        network,
        multi_avg_fn=torch.optim.swa_utils.get_ema_multi_avg_fn(0.99),
        use_buffers=True,
    )
    optimiser = Optimiser([*learning, loss_of.centres], config.weight_decay)
    parts = {"network": network, "average": average, "loss": loss_of, "adam": optimiser.adam}
    if start:
        parts["start"] = copy.deepcopy(network)
    spent_s = 0.0
    if checkpoint.exists():
        state = torch.load(checkpoint)
        for name, part in parts.items():
            part.load_state_dict(state[name])
        spent_s = state["spent_s"]
        batches.rng = np.random.default_rng([int(rng.integers(2**31)), int(spent_s)])

    started, saved_s = time.monotonic() - spent_s, spent_s
    with ThreadPoolExecutor(1) as mixer:  # Mixing a batch is a third of the work.
        coming = mixer.submit(draw, config.groups_in_a_batch, _SHORT_FRAMES)
        while (share := spent_s / (60 * config.minutes)) < 1:
            features, labels = coming.result()
            # Short crops teach more for their cost; the end adapts to longer ones.
            n_frames = _SHORT_FRAMES if share < 0.85 else _LONG_FRAMES
            coming = mixer.submit(draw, config.groups_in_a_batch, n_frames)
            with quick_precision():
                embeddings = network(features)
            margin = config.margin * min(1, share / (0.1 if start else 0.25))
            loss = loss_of(embeddings, labels, margin)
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
    if start:
        _move_halfway(average.module, parts["start"].state_dict())
    return average.module.eval(), draw(n_typical, 300)[0]
