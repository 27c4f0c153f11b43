"""What a home has: a real broker and a real camera on loopback, and Earmark's commands."""

import json
import os
import socket
import subprocess
import threading
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote

import pytest
from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from tests.forks import Fork
from tests.servers import free_port, program, wait_for

PASSWORD = "s3cret/p@ss"
_SYSTEM_PYTHON = "/usr/bin/python3"


class Peer:
    """A process that serves a port, and can be killed and started again."""

    def __init__(self, folder, port=None):
        self.port, self._folder = port or free_port(), folder
        self._out, self._errors = (folder / f"{self.port}.{kind}" for kind in ("out", "errors"))

    def launch(self, *command):
        with self._out.open("ab") as out, self._errors.open("ab") as errors:
            self.process = subprocess.Popen(list(map(str, command)), stdout=out, stderr=errors)
        return self

    def serving(self):
        assert self.process.poll() is None, self.errors
        with suppress(OSError), socket.create_connection(("127.0.0.1", self.port), 5):
            return True
        return False

    @property
    def errors(self):
        return self._errors.read_text()

    @property
    def lines(self):
        return [json.loads(line) for line in self._out.read_text().split("\n")[:-1]]

    def kill(self):
        self.process.kill()
        self.process.wait()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()


class Command(Peer):
    def start(self, *arguments):
        self._out.touch()
        self._errors.touch()
        self.process = Fork("earmark", *arguments, out=self._out, errors=self._errors)
        return self


class Camera(Peer):
    def __init__(self, folder):
        super().__init__(folder)
        self.url = f"rtsp://admin:{quote(PASSWORD, '')}@127.0.0.1:{self.port}/live"
        if not any(Path("/usr/lib").glob("*/girepository-1.0/GstRtspServer-1.0.typelib")):
            assert not os.environ.get("CI"), "CI must have GStreamer's RTSP server"
            pytest.skip("needs GStreamer's RTSP server")

    def start(self, wav, encoder):
        (path := self._folder / "camera.wav").write_bytes(wav)
        script = Path(__file__).with_name("camera.py")
        self.launch(_SYSTEM_PYTHON, "-I", script, self.port, PASSWORD, path, encoder)
        wait_for(self.serving, 90)
        return self


class Mosquitto(Peer):
    """It wants a password, and remembers nothing. `messages` is all that it has passed on."""

    def __init__(self, folder):
        super().__init__(folder)
        self.url = f"mqtt://home:{quote(PASSWORD, '')}@127.0.0.1:{self.port}"
        self._config, passwords = folder / "mosquitto.conf", folder / "passwords"
        add_user = [program("mosquitto_passwd"), "-c", "-b", passwords, "home", PASSWORD]
        subprocess.run(add_user, check=True)
        # Root would become another user, who cannot read this folder.
        user = "user root\n" if os.geteuid() == 0 else ""
        self._config.write_text(
            f"{user}listener {self.port} 127.0.0.1\npassword_file {passwords}\n"
        )
        self.start()

    def start(self):
        self.launch(program("mosquitto"), "-c", self._config)
        wait_for(self.serving)
        self.messages, subscribed = [], threading.Event()
        self.client = Client(CallbackAPIVersion.VERSION2)
        self.client.username_pw_set("home", PASSWORD)
        self.client.on_message = lambda _, __, m: self.messages.append(
            (m.topic, m.payload.decode())
        )
        self.client.on_subscribe = lambda *_: subscribed.set()
        self.client.connect("127.0.0.1", self.port)
        self.client.subscribe("#")
        self.client.loop_start()
        assert subscribed.wait(30)

    def kill(self):
        self.client.disconnect()
        super().kill()
        self.client.loop_stop()

    def payloads(self, topic):
        return [payload for own, payload in list(self.messages) if own == topic]

    def shows(self, topic, payload):
        wait_for(lambda: self.payloads(topic)[-1:] == [payload], 90)

    def values(self, topic):
        return list(map(json.loads, self.payloads(topic)))

    def names(self, topic):
        """Each name that a speaker's sensor has been given."""
        return [told["state"] for told in self.values(topic) if told["state"] != "None"]

    def configs(self):
        latest = dict(list(self.messages))
        return {t: json.loads(p) for t, p in latest.items() if t.startswith("homeassistant/") and p}
