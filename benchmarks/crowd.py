"""A very large gallery in seconds, for timing alone. Its speakers are blends of a few real ones."""

import numpy as np
from sqlalchemy import select

from earmark.audio.decode import decode
from earmark.bundles.blobs import from_blob, to_blob
from earmark.services.speakers.comparison import SHORTLIST
from earmark.speakers.model import MIN_PROBE_S
from earmark.storage import galleries, speakers, tables

_AT_ONCE = 10_000
_FIRST_ID = 10**6


def add_crowd(service, name, size, probes, rng):
    """Fill the gallery up to `size`.

    Everyone has a whole summary, which is what every request reads. Mixtures would take 5 GB for
    100,000, so only those have one whom these probes bring near the shortlist.
    """
    database, (model_id, model) = service._store.database, service._rosters.model()
    gallery, roster = service._rosters.current(name)
    with database.read() as connection:
        real = [speakers.voiceprint(connection, m.speaker_id, model_id) for m in roster.members]
        method = connection.scalar(select(tables.speakers.c.method))
    first = rng.integers(len(real), size=size - len(real))
    second = (first + rng.integers(1, len(real), len(first))) % len(real)
    summaries = np.stack([from_blob(row.summary) for row in real], axis=1)
    shares = rng.uniform(0.2, 0.8, (len(first), 1)).astype(np.float32)
    blends = summaries[:, first] + shares * (summaries[:, second] - summaries[:, first])
    everyone, near = np.arange(len(first)), set(range(model.decision.n_references))
    for probe in probes:
        llrs = model.screen(blends, everyone, model.extract(decode(probe).samples, MIN_PROBE_S))
        near.update(np.argsort(llrs)[-2 * SHORTLIST :].tolist())
    header = to_blob(blends[:, 0].copy())[: -blends[:, 0].nbytes]

    def rows_of(k):
        own, home = _FIRST_ID + k, {"gallery_id": gallery.id}
        details = {"created_at": 0, "name": f"blend {k}", "metadata": {}, "method": method}
        voiceprint = {
            "summary": header + blends[:, k].tobytes(),
            "mixtures": real[first[k]].mixtures if k in near else b"",
        }
        return (
            {"id": own, **home, **details},
            {"speaker_id": own, **home, "revision": gallery.revision + 1 + k},
            {"speaker_id": own, "model_id": model_id, **voiceprint},
        )

    with database.write() as connection:
        for start in range(0, len(first), _AT_ONCE):
            parts = zip(*map(rows_of, everyone[start : start + _AT_ONCE].tolist()), strict=True)
            order = tables.speakers, tables.changes, tables.voiceprints
            for table, rows in zip(order, parts, strict=True):
                connection.execute(table.insert(), rows)
        revision = gallery.revision + len(first)
        connection.execute(tables.galleries.update().filter_by(name=name).values(revision=revision))
        galleries.restart_histories(connection)
