"""What the real version 0.1 stored opens whole. Its code comes from git's history."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from earmark import Earmark
from earmark.bundles.archive import content_id
from earmark.services.models.registry import BUILTIN_FOLDER
from tests.conftest import DATABASES
from tests.signals import sound, wav, write_sounds
from tests.stores import A, B, codes

RELEASE = "ea0af92"
HERE = Path(__file__).parent
BEEP = wav(sound("beep", 9))


@pytest.fixture(scope="module", params=DATABASES)
def made(request, tmp_path_factory):
    command = ["git", "-C", HERE.parents[1], "archive", RELEASE, "app"]
    if not shutil.which("git") or (code := subprocess.run(command, capture_output=True)).returncode:
        pytest.skip(f"needs git's history, back to {RELEASE}")
    folder = tmp_path_factory.mktemp("release")
    subprocess.run(["tar", "-x", "-C", folder], input=code.stdout, check=True)
    write_sounds(folder / "sounds", each=3)
    (folder / "probe.wav").write_bytes(A)
    (folder / "beep.wav").write_bytes(BEEP)
    url = request.getfixturevalue("postgres").new_database() if request.param != "sqlite" else ""
    printed = subprocess.check_output(
        [sys.executable, HERE / "first_release.py", folder, url],
        env=os.environ | {"PYTHONPATH": str(folder / "app")},
    )
    yield folder, url or None, json.loads(printed)
    shutil.rmtree(folder)


def assert_answers_as(service, before):
    answer = service.identify(A)
    assert (answer.model, answer.speaker) == (before["model"], "Zoë")
    assert answer.candidates[0].llr == pytest.approx(before["candidates"][0]["llr"], abs=0.05)


def assert_whole_and_up_to_date(service, facts):
    service.upgrades.wait()
    assert not service.upgrades.submit()
    export, before = service.speakers.export("Zoë").model_dump(mode="json"), facts["export"]
    before = before | {"recordings": [r | {"filename": None} for r in before["recordings"]]}
    for key in before.keys() - {"derived"}:
        assert export[key] == before[key]
    assert service.keys.ring().scope_of(facts["key"]) == "recognition"
    answer = service.identify(B, gallery="office", false_accept_rate=0.03)
    assert answer.speaker == "b"
    assert service.identify(B, gallery="office").threshold > answer.threshold  # By its own rate.
    assert answer.model == content_id((BUILTIN_FOLDER / "speakers.earmark").read_bytes())
    office, moved = service.galleries.get("office"), answer.model != facts["with_builtin"]["model"]
    assert office.false_accept_rate == 0.001
    assert codes(office.warnings) == ["calibration_outdated"] * moved
    taught = service.classifiers.get("own")
    assert (taught.settings, taught.warnings) == ({"priors": "examples", "components": 2}, [])
    assert service.classify(BEEP, classifier="own").classes[0].label == "beep"
    service.models.use("mine")
    assert_answers_as(service, facts["with_mine"])


def test_its_store_answers_as_before_and_then_moves(made):
    folder, url, facts = made
    with Earmark(folder / "store", database_url=url, upgrade=False) as service:
        assert_answers_as(service, facts["with_builtin"])
        calibration = service.galleries.get("office").calibration
        assert calibration.model_dump() == facts["office"]["calibration"]
        heard = service.classify(BEEP, classifier="own")
        assert heard.unknown_posterior == pytest.approx(
            facts["beep"]["unknown_posterior"], abs=0.01
        )
        service.upgrades.start()
        assert_whole_and_up_to_date(service, facts)


def test_its_backup_restores_and_is_not_changed(made, store, request):
    folder, url, facts = made
    before = (folder / "backup/earmark.db").read_bytes()
    url = url and request.getfixturevalue("postgres").new_database()
    with Earmark(store, database_url=url) as service:
        assert service.restore(folder / "backup") == []
        assert_whole_and_up_to_date(service, facts)
    assert (folder / "backup/earmark.db").read_bytes() == before
