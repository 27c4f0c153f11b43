"""Real server processes on loopback."""

import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import psutil
import pytest
from websockets.sync.client import connect

from tests.forks import Fork


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def program(name):
    found = shutil.which(name) or shutil.which(name, path="/usr/sbin")
    if not found:
        assert not os.environ.get("CI"), f"CI must have {name}"
        pytest.skip(f"needs {name}")
    return found


def bearer(key):
    return {"Authorization": f"Bearer {key}"}


def wait_for(condition, seconds=30):
    """It asks less and less often, since asking takes the processor from what is awaited."""
    started = time.monotonic()
    while not (result := condition()):
        waited_s = time.monotonic() - started
        assert waited_s < seconds, "timed out"
        time.sleep(min(0.02 + waited_s / 30, 0.1))
    return result


class Server:
    """One worker, which is lighter. `workers=None` leaves the number to the server.

    With a wrapper, limits or other workers, it starts from nothing, as a user's does.
    """

    def __init__(self, store, command="serve", before_start=None, wrapper=(), **settings):
        self.wrapper = wrapper
        self.store, self.command, self.before_start = Path(store), command, before_start
        self.settings = {"store": store, "port": free_port(), "workers": 1, **settings}
        self.url = f"http://127.0.0.1:{self.settings['port']}"
        self._log = tempfile.NamedTemporaryFile()  # noqa: SIM115

    def client(self, **options):
        return httpx.Client(base_url=self.url, timeout=60, trust_env=False, verify=False, **options)

    def launch(self):
        self.http = self.client()
        variables = {f"EARMARK_{k.upper()}": str(v) for k, v in self.settings.items() if v}
        if self.settings["workers"] == 1 and not (self.wrapper or self.before_start):
            log = self._log.name
            self.process = Fork("earmark", self.command, out=log, errors=log, env=variables)
            return self
        self.process = subprocess.Popen(
            [*self.wrapper, sys.executable, "-m", "earmark", self.command],
            env=os.environ | variables,
            stdout=self._log,
            stderr=subprocess.STDOUT,
            preexec_fn=self.before_start,
        )
        return self

    def ready(self):
        assert self.process.poll() is None, self.log
        with suppress(httpx.TransportError):
            return self.http.get("/health").is_success
        return False

    def start(self):
        wait_for(self.launch().ready, 90)
        return self

    def kill(self):
        for child in psutil.Process(self.process.pid).children(recursive=True):
            child.kill()
        self.process.kill()
        self.process.wait()

    @property
    def log(self):
        return Path(self._log.name).read_text()

    def send(self, route, audio, http=None, /, **fields):
        files = [("file", ("clip.wav", a)) for a in (audio if isinstance(audio, list) else [audio])]
        return (http or self.http).post(route, data=fields, files=files)

    def stream(self, query="", **options):
        return connect(f"ws{self.url[4:]}/stream?{query}", proxy=None, **options)

    def raw(self, text=""):
        """A connection on which `text` has been sent."""
        connection = socket.create_connection(("127.0.0.1", self.settings["port"]), 30)
        connection.sendall(text.encode())
        return connection

    def finished(self, job):
        def state():
            current = self.http.get(f"/jobs/{job['id']}").json()
            return current["status"] not in ("queued", "running") and current

        return wait_for(state, 90)

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.http.close()
        self.process.terminate()
        self.process.wait(60)


@contextmanager
def nginx(locations):
    """Yields the address of an nginx with these `location` blocks."""
    port = free_port()
    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "nginx.conf").write_text(
            f"""daemon off; master_process off; pid nginx.pid; error_log stderr; events {{}}
            http {{
                access_log off; {" ".join(f"{kind}_temp_path .;" for kind in kinds)}
                server {{ listen 127.0.0.1:{port}; {locations} }}
            }}"""
        )
        process = subprocess.Popen([program("nginx"), "-p", folder, "-c", "nginx.conf"])
        try:
            wait_for(Path(folder, "nginx.pid").exists)
            yield f"http://127.0.0.1:{port}"
        finally:
            process.terminate()
            process.wait(30)
