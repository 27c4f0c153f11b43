import json

import numpy as np

from earmark.audio.lossless import from_flac
from tests.signals import RATE, clip, enrolment, wav
from tests.stores import B


def test_a_folder_is_remembered_named_and_searched(run, tmp_path):
    (tmp_path / "talks" / "may").mkdir(parents=True)
    (tmp_path / "talks" / "one.wav").write_bytes(wav(enrolment("voice-b")))
    (tmp_path / "talks" / "broken.wav").write_bytes(b"no audio")
    (tmp_path / "talks" / "may" / "one.wav").write_bytes(B)
    assert run("timeline", "talks", "--remember", status=1).count("unnamed-1") == 2
    assert "broken.wav" in run.errors
    run("speakers", "audio", "unnamed-1", "who.flac")
    assert len(from_flac((tmp_path / "who.flac").read_bytes())) > 5 * RATE
    run("speakers", "rename", "unnamed-1", "bob")
    run("timeline", "talks", "--remember", "--out", "done", "--format", "rttm", status=1)
    assert run.errors.count("done before") == 2
    assert (tmp_path / "done/may/one.rttm").read_text().split()[1::6] == ["may/one", "bob"]
    found = run("speakers", "appearances", "bob", "--json")
    assert [each["recording"] for each in found] == ["one", "may/one"]
    run("archive", "delete", found[0]["recording_id"])
    assert [each["name"] for each in run("archive", "--json")] == ["may/one"]
    (tmp_path / "cues.srt").write_text("1\n00:00:01,000 --> 00:00:02,000\nHello\n")
    assert run("timeline", "talks/one.wav", "--format", "rttm").split()[1] == "one"
    assert "bob: Hello" in run("timeline", "talks/may/one.wav", "--transcript", "cues.srt")


def test_diarisation_is_measured_against_rttm(run, tmp_path):
    (tmp_path / "call.wav").write_bytes(wav(np.concatenate([clip("voice-a"), clip("voice-b")])))
    turns = [(0, 4.8, "ann"), (5, 4, "bob"), (1, 2, "eve")]
    lines = [
        f"SPEAKER call 1 {start} {length} <NA> <NA> {who} <NA> <NA>" for start, length, who in turns
    ]
    (tmp_path / "call.rttm").write_text("\n".join(lines))
    assert "DER" in run("evaluate", "diarisation", ".")
    report = json.loads((tmp_path / "report" / "report.json").read_text())
    assert (report["voices_error"], round(report["confusion"])) == (1, 0)
    assert 15 < report["missed"] < 25  # Nobody hears the third, who is not there.
