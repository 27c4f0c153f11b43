import base64
import io
import sqlite3
import stat
from contextlib import closing

import numpy as np
import pytest

from earmark import Earmark
from earmark.audio.decode import decode
from earmark.services.jobs.worker import working
from earmark.services.models.registry import BUILTIN_FOLDER
from tests.errors import refused
from tests.servers import wait_for
from tests.signals import clip, silence, sound, wav
from tests.stores import LONG_A, LONG_B, A, B, names, twin


def test_an_empty_gallery_names_nobody(service):
    result = service.identify(A)
    assert (result.speaker, result.candidates, result.unknown_posterior) == (None, [], 1)
    with refused("unknown_gallery"):
        service.identify(A, gallery="other")


def test_each_process_sees_the_others_changes(service):
    with twin(service) as other:
        service.enroll("x", LONG_A)
        assert other.identify(A).speaker == "x"
        service.enroll("x", LONG_B, if_exists="replace")
        assert (other.identify(A).speaker, other.identify(B).speaker) == (None, "x")
        service.speakers.delete("x")
        assert other.identify(B).candidates == []
        service.enroll("y", LONG_A)
        assert other.identify(A).speaker == "y"
        service.galleries.delete("default")
        assert other.identify(A).candidates == []


def test_a_speaker_who_changes_during_a_request_is_scored_as_they_now_are(service, monkeypatch):
    service.enroll("x", LONG_A)
    with twin(service) as other:
        load, changes = other._rosters.mixtures, [LONG_B]

        def change_then_load(*arguments):
            if changes:
                service.enroll("x", changes.pop(), if_exists="replace")
            return load(*arguments)

        monkeypatch.setattr(other._rosters, "mixtures", change_then_load)
        assert other.identify(B).candidates == service.identify(B).candidates
        assert not changes


def test_a_database_that_is_put_back_in_time_is_followed(store, tmp_path):
    with Earmark(store) as service:
        service.enroll("x", LONG_A)
        with closing(sqlite3.connect(store / "earmark.db")) as live:
            live.backup(earlier := sqlite3.connect(":memory:"))
            service.enroll("y", LONG_B)
            assert service.identify(B).speaker == "y"
            earlier.backup(live)
        assert [c.speaker for c in service.identify(B).candidates] == ["x"]


def test_a_request_is_stored_whole_or_not_at_all(service):
    with refused("no_speech", "File 2"):
        service.enroll("x", [A, wav(silence(2))], gallery="new")
    assert [gallery.name for gallery in service.galleries.list().items] == ["default"]
    before = service.enroll("x", A).recordings
    with refused("not_audio"):
        service.enroll("x", [B, b"not audio"], if_exists="replace")
    with refused("speaker_exists"):
        service.enroll("x", B, if_exists="fail")
    assert service.speakers.get("x").recordings == before


def test_deleting_a_recording_undoes_it(service):
    first = service.enroll("x", LONG_A).recordings[0].id
    before = service.verify("x", A).llr
    second = service.enroll("x", LONG_B).recordings[1].id
    assert service.verify("x", A).llr < before - 1
    service.speakers.delete_recording("x", second)
    assert service.verify("x", A).llr == before
    assert service.enroll("y", B).recordings[0].id > second
    with refused("last_recording"):
        service.speakers.delete_recording("x", first)
    with refused("unknown_recording"):
        service.speakers.delete_recording("y", first)


def test_the_export_holds_the_audio(service):
    service.enroll("x", bytearray(A))
    service.speakers.update("x", metadata={"desk": 4})
    export = service.speakers.export("x")
    (flac,) = export.audio.values()
    np.testing.assert_array_equal(decode(base64.b64decode(flac)).samples, decode(A).samples)
    assert (export.metadata, len(export.derived)) == ({"desk": 4}, 3)


def test_switching_models_and_back(service):
    service.enroll("a", LONG_A)
    with twin(service) as other:
        before = other.identify(A)
        chosen = service.models.use("speakers-gmm")
        other.enroll("b", LONG_B)  # Analysed with the old model first.
        assert [(r.speaker, r.model) for r in map(other.identify, (A, B))] == [
            ("a", chosen.id),
            ("b", chosen.id),
        ]
        service.models.use(before.model)
        assert other.identify(A).candidates[0].llr == pytest.approx(
            before.candidates[0].llr, abs=1e-3
        )
        assert other.identify(B).speaker == "b"


def test_a_model_that_another_process_deletes_is_let_go(service, tmp_path):
    own = tmp_path / "own.earmark"
    own.write_bytes((BUILTIN_FOLDER / "speakers-gmm.earmark").read_bytes() + b"own")
    builtin = service.enroll("a", LONG_A) and service.identify(A).model
    own_id = service.models.use(service.models.add(own).id).id
    with twin(service) as other:
        assert other.identify(A).model == own_id
        service.models.use(builtin)
        service.models.delete(own_id)
        other._rosters.registry._load.cache_clear()  # As when many classifiers push it out.
        assert other.identify(A).model == builtin


def test_changes_during_a_switch_are_kept(service):
    for name in ("kept", "deleted early", "deleted late"):
        service.enroll(name, A)
    calls = []

    def meddle(stage, share):
        calls.append(service.identify(A).model)
        if len(calls) == 3:
            service.speakers.delete("deleted early")
            service.speakers.delete("deleted late")
            service.enroll("kept", LONG_B, if_exists="replace")
            service.enroll("new", LONG_A)

    chosen = service.models.use("speakers-gmm", progress=meddle)
    assert chosen.id not in calls[:-1]  # The last call reports that the switch is done.
    assert names(service) == ["kept", "new"]
    assert (service.identify(A).speaker, service.identify(B).speaker) == ("new", "kept")


def test_backup_and_restore_while_open(service, tmp_path):
    service.enroll("a", LONG_A)
    for label in ("beep", "wind"):
        service.classifiers.add_examples("own", label, wav(sound(label, 0)))
    service.classifiers.train("own")
    service.back_up(tmp_path / "backup")
    with twin(service) as other:
        latest = service.enroll("b", LONG_B).recordings[0].id
        service.speakers.delete("a")
        service.classifiers.delete("own")
        assert other.identify(B).speaker == "b"
        with refused("store_not_empty"):
            service.restore(tmp_path / "backup")
        with refused("not_a_backup"):
            service.restore(tmp_path, replace=True)
        service.restore(tmp_path / "backup", replace=True, revive_erased=True)
        assert other.enroll("c", wav(clip("stranger"))).recordings[0].id > latest
        other.enroll("d", wav(clip("stranger")), end=3)
        assert (other.identify(A).speaker, other.identify(B).speaker) == ("a", None)
        assert other.classify(wav(sound("beep", 5)), classifier="own").label == "beep"


def test_restoring_neither_removes_nor_revives_keys(service, tmp_path):
    old = service.keys.create("old")
    service.back_up(tmp_path / "backup")
    service.keys.revoke("old")
    new = service.keys.create("new")
    service.restore(tmp_path / "backup")
    assert [service.keys.ring().scope_of(key) for key in (old, new)] == [None, "admin"]
    with Earmark(tmp_path / "elsewhere") as fresh:
        fresh.restore(tmp_path / "backup")
        assert fresh.keys.ring().scope_of(old) == "admin"


def test_a_deleted_speaker_leaves_no_bytes(store):
    with Earmark(store) as service, working(service):
        service.enroll("other", LONG_B)
        service.enroll("Zq-secret-name", LONG_A)
        service.speakers.update("Zq-secret-name", display_name="Zq-secret-display")
        job = service.timelines.start(io.BytesIO(A), among=["Zq-secret-name"])
        assert (
            wait_for(lambda: service.jobs.get(job.id).result).speakers[0].speaker
            == "Zq-secret-name"
        )
        export = service.speakers.export("Zq-secret-name")
        blobs = map(base64.b64decode, [*export.audio.values(), *export.derived.values()])
        traces = [b"Zq-secret", *(blob[at : at + 24] for blob in blobs for at in (300, 1500))]
        wait_for(lambda: not any((store / "spool").iterdir()))

        def found():
            content = b"".join(path.read_bytes() for path in store.rglob("*") if path.is_file())
            return sum(trace in content for trace in traces)

        assert found() >= len(traces) - 1  # One may straddle two pages.
        service.speakers.delete("Zq-secret-name")
        assert found() == 0
        assert service.jobs.get(job.id).result.speakers[0].speaker is None


def test_the_store_is_private_even_in_an_open_folder(store):
    store.mkdir(mode=0o755)
    Earmark(store).close()
    assert {path.name: stat.S_IMODE(path.stat().st_mode) for path in store.iterdir()} == {
        "earmark.db": 0o600,
        "bundles": 0o700,
        "spool": 0o700,
        "reserve": 0o600,
    }


def test_a_newer_store_is_refused_untouched(store):
    Earmark(store).close()
    with closing(sqlite3.connect(store / "earmark.db")) as database, database:
        database.execute("UPDATE alembic_version SET version_num = '9999'")
    before = (store / "earmark.db").read_bytes()
    with refused("newer_store"):
        Earmark(store)
    assert (store / "earmark.db").read_bytes() == before


def test_a_damaged_bundle_harms_nothing_else(service):
    for label in ("beep", "wind"):
        service.classifiers.add_examples("own", label, wav(sound(label, 0)))
    service.classifiers.train("own")
    for path in (service.settings.store / "bundles").iterdir():
        path.write_bytes(path.read_bytes()[:-1] + b"!")
    with twin(service) as reopened:
        with refused("damaged_bundle"):
            reopened.classify(A, classifier="own")
        assert reopened.classify(A).label == "speech"
        reopened.classifiers.train("own")
        assert reopened.classify(wav(sound("beep", 5)), classifier="own").label == "beep"
