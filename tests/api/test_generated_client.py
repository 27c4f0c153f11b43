"""A client from openapi-python-client calls every route."""

import importlib
import io
import subprocess
import sys
from pathlib import Path

import pytest

from tests.servers import Server, program
from tests.signals import clip, enrolment, sound, wav


@pytest.fixture(scope="module")
def generated(tmp_path_factory):
    python = program(f"{sys.prefix}/generator/bin/python")  # From `make test`.
    folder = tmp_path_factory.mktemp("client")
    (folder / "settings.json").write_text('{"post_hooks": []}')
    with Server(folder / "store") as server, pytest.MonkeyPatch.context() as patch:
        (folder / "api.json").write_text(server.http.get("/openapi.json").text)
        command = [python, "-m", "openapi_python_client", "generate", "--fail-on-warning"]
        command += ["--path", "api.json", "--config", "settings.json", "--meta", "none"]
        subprocess.run([*command, "--output-path", "generated"], cwd=folder, check=True)
        patch.syspath_prepend(folder)
        yield server, importlib.import_module("generated")


def test_every_route_can_be_called(generated):
    server, package = generated
    models, types = (importlib.import_module(f"generated.{name}") for name in ("models", "types"))
    client = package.Client(server.url, httpx_args={"trust_env": False})
    routes = {
        path.stem: importlib.import_module(f"generated.api.{path.parent.name}.{path.stem}")
        for path in Path(package.__file__).parent.glob("api/*/[a-z]*.py")
    }
    uncalled = set(routes)

    def call(prefix, *arguments, succeeds=True, **options):
        [name] = [name for name in routes if name.startswith(f"{prefix}_")]
        uncalled.discard(name)
        reply = routes[name].sync_detailed(*arguments, client=client, **options)
        assert (reply.status_code < 300) == succeeds, reply.content
        return reply.parsed

    def file(samples):
        return types.File(io.BytesIO(wav(samples)), "clip.wav")

    def finished(job):
        assert server.finished({"id": job.id})["status"] == "succeeded"
        return call("get_job", job.id).result

    name, voice = "Łucja/1", clip("voice-a")
    takes = [file(enrolment("voice-a")), file(voice)]
    enrolled = call("enroll", body=models.EnrollFields(takes, name))
    assert enrolled.recordings[0].filename == "clip.wav"
    call("delete_recording", name, enrolled.recordings[1].id)
    assert call("identify", body=models.IdentifyFields(file(voice), among=[name])).speaker == name
    assert call("verify", body=models.VerifyFields(file(voice), name, end=3.0)).accepted
    assert call(
        "compare", body=models.CompareFields([file(voice), file(enrolment("voice-a"))])
    ).same
    assert call("classify_clip", body=models.ClassifyFields(file(voice))).label == "speech"
    call("update_speaker", name, body=models.SpeakerUpdate.from_dict({"metadata": {"desk": 4}}))
    call("update_speaker", name, body=models.SpeakerUpdate(display_name="J"))
    assert call("get_speaker", name).metadata["desk"] == 4
    assert call("list_speakers").items[0].display_name == "J"
    assert call("export_speaker", name).audio.to_dict()
    call("update_gallery", "default", body=models.GalleryChanges(false_accept_rate=0.05))
    assert call("get_gallery", "default") == call("list_galleries").items[0]

    kept = call("get_recording_audio", name, enrolled.recordings[0].id)
    assert kept.payload.read(4) == b"fLaC"
    job = call("start_timeline", body=models.TimelineFields(file(voice), remember=True))
    assert finished(job).speakers[0].speaker == name
    cues = types.File(io.BytesIO(b"1\n00:00:01,000 --> 00:00:02,000\nHello"), "clip.srt")
    assert "J: Hello" in call("label_transcript", job.id, body=models.TranscriptFields(cues))
    assert call("list_appearances", name).items[0].recording == "clip"
    for format_ in models.GetResultJobsIdResultGetFormat:
        text = server.http.get(f"/jobs/{job.id}/result?format={format_}").text
        assert name in text
        assert call("get_result", job.id, format_=format_) == text
    labelled = call("label_voice", job.id, "voice-1", body=models.VoiceLabel(name))
    assert labelled.result.voices[0].posterior == 1
    assert call("cancel_job", job.id).id == call("list_jobs").items[0].id
    call("delete_job", job.id)
    call("delete_archived", call("list_archive").items[0].id)
    name = call("rename_speaker", name, body=models.RenameFields(to="Łucja/2")).speaker

    for label in ("beep", "wind"):
        examples = [file(sound(label, seed)) for seed in range(3)]
        call("add_examples", "home", body=models.ExampleFields(examples, label))
    example = call("list_examples", "home").items[0].id
    assert call("get_example_audio", "home", example).payload.read(4) == b"fLaC"
    call("delete_example", "home", example)
    assert models.Recipe(components=2).to_dict() == {"components": 2}
    trained = finished(call("train_classifier", "home", body=models.Recipe(components=2)))
    assert trained.labels == call("get_classifier", "home").labels == ["beep", "wind"]
    assert "home" in [classifier.name for classifier in call("list_classifiers").items]
    call("delete_classifier", "home")

    active = next(model for model in call("list_models").items if model.active)
    assert finished(call("use_model", active.id)).id == active.id
    cuts = [(name, "voice-a"), ("guest", "voice-b")] * 10
    files = [file(enrolment(who)[8000 * k : 8000 * k + 24_000]) for k, (_, who) in enumerate(cuts)]
    body = models.CalibrationFields(files, [label for label, _ in cuts])
    fit = finished(call("calibrate_gallery", "default", body=body))
    assert fit == call("get_gallery", "default").calibration
    unlabelled = models.CalibrationFields([file(voice), file(voice)], [name])
    assert (
        call("calibrate_gallery", "default", body=unlabelled, succeeds=False).code
        == "invalid_field"
    )
    call("delete_speaker", name)
    assert call("get_speaker", name, succeeds=False).code == "unknown_speaker"
    call("delete_gallery", "default")
    assert call("get_access").scope == "admin"
    assert call("health").status == "ok"
    assert "earmark_request_seconds" in call("metrics")
    assert not uncalled
