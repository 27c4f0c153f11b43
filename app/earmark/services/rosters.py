"""Galleries in memory, kept current from the change log, and the scoring of a voice against one."""

import threading
from collections import OrderedDict
from collections.abc import Container, Sequence
from dataclasses import dataclass, replace

import numpy as np
from sqlalchemy import Connection

from earmark.audio import Floats
from earmark.bundles.blobs import from_blob
from earmark.calibration import gaussian_threshold
from earmark.services.galleries import require_gallery
from earmark.services.registry import Registry
from earmark.services.speakers import unknown_speaker
from earmark.services.store import Store
from earmark.speakers.model import N_REFERENCES, SpeakerModel, Utterance, stack_mixtures
from earmark.speakers.roster import Member, Roster
from earmark.storage import galleries
from earmark.storage.database import Record

SHORTLIST = 32
_MOST_ROSTERS = 256
_MOST_MIXTURES = 600
_IDS_AT_ONCE = 500


class ModelChangedError(Exception):
    """The store switched models after the audio was analysed. Analyse it again."""


@dataclass(frozen=True)
class Comparison:
    members: Sequence[Member]
    llrs: Floats
    ranking: list[int]
    """The rows that were scored in full, best first."""
    margin: float
    lift: float
    """See `Scorer.shared_lift`. A gallery's own calibration has already allowed for it."""
    gallery_rate: float | None

    def without(self, speaker_ids: Container[int | None]) -> "Comparison":
        kept = [row for row, m in enumerate(self.members) if m.speaker_id not in speaker_ids]
        moved = {row: new for new, row in enumerate(kept)}
        ranking = [moved[row] for row in self.ranking if row in moved]
        members = [self.members[row] for row in kept]
        return replace(self, members=members, llrs=self.llrs[kept], ranking=ranking)

    def threshold(self, rate: float | None, default: float) -> float:
        chosen = rate or self.gallery_rate or default
        return gaussian_threshold(chosen, len(self.members)) + self.margin + self.lift


class Rosters:
    def __init__(self, store: Store, registry: Registry) -> None:
        self._database, self.registry = store.database, registry
        self._rosters: OrderedDict[tuple[str, str, int], Roster] = OrderedDict()
        self._mixtures: OrderedDict[tuple[str, str, Member], Floats] = OrderedDict()
        self._last_stack: tuple[object, Floats] = (None, np.empty(0))
        self._lock = threading.Lock()
        self._model_id: str | None = None

    def model(self) -> tuple[str, SpeakerModel]:
        """The one last seen in use. `require_model` finds out if it no longer is."""
        model_id = self._model_id = self._model_id or self.registry.active_id("speakers")
        return model_id, self.registry.load(model_id, SpeakerModel)

    def members(self, gallery: str, names: Sequence[str]) -> list[Member]:
        """Raises if the gallery, or any of the speakers, is unknown."""
        with self._database.read() as connection:
            roster = self._follow(connection, require_gallery(connection, gallery))
        return _select(roster, names)[0] if names else []

    def require_model(self, gallery: Record, model_id: str) -> None:
        if gallery.model_id != model_id:
            self._model_id = gallery.model_id
            raise ModelChangedError

    def compare(
        self,
        utterance: Utterance,
        model_id: str,
        gallery: str,
        *,
        among: Sequence[str] = (),
        n_best: int = 1,
        calibrated: bool = True,
    ) -> Comparison:
        """Everyone is scored by embedding, and the best are scored again in full."""
        model = utterance.model
        with self._database.read() as connection:
            home = require_gallery(connection, gallery)
            self.require_model(home, model_id)
            members, summaries = _select(self._follow(connection, home), among)
            llrs: Floats = np.zeros(len(members))
            rows = np.arange(len(members))
            size = SHORTLIST + 2 * (n_best - 1)
            if model.embedder and len(members) > size:
                llrs = model.score(summaries, None, utterance)[0]
                rows = np.union1d(rows[:N_REFERENCES], np.argpartition(llrs, -size)[-size:])
            mixtures = self._load_mixtures(connection, home, [members[row] for row in rows])
        lift = 0.0
        if members:
            llrs[rows], lift = model.score(summaries[:, rows], mixtures, utterance)
        fit = home.calibrations.get(model_id) if calibrated else None
        return Comparison(
            members,
            llrs * fit["scale"] + fit["shift"] if fit else llrs,
            rows[np.argsort(-llrs[rows])].tolist(),
            fit["margin"] if fit else model.margin,
            0 if fit else lift,
            home.false_accept_rate,
        )

    def _follow(self, connection: Connection, gallery: Record) -> Roster:
        key = (gallery.history, gallery.model_id, gallery.id)
        with self._lock:
            newest = self._rosters.pop(key, Roster())
            # With PostgreSQL, another thread may have seen a later moment than this one does.
            roster = newest if newest.revision <= gallery.revision else Roster()
            if roster.revision < gallery.revision:
                rows = galleries.changes_since(
                    connection, gallery.id, gallery.model_id, roster.revision
                )
                present = [
                    (Member(row.speaker_id, row.revision, row.name), from_blob(row.summary))
                    for row in rows
                    if row.summary
                ]
                roster = roster.updated(gallery.revision, {row.speaker_id for row in rows}, present)
            self._rosters[key] = max(roster, newest, key=lambda r: r.revision)
            if len(self._rosters) > _MOST_ROSTERS:
                self._rosters.popitem(last=False)
        return roster

    def _load_mixtures(
        self, connection: Connection, gallery: Record, members: Sequence[Member]
    ) -> Floats:
        """A small gallery asks for the same speakers every time, so the last stack is kept."""
        wanted = (gallery.history, gallery.model_id, members)
        last_wanted, stack = self._last_stack
        if wanted == last_wanted or not members:
            return stack
        keys = {m.speaker_id: (gallery.history, gallery.model_id, m) for m in members}
        with self._lock:
            missing = [speaker_id for speaker_id, key in keys.items() if key not in self._mixtures]
            for start in range(0, len(missing), _IDS_AT_ONCE):
                for row in galleries.mixtures(
                    connection, gallery.model_id, missing[start : start + _IDS_AT_ONCE]
                ):
                    self._mixtures[keys[row.speaker_id]] = from_blob(row.mixtures)
            for key in keys.values():
                self._mixtures.move_to_end(key)
            while len(self._mixtures) > max(_MOST_MIXTURES, len(keys)):
                self._mixtures.popitem(last=False)
            loaded = [self._mixtures[key] for key in keys.values()]
        self._last_stack = wanted, (stack := stack_mixtures(loaded))
        return stack


def _select(roster: Roster, among: Sequence[str]) -> tuple[list[Member], Floats]:
    if not among:
        return roster.members, roster.summaries
    if unknown := [name for name in among if name not in roster.rows_by_name]:
        raise unknown_speaker(unknown[0])
    rows = [roster.rows_by_name[name] for name in dict.fromkeys(among)]
    return [roster.members[row] for row in rows], roster.summaries[:, rows]
