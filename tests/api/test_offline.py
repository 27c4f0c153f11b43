"""Nothing leaves the machine, not even from native code."""

import subprocess
import sys

from tests.servers import Server, free_port, program
from tests.signals import clip, media, sound, wav, write_few_voices, write_sounds

CALLS = "connect,sendto,sendmsg,sendmmsg"


def watched(folder, name):
    """A command's prefix. Each call that could reach out is recorded, and made to fail."""
    (folder / "home").mkdir(exist_ok=True)
    unset = ["ORT_DISABLE_TELEMETRY", "CI", *(f"XDG_{k}_HOME" for k in ("CACHE", "DATA", "CONFIG"))]
    return [
        *("env", *(f"--unset={variable}" for variable in unset), f"HOME={folder / 'home'}"),
        *(program("strace"), "-D", "-f", "--seccomp-bpf", "-o", folder / f"{name}.trace"),
        *("-e", f"trace={CALLS}", "-e", f"inject={CALLS}:error=ENETUNREACH"),
    ]


def attempts(trace):
    return [line for line in trace.read_text().splitlines() if "AF_INET" in line]


def test_the_watch_sees_and_stops_a_connection(tmp_path):
    code = f"import socket; socket.create_connection(('127.0.0.1', {free_port()}))"
    command = [*watched(tmp_path, "probe"), sys.executable, "-c", code]
    assert b"unreachable" in subprocess.run(command, capture_output=True).stderr
    assert attempts(tmp_path / "probe.trace")


def test_a_whole_run_calls_nobody_and_leaves_nothing_at_home(store, tmp_path):
    def run(name, *arguments):
        command = [*watched(tmp_path, name), sys.executable, "-m", "earmark", *arguments]
        subprocess.run(command, cwd=tmp_path, check=True)

    voice = media(clip("voice-a"), "webm", "libopus")
    # The server starts first, so that any timer in it has the longest to go off.
    with Server(store, wrapper=watched(tmp_path, "serve")) as server:
        server.send("/enroll", voice, speaker="a").raise_for_status()
        voices = write_few_voices(tmp_path / "voices")
        run("speakers", "train", "speakers", voices, "--components", "8", "--out", "mine.earmark")
        sounds = write_sounds(tmp_path / "sounds", 2)
        run("sounds", "train", "sounds", sounds, "--out", "sounds.earmark")
        run("add", "models", "add", "mine.earmark", "--store", store)
        for label in ("beep", "wind"):
            examples = [wav(sound(label, seed)) for seed in range(2)]
            server.send("/classifiers/home/examples", examples, label=label).raise_for_status()
        for route in ("/identify", "/classify-clip"):
            server.send(route, voice).raise_for_status()
        for started in (
            server.send("/timeline", voice),
            server.http.post("/classifiers/home/train"),
            server.http.post("/models/mine/use"),
        ):
            assert server.finished(started.json())["status"] == "succeeded"
    assert [attempts(trace) for trace in tmp_path.glob("*.trace")] == [[]] * 4
    assert not list((tmp_path / "home").rglob("*"))
