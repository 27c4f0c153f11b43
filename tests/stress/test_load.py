import random
import time
from concurrent.futures import ThreadPoolExecutor

import psutil

from tests.servers import Server
from tests.signals import RATE, enrolment, wav
from tests.stress import sized

VOICE = enrolment("voice-a")


def test_many_clients_see_their_own_writes_through_two_workers(store):
    audio = wav(VOICE[: 3 * RATE])

    def client(number):
        chance, mine, n_requests = random.Random(number), set(), 0
        gallery = f"team {number % 4}"
        # A new connection for each request, so that both workers are reached.
        with server.client(headers={"Connection": "close"}) as http:
            while time.monotonic() < deadline or n_requests < 4:
                name = f"{number}-{chance.randrange(2)}"
                if name in mine:
                    http.delete(f"/speakers/{name}", params={"gallery": gallery}).raise_for_status()
                else:
                    server.send(
                        "/enroll", audio, http, speaker=name, gallery=gallery
                    ).raise_for_status()
                mine ^= {name}
                answer = server.send("/identify", audio, http, gallery=gallery, top_k=100)
                listed = {
                    each["speaker"] for each in answer.raise_for_status().json()["candidates"]
                }
                assert {n for n in listed if n.startswith(f"{number}-")} == mine
                n_requests += 2
        return n_requests

    with Server(store, workers=2) as server, ThreadPoolExecutor(32) as pool:
        deadline = time.monotonic() + sized(4, 300)
        print(sum(pool.map(client, range(32))), "requests")
        assert '"error"' not in server.log


def test_memory_is_flat(store):
    chance, sizes_mb, each = random.Random(0), [], sized(100, 4000)
    with Server(store) as server:
        server.send("/enroll", wav(VOICE), speaker="a").raise_for_status()
        for _ in range(5):
            for _ in range(each):
                audio = wav(VOICE[: int(RATE * 2 ** chance.uniform(0.5, 4))])
                server.send(
                    chance.choice(["/identify", "/classify-clip"]), audio
                ).raise_for_status()
            sizes_mb.append(round(psutil.Process(server.process.pid).memory_info().rss / 1e6))
    print(f"MB after every {each} requests:", sizes_mb)
    assert sizes_mb[-1] - sizes_mb[1] < 30
