"""Which windows sound alike. One person may be left with several groups, which are linked later."""

from collections.abc import Iterator

import numpy as np
import scipy  # Its parts load on first use, so that other commands do not wait for them.

from earmark.audio import Floats
from earmark.features.vectors import unit_rows
from earmark.timeline.channels import MIXED
from earmark.timeline.smoothing import forward_backward
from earmark.timeline.space import Space
from earmark.timeline.vbx import ACOUSTIC_SCALE, vbx

Groups = list[np.ndarray]
"""Each one's rows among the windows, in order."""

_BLOCK_WINDOWS, _MOST_FIRST_CLUSTERS, _WINDOWS_PER_FIRST_CLUSTER = 150, 24, 3
_SWITCH_IN_TALK, _SWITCH_IN_PAUSE, _PAUSE_S = 0.05, 0.4, 0.6
_SURELY_SAME_ABOVE = 0.8
_HALVED_ABOVE = 10
_OTHER_CHANNEL_SHARE = 1e-4


def first_groups(windows: np.ndarray, space: Space) -> Groups:
    """VBx within blocks, since over hours it would find every change of mood. Largest first."""
    found: Groups = []
    for rows in blocks_of(windows):
        block, labels = space.at(rows), np.zeros(1, int)
        if len(rows) > 1:
            count = min(_MOST_FIRST_CLUSTERS, 1 + len(rows) // _WINDOWS_PER_FIRST_CLUSTER)
            tree = scipy.cluster.hierarchy.linkage(
                block.points * np.sqrt(block.worth)[:, None], "ward"
            )
            labels = scipy.cluster.hierarchy.fcluster(tree, count, "maxclust")
            labels = vbx(block, labels, _switching(windows[rows]))
        found += [rows[labels == label] for label in np.unique(labels)]
    return _joined(largest_first(found, space), windows, space)


def reassigned(groups: Groups, windows: np.ndarray, space: Space) -> Groups:
    """Each window goes to the group that fits it and its neighbours. A group may be left empty."""
    centres = np.stack([space.centre(group) for group in groups])
    sizes = np.array([space.worth[group].sum() for group in groups])
    lengths = np.square(centres).sum(axis=1)
    labels = np.full(len(windows), -1)
    for rows in blocks_of(windows):
        fits = space.points[rows] @ centres.T - lengths / 2
        log_likelihoods = ACOUSTIC_SCALE * space.worth[rows, None] * fits
        if (channel := windows["channel"][rows[0]]) != MIXED:
            homes = [
                np.isin(windows["channel"][group], (channel, MIXED)).mean() for group in groups
            ]
            log_likelihoods += np.log(np.array(homes) + _OTHER_CHANNEL_SHARE)
        shares = forward_backward(log_likelihoods, _switching(windows[rows]), sizes / sizes.sum())
        labels[rows] = shares.argmax(axis=1)
    return [np.flatnonzero(labels == label) for label in range(len(groups))]


def within_counts(groups: Groups, space: Space, fewest: int, most: int) -> Groups:
    """Merge or split wherever that changes the scatter within groups least, or most."""
    groups = list(groups)
    while len(groups) > most:
        centres = np.stack([space.centre(group) for group in groups])
        inverse = np.array([1 / space.worth[group].sum() for group in groups])
        lengths = np.square(centres).sum(axis=1)
        costs = (lengths + lengths[:, None] - 2 * centres @ centres.T) / (
            inverse + inverse[:, None]
        )
        costs[np.tril_indices(len(groups))] = np.inf
        kept, absorbed = np.unravel_index(costs.argmin(), costs.shape)
        groups[kept] = np.union1d(groups[kept], groups.pop(absorbed))
    while len(groups) < fewest and (divisible := [n for n, g in enumerate(groups) if len(g) > 1]):
        splits = {number: _halves(groups[number], space) for number in divisible}
        number = max(splits, key=lambda number: splits[number][0])
        groups[number : number + 1] = splits[number][1]
    return groups


def halved(groups: Groups, space: Space) -> Groups:
    """Each one that is large enough to be two people, cut where it would be."""
    large = [space.worth[group].sum() > _HALVED_ABOVE for group in groups]
    parts = (_halves(g, space)[1] if cut else [g] for g, cut in zip(groups, large, strict=True))
    return [half for halves in parts for half in halves]


def largest_first(groups: Groups, space: Space) -> Groups:
    return sorted(filter(len, groups), key=lambda group: -space.worth[group].sum())


def blocks_of(windows: np.ndarray) -> Iterator[np.ndarray]:
    """The rows of a few minutes of one channel at a time."""
    for channel in np.unique(windows["channel"]):
        rows = np.flatnonzero(windows["channel"] == channel)
        yield from np.array_split(rows, -(-len(rows) // _BLOCK_WINDOWS))


def _switching(windows: np.ndarray) -> Floats:
    pauses_s = windows["start_s"] - np.append(-np.inf, windows["end_s"][:-1])
    return np.interp(pauses_s, [0, _PAUSE_S], [_SWITCH_IN_TALK, _SWITCH_IN_PAUSE])


def _joined(groups: Groups, windows: np.ndarray, space: Space) -> Groups:
    """Those that are too alike to need a closer look."""
    members: list[Groups] = []
    sums = np.zeros((len(groups), space.points.shape[1]), np.float32)
    sizes, channels = np.zeros(len(groups)), np.zeros(len(groups))
    for group in groups:
        centre, size, count = space.centre(group), space.worth[group].sum(), len(members)
        channel = windows["channel"][group[0]]
        # The fewer windows there are, the further their centre lies from the voice's.
        cosines = unit_rows(sums[:count]) @ unit_rows(centre) * (channels[:count] == channel)
        cosines *= np.sqrt((1 + 1 / sizes[:count]) * (1 + 1 / size))
        if count and cosines.max() > _SURELY_SAME_ABOVE:
            members[number := int(cosines.argmax())].append(group)
        else:
            members.append([group])
            channels[number := count] = channel
        sums[number] += size * centre
        sizes[number] += size
    return largest_first([np.sort(np.concatenate(each)) for each in members], space)


def _halves(group: np.ndarray, space: Space) -> tuple[float, Groups]:
    """The best cut across the group's main axis, and the scatter that it removes."""
    weighed = (space.points[group] - space.centre(group)) * space.worth[group, None]
    places = weighed @ np.linalg.eigh(weighed.T @ weighed).eigenvectors[:, -1]
    order = np.argsort(places / space.worth[group])
    sums, sizes = np.cumsum(places[order])[:-1], np.cumsum(space.worth[group][order], dtype=float)
    gains = sums * sums * (1 / sizes[:-1] + 1 / (sizes[-1] - sizes[:-1]))
    return float(gains.max()), [np.sort(h) for h in np.split(group[order], [gains.argmax() + 1])]
