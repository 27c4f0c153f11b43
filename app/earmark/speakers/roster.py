"""A gallery in memory, as of one revision. What it shows never changes, so threads share it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import compress
from typing import NamedTuple

import numpy as np

from earmark.audio import Floats

_SPARE_SHARE = 0.2
_WRITTEN_AT_ONCE = 64


class Member(NamedTuple):
    speaker_id: int
    revision: int
    name: str
    display_name: str | None = None


@dataclass(frozen=True)
class Roster:
    revision: int = 0
    members: list[Member] = field(default_factory=list)
    slots: np.ndarray = field(default_factory=lambda: np.empty(0, np.intp))
    """Where each member's summary is in `table`."""
    _room: Floats = field(default_factory=lambda: np.empty((0, 0, 0), np.float32))
    _n_used: int = 0

    @property
    def table(self) -> Floats:
        """(n_bands, n_slots, n_values). Some slots are of speakers who have since changed.

        The slots lie next to each other in memory, since screening takes one value of everyone.
        """
        return self._room[:, : self._n_used]

    @cached_property
    def rows_by_name(self) -> dict[str, int]:
        return {member.name: row for row, member in enumerate(self.members)}

    def updated(
        self, revision: int, changed_ids: set[int], present: Sequence[tuple[Member, Floats]]
    ) -> "Roster":
        """Drop every changed speaker, and add those that still exist, without copying the rest.

        The result writes into this one's spare slots, so update each roster just once.
        """
        kept = [member.speaker_id not in changed_ids for member in self.members]
        members = [*compress(self.members, kept), *(member for member, _ in present)]
        if not members:
            return Roster(revision)
        room, slots, start = self._room, self.slots[np.array(kept, bool)], self._n_used
        n_slots = int((1 + _SPARE_SHARE) * len(members))
        if start + len(present) > min(room.shape[1], n_slots):
            n_bands, n_values = present[0][1].shape if present else room.shape[::2]
            room, start = np.empty((n_bands, n_values, n_slots), np.float32).mT, len(slots)
            if start:
                room.mT[..., :start] = self._room.mT.take(slots, axis=2)
            slots = np.arange(start)
        for first in range(0, len(present), _WRITTEN_AT_ONCE):
            summaries = [summary for _, summary in present[first : first + _WRITTEN_AT_ONCE]]
            room[:, start + first :][:, : len(summaries)] = np.stack(summaries, axis=1)
        end = start + len(present)
        return Roster(revision, members, np.append(slots, np.arange(start, end)), room, end)
