"""Clocks, memory gauges and a light HTTP client, for Linux."""

import http.client
import re
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

_BOUNDARY = "0a1b2c3d4e5f"
FORM_TYPE = f"multipart/form-data; boundary={_BOUNDARY}"


def median_s(work, inputs):
    times = []
    for item in inputs:
        started = time.perf_counter()
        work(item)
        times.append(time.perf_counter() - started)
    return float(np.median(times))


def form(audio):
    head = f'--{_BOUNDARY}\r\nContent-Disposition: form-data; name="file"; filename="a"\r\n\r\n'
    return head.encode() + audio + f"\r\n--{_BOUNDARY}--\r\n".encode()


def poster(server, route):
    """A multipart upload with the standard library's client, on a connection that stays open."""
    connection = http.client.HTTPConnection("127.0.0.1", server.settings["port"])

    def post(audio):
        connection.request("POST", route, form(audio), {"Content-Type": FORM_TYPE})
        reply = connection.getresponse()
        assert reply.status == 200, reply.read()
        reply.read()

    return post


def memory_mb(pid, field="VmRSS"):
    """`VmHWM` is the peak."""
    status = Path(f"/proc/{pid}/status").read_text()
    return int(re.search(rf"{field}:\s+(\d+)", status)[1]) * 1024 / 1e6


def forget_peak(pid):
    Path(f"/proc/{pid}/clear_refs").write_text("5")


def run_python(*arguments):
    """Returns the wall time, the processor time and the peak memory in MB of a new process."""
    # A child's peak starts at its parent's size, so a small process stands between.
    between = (
        "import os, subprocess, sys, time; started = time.perf_counter();"
        "child = subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL);"
        "_, status, used = os.wait4(child.pid, 0);"
        "print(status, time.perf_counter() - started, sum(used[:2]), used.ru_maxrss * 1024 / 1e6)"
    )
    command = [sys.executable, "-c", between, sys.executable, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    status, *figures = map(float, done.stdout.split())
    assert status in (0, 3 << 8), done.stderr  # `verify` exits with 3 for another voice.
    return figures


def run_command(*arguments):
    return run_python("-m", "earmark", *arguments)
