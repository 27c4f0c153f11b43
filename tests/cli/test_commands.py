import json
import os
import socket
import subprocess
import sys
from functools import partial

import onnx
import pytest
from onnx import parser

from earmark import __version__
from earmark.samples import SAMPLES
from earmark.training.augment import Augmenter
from tests.servers import Server, wait_for
from tests.signals import clip, sound, wav, write_few_voices, write_sounds, write_voices

CLIPS = SAMPLES / "clips"
# WeSpeaker's interface, around the simplest network: each band's variance, on a log scale.
TINY_NETWORK = """
<ir_version: 8, opset_import: ["" : 13]>
tiny (float[B, T, 80] feats) => (float[B, 80] embs) {
    squares = Mul(feats, feats)
    variances = ReduceMean <axes = [1], keepdims = 0> (squares)
    one = Constant <value = float {1}> ()
    shifted = Add(variances, one)
    embs = Log(shifted)
}
"""


def test_help_imports_nothing_heavy():
    code = (
        "import sys, earmark.cli.main; print({'numpy', 'pydantic', 'sqlalchemy'} & {*sys.modules})"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_identifying_imports_nothing_that_only_other_work_needs(enrolled):
    command = [sys.executable, "-X", "importtime", "-m", "earmark", "identify"]
    command += [CLIPS / "voice-a.opus", "--store", enrolled.settings.store]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    imported = {line.split()[-1] for line in log.splitlines()}
    assert "onnxruntime" in imported
    heavy = ("numba", "onnx.", "alembic", "fastapi", "matplotlib", "scipy.linalg", "scipy.cluster")
    assert not [name for name in imported if name.startswith(heavy)]


def test_the_version(run):
    assert run("--version") == f"earmark {__version__}\n"


def test_output_is_utf8_whatever_the_code_page(run):
    run("enroll", "--speaker", "Łucja", SAMPLES / "voices" / "voice-a")
    done = subprocess.run(
        [sys.executable, "-m", "earmark", "timeline", CLIPS / "voice-a.opus", "--format", "vtt"],
        env={**os.environ, "PYTHONIOENCODING": "cp1252"},
        capture_output=True,
        check=True,
    )
    assert "Łucja" in done.stdout.decode()


def test_the_main_jobs(run):
    assert "voice-b" in run("enroll", SAMPLES / "voices")
    answers = run("identify", CLIPS, "--json", status=1)
    assert [a.get("speaker", a.get("error", {}).get("code")) for a in answers] == [
        "no_speech",
        None,
        "voice-a",
        "voice-b",
    ]
    assert "music.opus: No speech" in run.errors
    assert "True" in run("verify", "voice-a", CLIPS / "voice-a.opus")
    assert "False" in run("verify", "voice-a", CLIPS / "voice-b.opus", status=3)
    assert run("classify", CLIPS / "music.opus").split()[-4] == "music"
    assert "voice-a" in run("timeline", CLIPS / "voice-a.opus", "--format", "RTTM")
    run("speakers", "--gallery", "other", "delete", "voice-a", status=2)
    run("speakers", "delete", "voice-b")
    assert [s["speaker"] for s in run("speakers", "--json")] == ["voice-a"]
    run("backup", "copy", "--store", "mistyped", status=1)
    run("backup", "copy")
    assert "voice-a" in run("speakers", "--store", "copy")
    run("identify", CLIPS, "--gallery", "absent", status=1)
    assert "no gallery 'absent'" in run.errors


def test_a_batch_carries_on_and_replaces_only_once(run, tmp_path):
    (tmp_path / "in").mkdir()
    for name, content in {
        "1.wav": b"broken",
        "2.WAV": wav(clip("voice-a")),
        "3.wav": wav(0.5 * clip("voice-a")),
    }.items():
        (tmp_path / "in" / name).write_bytes(content)
    run("enroll", "in", status=1)
    assert "--speaker" in run.errors
    run("enroll", "--speaker", "[red]x", CLIPS / "voice-b.opus")
    entries = run(
        "enroll", "--speaker", "[red]x", "in", "--if-exists", "replace", "--json", status=1
    )
    assert [len(entry.get("recordings", [])) for entry in entries] == [0, 1, 2]
    assert "[red]x" in run("speakers")


def test_teaching_from_folders_and_a_cue_sheet(run, tmp_path):
    assert "100.0%" in run("teach", "own", write_sounds(tmp_path / "sounds", 3))
    (tmp_path / "show.wav").write_bytes(wav(clip("music")))
    (tmp_path / "cues.csv").write_text(
        "File;Start;End;Label\nshow.wav;0;2,5;tune\nshow.wav;2,5;5;tune\n"
    )
    taught = run("teach", "own", "cues.csv", "--json")
    assert (taught["counts"]["tune"], taught["warnings"][0]["code"]) == (2, "not_validated")
    assert run("classifiers", "examples", "own", "--json")[-1]["duration_seconds"] == 2.5
    assert (
        run("classify", "show.wav", "--start", 5, "--classifier", "own", "--json")[0]["classes"][0][
            "label"
        ]
        == "tune"
    )


@pytest.mark.parametrize(
    "options", [["--ubm", "vb"], ["--embedder", "tiny.onnx", "--no-gmm"]], ids=["gmm", "network"]
)
def test_a_trained_speaker_model_can_be_used(run, tmp_path, options, monkeypatch):
    monkeypatch.setattr(Augmenter, "simulate", partial(Augmenter.simulate, size=30))
    onnx.save(parser.parse_model(TINY_NETWORK), tmp_path / "tiny.onnx")
    run("enroll", SAMPLES / "voices")
    run(
        "train",
        "speakers",
        write_voices(tmp_path / "speech"),
        "--components",
        8,
        "--out",
        "mine.earmark",
        *options,
    )
    (added,) = run("models", "add", "mine.earmark", "--json")
    assert added["command"].startswith("earmark train speakers")
    run("models", "use", "mine")
    (answer,) = run("identify", SAMPLES / "voices" / "voice-b", "--json")
    assert (answer["candidates"][0]["speaker"], answer["model"]) == ("voice-b", added["id"])


def test_a_trained_classifier_can_replace_the_built_in_one(run, tmp_path):
    run(
        "train",
        "sounds",
        write_sounds(tmp_path / "sounds", 3),
        "--out",
        "mine.earmark",
        "--set",
        "method=VB-GMM-UBM",
    )
    run("models", "add", "mine.earmark")
    run("models", "use", "mine")
    (tmp_path / "new.wav").write_bytes(wav(sound("wind", 9)))
    assert run("classify", "new.wav", "--json")[0]["classes"][0]["label"] == "wind"


def test_the_embedder_trains_resumes_and_exports(run, tmp_path):
    torch = pytest.importorskip("torch", reason="needs the train extra")
    from earmark.extractors.network import OnnxEmbedder
    from earmark.extractors.speech import Speech
    from earmark.extractors.speech_activity import LevelDetector

    torch.set_num_threads(1)  # More would wait on each other, beside the other tests.
    speech, steps = write_few_voices(tmp_path / "speech"), []
    for _ in range(2):
        done_s = steps[-1]["spent_s"] if steps else 0
        run("train", "embedder", speech, "--out", "net.onnx", "--minutes", (done_s + 0.6) / 60)
        steps.append(torch.load(tmp_path / "net.checkpoint"))
    assert steps[1]["average"]["n_averaged"] > steps[0]["average"]["n_averaged"]
    embedder = OnnxEmbedder.of((tmp_path / "net.onnx").read_bytes())
    assert embedder.front_end.TYPE == "floored-filter-bank"
    assert embedder.embed(Speech.find(clip("voice-a"), LevelDetector()), "wide").shape == (192,)
    assert len(embedder.onnx) < 10e6


def test_evaluation_reports(run, tmp_path):
    sounds, speech = (
        write_sounds(tmp_path / "sounds", 3),
        write_voices(tmp_path / "speech", (0.85, 1.15)),
    )
    (sounds / "wind").rename(sounds / "<i>$wind^$")

    def report(*arguments):
        run("evaluate", *arguments)
        page = (tmp_path / "report" / "report.html").read_text()
        assert "<i>" not in page
        assert "://" not in page
        return json.loads((tmp_path / "report" / "report.json").read_text())

    for result in (
        report("speakers", speech)["vb"],
        report("sounds", sounds, "--method", "fused")["fused"],
    ):
        assert result["top1_error"]["value"] == 0
        assert result["eer"]["interval"][0] <= result["eer"]["value"] < 0.1
        assert sum(map(sum, result["confusion_matrix"])) == result["probes"]
    assert report("clip-paper", sounds, "--set", "components=2")["vb-gmm-ubm wmv"]["accuracy"] > 80
    paper = report(
        "speaker-paper", write_voices(tmp_path / "long", (0.85, 1.15), repeats=6), "--components", 4
    )
    assert paper["long"]["VB"][0]["error"] < 20


def test_a_port_in_use_is_named(run):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        run("serve", "--port", taken.getsockname()[1], status=1)
    assert "another --port" in run.errors


def test_the_demo_prints_its_answers_and_a_link_that_works(store):
    with Server(store, "demo", workers=None, admin_keys="other") as server:
        wait_for(lambda: "Ctrl+C" in server.log)
        answers = [line.split()[2] for line in server.log.splitlines() if "posterior" in line]
        assert answers == ["voice-a", "a", "music"]
        key = server.log.split("&key=")[1].split()[0]
        listed = server.http.get(
            "/speakers?gallery=demo", headers={"Authorization": f"Bearer {key}"}
        )
        assert len(listed.json()["items"]) == 2
