"""A gallery in memory, as of one revision. It is never changed, so threads can share it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from earmark.audio import Floats


class Member(NamedTuple):
    speaker_id: int
    revision: int
    name: str


@dataclass(frozen=True)
class Roster:
    revision: int = 0
    members: list[Member] = field(default_factory=list)
    summaries: Floats = field(default_factory=lambda: np.empty(0))
    """(n_bands, n_speakers, n_values)"""

    @cached_property
    def rows_by_name(self) -> dict[str, int]:
        return {member.name: row for row, member in enumerate(self.members)}

    def updated(
        self, revision: int, changed_ids: set[int], present: Sequence[tuple[Member, Floats]]
    ) -> "Roster":
        """Drop every changed speaker, and add those that still exist."""
        kept = [row for row, m in enumerate(self.members) if m.speaker_id not in changed_ids]
        parts = [summary[:, None] for _, summary in present]
        if kept:
            parts.insert(
                0, self.summaries if len(kept) == len(self.members) else self.summaries[:, kept]
            )
        members = [self.members[row] for row in kept] + [member for member, _ in present]
        return (
            Roster(revision, members, np.concatenate(parts, axis=1)) if parts else Roster(revision)
        )
