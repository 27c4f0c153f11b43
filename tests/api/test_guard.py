import asyncio
import io
import json
import resource
from contextlib import ExitStack

import numpy as np
import pytest
import soundfile
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

from earmark import Earmark
from earmark.api.access import Access
from earmark.api.problems import UnauthorisedError
from earmark.api.server import secure
from earmark.services.settings import Settings
from tests.errors import assert_problem, refused
from tests.servers import Server, bearer, wait_for
from tests.signals import clip, enrolment, hiss, wav

A = wav(clip("voice-a"))


def begin_upload(server, length, key="admin-1"):
    """Sends the headers, and leaves the body to the caller."""
    head = f"Host: localhost\r\nAuthorization: Bearer {key}\r\nContent-Length: {length}"
    return server.raw(f"POST /identify HTTP/1.1\r\n{head}\r\n\r\n")


@pytest.fixture(scope="module")
def guarded(tmp_path_factory):
    limits = {"max_upload_mb": 1, "max_queue": 3, "max_files": 2}
    with Server(
        tmp_path_factory.mktemp("guarded"),
        admin_keys="admin-1,admin-2",
        recognition_keys="listen",
        **limits,
    ) as running:
        yield running


def test_keys_and_their_scopes(guarded):
    http = guarded.http
    assert_problem(http.get("/speakers"), 401, "no_key")
    assert_problem(http.get("/speakers", headers=bearer("admin")), 401, "invalid_key")
    assert_problem(http.get("/speakers", headers=bearer("listen")), 403, "wrong_scope")
    assert_problem(
        http.post("/enroll?speaker=x", content=A, headers=bearer("listen")), 403, "wrong_scope"
    )
    assert_problem(http.get("/console/%2E%2E/speakers"), 404, "not_found")
    assert http.post("/identify", content=A, headers=bearer("listen")).is_success
    assert http.get("/speakers", headers=bearer("admin-2")).is_success
    assert "admin-" not in guarded.log


def test_a_key_is_told_what_it_may_do(guarded):
    assert_problem(guarded.http.get("/access"), 401, "no_key")
    for key, scope in (("listen", "recognition"), ("admin-1", "admin")):
        told = guarded.http.get("/access", headers=bearer(key)).json()
        assert told == {"scope": scope, "galleries": ["default"], "classifiers": ["builtin"]}


def test_stored_keys_take_effect_while_serving(guarded):
    with Earmark(guarded.store) as service:
        key = service.keys.create("colleague")
        wait_for(lambda: guarded.http.get("/speakers", headers=bearer(key)).is_success)
        assert key.encode() not in (guarded.store / "earmark.db").read_bytes()
        with guarded.stream(additional_headers=bearer(key)) as stream:
            upload = begin_upload(guarded, len(A), key)
            stream.send("end")
            assert json.loads(stream.recv(30))["type"] == "final"
            service.keys.revoke("colleague")
            wait_for(lambda: guarded.http.get("/speakers", headers=bearer(key)).is_error)
            assert_problem(guarded.http.get("/speakers", headers=bearer(key)), 401, "invalid_key")
            stream.send(A[44:])
            assert json.loads(stream.recv(30))["code"] == "invalid_key"
            with pytest.raises(ConnectionClosed):
                stream.recv(30)
        with upload:
            upload.sendall(A)
            assert upload.recv(12).endswith(b"401")


def test_a_websocket_needs_a_key(guarded):
    url = f"{guarded.url.replace('http', 'ws')}/stream"
    with pytest.raises(InvalidStatus, match="401"):
        connect(url, proxy=None)
    for options in (
        {"additional_headers": bearer("listen")},
        {"subprotocols": ["bearer", "listen"]},
    ):
        with connect(url, proxy=None, **options) as stream:
            stream.send("end")
            assert "final" in stream.recv(30)


def test_refusals_come_before_the_body(guarded):
    for length, key, status in ((5000, "wrong", b"401"), (10**9, "admin-1", b"413")):
        with begin_upload(guarded, length, key) as connection:
            assert connection.recv(12).endswith(status)


def test_size_limits(guarded):
    with guarded.client(headers=bearer("admin-1")) as http:
        assert_problem(
            http.post("/identify", content=iter([bytes(100_000)] * 15)), 413, "too_large"
        )
        assert_problem(guarded.send("/enroll", [A] * 3, http, speaker="x"), 413, "too_many_files")


def test_overload_is_refused_and_other_routes_still_answer(guarded):
    def upload():
        return guarded.http.post("/identify", content=A, headers=bearer("admin-1"))

    with ExitStack() as stack:
        for _ in range(20):
            stack.enter_context(begin_upload(guarded, 5000))
            if not (busy := upload()).is_success:
                break
        assert_problem(busy, 503, "busy")
        assert busy.headers["retry-after"]
        assert guarded.http.get("/health").is_success
        assert guarded.http.get("/speakers", headers=bearer("admin-1")).is_success
    wait_for(lambda: upload().is_success)


def test_other_sites_cannot_use_a_browser(server):
    for origin in ("https://other.example", "null", "http://127.0.0.1:1"):
        assert_problem(
            server.http.post("/enroll?speaker=x", content=A, headers={"Origin": origin}),
            403,
            "foreign_origin",
        )
    assert_problem(
        server.http.get("/speakers", headers={"Host": "other.example"}), 403, "foreign_host"
    )
    assert server.http.get("/speakers", headers={"Origin": server.url}).is_success
    with pytest.raises(InvalidStatus, match="403"):
        connect(
            f"{server.url.replace('http', 'ws')}/stream", origin="https://other.example", proxy=None
        )


def test_another_address_always_needs_a_key(store):
    with Earmark(store) as local:
        assert secure(local) is None
    with Earmark(store, host="0.0.0.0") as exposed:
        key = secure(exposed)
        assert (exposed.keys.ring().scope_of(key), secure(exposed)) == ("admin", None)
        exposed.keys.revoke("first")
        with pytest.raises(UnauthorisedError):
            asyncio.run(
                Access(exposed).check({"path": "/speakers", "headers": [(b"host", b"localhost")]})
            )


def test_revoking_the_last_key_leaves_the_store_closed(service):
    request = {"path": "/speakers", "headers": [(b"host", b"localhost")]}
    asyncio.run(Access(service).check(request))
    service.keys.create("only")
    service.keys.revoke("only")
    with refused("no_key"):
        asyncio.run(Access(service).check(request))


def test_a_kubernetes_service_does_not_set_the_port(monkeypatch):
    monkeypatch.setenv("EARMARK_PORT", "tcp://10.96.0.7:80")
    assert (Settings.load().port, Settings.load(port=9000).port) == (8000, 9000)
    monkeypatch.setenv("EARMARK_PORT", "eighty")
    with refused("invalid_field", "port"):
        Settings.load()


def test_a_full_disk_and_a_memory_cap(store):
    """A limit on file size stands in for the disk."""
    with Earmark(store) as service:
        service.enroll("a", wav(enrolment("voice-a")))
    room = (store / "earmark.db").stat().st_size + 50_000

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))
        resource.setrlimit(resource.RLIMIT_DATA, (1_200_000_000, 1_200_000_000))

    buffer = io.BytesIO()
    with soundfile.SoundFile(buffer, "w", 4000, 1, format="FLAC", compression_level=0) as hours:
        for _ in range(6):
            hours.write(np.zeros(3600 * 4000, np.int16))
    with Server(store, before_start=limit, threads=2) as server:
        assert_problem(
            server.send("/enroll", wav(clip("voice-b")), speaker="b"), 503, "storage_unavailable"
        )
        assert_problem(server.send("/classify-clip", wav(hiss(60))), 503, "storage_unavailable")
        assert [s["speaker"] for s in server.http.get("/speakers").json()["items"]] == ["a"]
        assert server.send("/identify", A).json()["speaker"] == "a"
    room = resource.RLIM_INFINITY
    with Server(store, before_start=limit, threads=2) as server:
        assert_problem(server.send("/identify", buffer.getvalue()), 413, "too_long")
