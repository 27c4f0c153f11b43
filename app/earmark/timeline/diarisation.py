"""Who spoke when, whoever they are. Each voice has one number for the whole recording."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from earmark.audio import Floats
from earmark.speakers.model import SpeakerModel
from earmark.timeline.clustering import (
    Groups,
    first_groups,
    halved,
    largest_first,
    reassigned,
    within_counts,
)
from earmark.timeline.linking import Recogniser, linked, nobody_enrolled
from earmark.timeline.resegmentation import TIMBRE, resegmented
from earmark.timeline.space import space_of
from earmark.timeline.tape import Tape
from earmark.timeline.turns import Turn, turns_of
from earmark.timeline.windows import WINDOW, Heard, Overlap, faint

_LINKED_BY_S, _LEAST_FAINT_VOICE_S = 20, 6
_CLEAN_BELOW_OVERLAP = 0.25
_WINDOWS_IN_A_ROW = 4


class Diarisation:
    """`add` each part in order, then `find_voices`. It holds files until it is closed."""

    def __init__(self, model: SpeakerModel, scratch_folder: Path | None = None) -> None:
        self.model = model
        self._audio, self._timbres = Tape(scratch_folder), Tape(scratch_folder)
        self._windows = np.empty(0, WINDOW)
        self._embeddings: list[Floats] = []
        self._overlaps: list[Overlap] = []
        self._voices: Groups = []

    def add(self, heard: Heard) -> None:
        self._windows = np.concatenate([self._windows, heard.windows])
        self._embeddings += [np.array(heard.embeddings, np.float32)] if heard.embeddings else []
        self._overlaps += heard.overlaps
        for samples, timbre in zip(heard.audio, heard.timbres, strict=True):
            self._audio.append(samples)
            self._timbres.append(timbre)

    def find_voices(
        self,
        shortest_s: float = 1,
        fewest: int | None = None,
        most: int | None = None,
        checkpoint: Callable[[], None] = lambda: None,
        recognise: Recogniser = nobody_enrolled,
    ) -> list[Turn]:
        """Voices count from 0 as they are first heard. `checkpoint` may raise, to stop the work."""
        windows = self._windows
        if not len(windows):
            return []
        space = space_of(windows, np.concatenate(self._embeddings), self.model)
        is_voice = np.ones(len(windows), bool)

        def audio_of(group: np.ndarray) -> Floats:
            checkpoint()
            return self._sample(group, _LINKED_BY_S)

        def settled(groups: Groups) -> Groups:
            moved = reassigned(groups, windows, space) if groups else []
            return largest_first([group[is_voice[group]] for group in moved], space)

        def link(groups: Groups) -> Groups:
            voices, others = linked(groups, windows, space, self.model, audio_of, recognise)
            for group in others:
                is_voice[group] = False
            return settled(voices)

        groups = link(first_groups(windows, space))
        # Two people who were taken for one show best once all their speech is together.
        if len(halves := halved(groups, space)) > len(groups):
            n_before, groups = len(groups), link(settled(halves))
            groups = link(groups) if len(groups) > n_before else groups
        # Faint talk is from the background, unless a voice of its own has much of it.
        is_faint = faint(windows)
        for group in groups:
            speech_s = windows["speech_s"][group]
            if speech_s[is_faint[group]].sum() < max(_LEAST_FAINT_VOICE_S, speech_s.sum() / 4):
                is_voice[group] &= ~is_faint[group]
        groups = largest_first([group[is_voice[group]] for group in groups], space)
        if not groups:
            return []
        counted = within_counts(groups, space, fewest or 1, most or len(windows))
        if len(counted) != len(groups):
            groups = moved if len(moved := settled(counted)) == len(counted) else counted
        labels = np.full(len(windows), -1)
        for number, group in enumerate(groups):
            labels[group] = number
        turns = turns_of(*resegmented(windows, labels, self._timbre), self._overlaps, shortest_s)
        numbers = {old: new for new, old in enumerate(dict.fromkeys(t.voice for t in turns))}
        self._voices = [groups[old] for old in numbers]
        return [turn._replace(voice=numbers[turn.voice]) for turn in turns]

    def speech_of(self, voice: int, most_s: float) -> Floats:
        """Where nobody else talks, from all through the recording."""
        return self._sample(self._voices[voice], most_s)

    def close(self) -> None:
        self._audio.close()
        self._timbres.close()

    def _timbre(self, row: int) -> Floats:
        return self._timbres.read([row]).reshape(-1, TIMBRE.n_features)

    def _sample(self, rows: np.ndarray, most_s: float) -> Floats:
        overlap = self._windows["overlap"][rows]
        rows = rows[overlap <= max(_CLEAN_BELOW_OVERLAP, np.quantile(overlap, 0.3))]
        lengths_s = self._windows["end_s"][rows] - self._windows["start_s"][rows]
        # In runs, so that it can be listened to.
        runs = np.array_split(rows, -(-len(rows) // _WINDOWS_IN_A_ROW))
        count = min(len(runs), max(1, round(len(runs) * most_s / lengths_s.sum())))
        chosen = ((np.arange(count) + 0.5) * len(runs) / count).astype(int)
        return self._audio.read(np.concatenate([runs[index] for index in chosen]))
