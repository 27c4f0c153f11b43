import itertools
import random
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import httpx
import numpy as np
import psycopg
import pytest

from earmark import Earmark
from tests.errors import assert_problem
from tests.servers import Server, wait_for
from tests.signals import RATE, clip, enrolment, sound, wav
from tests.stress import sized

A = wav(clip("voice-a"))
PAIR = [wav(enrolment("voice-a")[start * RATE : (start + 2) * RATE]) for start in (0, 4)]


def enrol_until_it_dies(server, names, acknowledged):
    with server.client() as http, suppress(httpx.TransportError):
        for name in names:
            server.send("/enroll", PAIR, http, speaker=name).raise_for_status()
            acknowledged.append(name)


def kill_during_enrolment(server, names, acknowledged, delay_s):
    before = len(acknowledged)
    with ThreadPoolExecutor(3) as pool:
        clients = [pool.submit(enrol_until_it_dies, server, names, acknowledged) for _ in range(3)]
        try:
            wait_for(lambda: len(acknowledged) > before)
            time.sleep(delay_s)
        finally:
            server.kill()
    for client in clients:
        client.result()


def assert_all_whole(service, acknowledged):
    stored = service.speakers.list(limit=1000)
    assert stored.next_cursor is None
    assert set(acknowledged) <= {speaker.speaker for speaker in stored.items}
    assert {len(speaker.recordings) for speaker in stored.items} == {2}
    llrs = [candidate.llr for candidate in service.identify(A, top_k=1000).candidates]
    assert len(llrs) == len(stored.items)
    assert np.ptp(llrs) < 0.01  # All were enrolled from the same audio.


def test_kills_lose_no_acknowledged_enrolment(store):
    server, chance = Server(store), random.Random(0)
    names, acknowledged, total = map(str, itertools.count()), [], 0
    for kill in range(1, sized(3, 200) + 1):
        kill_during_enrolment(server.start(), names, acknowledged, chance.uniform(0, 0.15))
        if kill % sized(3, 20) == 0:
            with Earmark(store) as service:
                assert_all_whole(service, acknowledged)
                service.galleries.delete("default")
            total += len(acknowledged)
            acknowledged.clear()
    print(f"{kill} kills, {total} acknowledged enrolments")


def test_a_switch_cut_off_by_a_kill_is_taken_over(store):
    with Earmark(store) as service:
        names = [service.enroll(str(n), PAIR).speaker for n in range(40)]
        server = Server(store, job_lease_s=1).start()
        job = server.http.post("/models/speakers-gmm/use").json()
        wait_for(lambda: len(service.speakers.export("1").derived) > 4)
        server.kill()
        assert service.jobs.get(job["id"]).status == "running"
        service.speakers.delete(names.pop(0))
        names.append(service.enroll("late", PAIR).speaker)
        with server:
            model = server.finished(job)["result"]["id"]
        assert_all_whole(service, names)
        assert len(service.speakers.list().items) == len(names)
        assert service.identify(A).model == model


@pytest.fixture
def replicas(postgres, store):
    url = postgres.new_database()
    servers = [Server(store, database_url=url, job_lease_s=1) for _ in range(2)]
    yield servers
    for server in servers:
        if hasattr(server, "process") and server.process.poll() is None:
            server.kill()


def test_two_servers_act_as_one_when_either_dies(replicas, store):
    doomed, survivor = replicas
    url, acknowledged = doomed.settings["database_url"], []
    with Earmark(store, database_url=url) as service:
        for label in ("beep", "wind"):
            service.classifiers.add_examples("own", label, [wav(sound(label, n)) for n in range(3)])
        job = {"id": service.classifiers.start_training("own").id}
        with psycopg.connect(url) as holding:
            holding.execute("LOCK TABLE examples")  # So the job is unfinished at the kill.
            doomed.start()
            wait_for(lambda: service.jobs.get(job["id"]).status == "running")
            kill_during_enrolment(doomed, map(str, itertools.count()), acknowledged, 0.1)
        assert service.jobs.get(job["id"]).status == "running"
        assert survivor.start().finished(job)["status"] == "succeeded"
        assert_all_whole(service, acknowledged)
    doomed.start().send("/enroll", wav(enrolment("voice-b")), speaker="b").raise_for_status()
    assert survivor.send("/identify", wav(clip("voice-b"))).json()["speaker"] == "b"
    heard = doomed.send("/classify-clip", wav(sound("beep", 99)), classifier="own")
    assert heard.json()["label"] == "beep"


def test_a_store_moves_to_postgresql_and_outlives_an_outage(replicas, postgres, enrolled):
    server = replicas[0].start()
    with Earmark(server.store, database_url=server.settings["database_url"]) as service:
        service.restore(enrolled.settings.store)
    assert server.send("/identify", A).json()["speaker"] == "voice-a"
    postgres.stop()
    try:
        assert_problem(server.send("/identify", A), 503, "storage_unavailable")
    finally:
        postgres.start()
    assert server.send("/enroll", A, speaker="new").is_success
