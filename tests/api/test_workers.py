import json
from contextlib import ExitStack

import psutil
import pytest
from websockets.exceptions import InvalidStatus

from earmark import Earmark
from earmark.services.settings import Settings
from tests.servers import Server, wait_for
from tests.stores import LONG_A, A

needs_two = pytest.mark.skipif(
    Settings.load(threads=2).n_processes() < 2, reason="needs the memory for two workers"
)


def n_connections(worker):
    return sum(each.status == "ESTABLISHED" for each in worker.net_connections())


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@needs_two
def test_by_default_workers_share_the_work_and_act_as_one_server(store):
    def shared_evenly():
        """Not while one of them is starting, or too busy to take its turn."""
        with ExitStack() as stack:
            for _ in range(8):
                stack.enter_context(server.raw())
            wait_for(lambda: sum(map(n_connections, supervisor.children())) == 8)
            return [n_connections(worker) for worker in supervisor.children()] == [4, 4]

    def stream_is_answered():
        try:
            with server.stream() as stream:
                stream.send("end")
                return json.loads(stream.recv(30))["type"] == "final"
        except InvalidStatus:
            return False

    with Server(store, workers=None, threads=2, max_streams=2) as server:
        supervisor = psutil.Process(server.process.pid)
        server.http.close()
        server.http = server.client(headers={"Connection": "close"})
        wait_for(shared_evenly)
        assert max(worker.memory_info().rss for worker in supervisor.children()) < 300e6
        server.send("/enroll", LONG_A, speaker="a").raise_for_status()
        assert [server.send("/identify", A).json()["speaker"] for _ in range(4)] == ["a"] * 4
        counted = 'seconds_count{method="POST",route="/identify",status="200"} 4.0'
        wait_for(lambda: counted in server.http.get("/metrics").text)

        with server.stream(), server.stream():
            assert not stream_is_answered()
            doomed = supervisor.children()
            for worker in doomed:
                worker.kill()
            wait_for(lambda: all(map(has_ended, doomed)))
            wait_for(stream_is_answered)  # Their places were given back.
        assert server.send("/identify", A).json()["speaker"] == "a"

        wait_for(lambda: len(supervisor.children()) == 2)
        workers = supervisor.children()
        server.process.kill()
        wait_for(lambda: all(map(has_ended, workers)))


@pytest.mark.parametrize("workers", [1, 2])
def test_shutdown_finishes_requests_and_keeps_enrolments(store, workers):
    head = f"POST /identify HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(A)}\r\n"
    with Server(store, workers=workers) as server:
        server.send("/enroll", LONG_A, speaker="a").raise_for_status()
        with server.raw(f"{head}Expect: 100-continue\r\n\r\n") as connection:
            assert b"100" in connection.recv(1000)
            server.process.terminate()
            wait_for(lambda: not server.ready())
            connection.sendall(A)
            assert connection.recv(12).endswith(b"200")
        server.process.wait(30)
        assert "Traceback" not in server.log
    with Earmark(store) as service:
        assert service.identify(A).speaker == "a"
