import json
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest

from earmark.errors import InvalidInputError
from earmark.integrations.listening import listen
from earmark.integrations.sources import parse_sources
from tests.cli.conftest import run  # noqa: F401
from tests.integrations.peers import Camera, Command
from tests.servers import nginx, wait_for
from tests.signals import RATE, enrolment, media, wav


def test_a_camera_and_the_broker_may_each_restart(enrolled, broker, tmp_path):
    def talking(name):
        return wav(np.tile(enrolment(name), 10))

    def states():
        return [line["state"] for line in command.lines if line["kind"] == "speaker"]

    with Camera(tmp_path).start(talking("voice-a"), "rtpL16pay") as camera:
        wrong = camera.url.replace("s3cret", "s3cret-wrong")
        arguments = [f"hall={camera.url}", f"porch={wrong}", "--mqtt", broker.url]
        store = ["--store", enrolled.settings.store]
        with Command(tmp_path).start("listen", *arguments, *store) as command:
            wait_for(lambda: broker.names("earmark/hall/speaker"), 90)
            assert broker.names("earmark/hall/speaker")[0] == "voice-a"
            assert broker.payloads("earmark/hall/availability")[-1] == "online"
            wait_for(lambda: "porch: Server returned 401" in command.errors)
            broker.shows("earmark/porch/availability", "offline")

            camera.kill()
            broker.shows("earmark/hall/availability", "offline")
            assert broker.payloads("earmark/hall/speech")[-2:] == ["ON", "OFF"]
            before = states()
            assert before == ["start", "end"] * (len(before) // 2)

            configs = broker.configs()
            broker.kill()
            camera.start(talking("voice-b"), "alawenc ! rtppcmapay")
            wait_for(lambda: len(states()) > len(before), 90)  # With no broker.
            broker.start()
            broker.shows("earmark/hall/availability", "online")
            wait_for(lambda: broker.configs() == configs)

            command.process.terminate()
            assert command.process.wait(60) == 0
            broker.shows("earmark/hall/availability", "offline")
    assert {line["source"] for line in command.lines} == {"hall"}
    assert "s3cret" not in command.errors + str(command.lines) + str(broker.messages)


def test_an_http_stream_is_opened_again_when_it_ends(enrolled, tmp_path):
    (path := tmp_path / "a.mp3").write_bytes(
        media(enrolment("voice-a")[: 3 * RATE], "mp3", "libmp3lame")
    )
    events, changes, stop = [], [], threading.Event()
    audience = SimpleNamespace(tell=events.append, set_available=changes.append)
    with nginx(f"location = /live {{ alias {path}; }}") as url, ThreadPoolExecutor() as pool:
        [source] = parse_sources([f"{url}/live?password=s3cret"])
        listening = pool.submit(listen, enrolled, {source: [audience]}, stop, sample_rate=8000)
        try:
            wait_for(lambda: changes.count(True) >= 2 or listening.done())
        finally:
            stop.set()
        listening.result()
    assert (source.name, changes[:3]) == ("127.0.0.1", [True, False, True])
    assert next(event.label for event in events if event.kind == "speaker") == "voice-a"


def test_standard_input_is_heard_to_its_end(run, enrolled, tmp_path, monkeypatch):  # noqa: F811
    (path := tmp_path / "pcm").write_bytes(wav(enrolment("voice-b")[: 2 * RATE], 44_100)[44:])
    with path.open("rb") as pcm:
        monkeypatch.setattr(sys, "stdin", pcm)
        out = run("listen", "-", "--sample-rate", 44_100, "--store", enrolled.settings.store)
    lines = [line for line in map(json.loads, out.splitlines()) if line["kind"] == "speaker"]
    assert [(line["source"], line["state"], line["label"]) for line in lines] == [
        ("stdin", "start", "voice-b"),
        ("stdin", "end", "voice-b"),
    ]


@pytest.mark.parametrize(
    "texts",
    [
        ["rtsp://admin:s3cret/x@127.0.0.1/live"],
        ["rtsp://admin:x@s3cret/x@127.0.0.1/live"],
        ["admin:s3cret@127.0.0.1/live"],
        ["rtsp://admin:s3cret@[127.0.0.1/live"],
        ["hall=file:///s3cret.wav"],
        ["rtsp://admin:s3cret@127.0.0.1/1", "rtsp://admin:s3cret@127.0.0.1/2"],
        ["a=-", "b=-"],
    ],
)
def test_a_bad_source_is_refused_without_being_quoted(texts):
    with pytest.raises(InvalidInputError) as refusal:
        parse_sources(texts)
    assert "s3cret" not in str(refusal.value)
