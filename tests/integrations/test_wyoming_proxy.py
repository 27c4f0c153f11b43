import asyncio
import json
import threading
from contextlib import asynccontextmanager, suppress
from functools import wraps
from types import SimpleNamespace

import psutil
import pytest
from wyoming.client import AsyncTcpClient
from wyoming.info import Describe, Info

from earmark.integrations.commands import Commands
from earmark.integrations.wyoming_proxy import Proxy
from tests.integrations.peers import Command
from tests.integrations.speech_to_text import (
    TEXT,
    SpeechToText,
    command,
    replies,
    request,
    send,
    text_of,
)
from tests.servers import wait_for
from tests.signals import RATE, clip, enrolment, silence


def in_a_loop(test):
    return wraps(test)(lambda **fixtures: asyncio.run(test(**fixtures)))


@asynccontextmanager
async def proxy(upstream, commands, patience_s=60, **options):
    """Yields its port, and the answers that it has told."""
    told = []
    front = Proxy(upstream.url, commands, [told.append], patience_s=patience_s, **options)
    server = await front.start("127.0.0.1", 0)
    try:
        yield server.sockets[0].getsockname()[1], told
    finally:
        server.close()


async def until(condition):
    await asyncio.to_thread(wait_for, condition, 90)


@in_a_loop
async def test_all_passes_unchanged_and_the_answer_comes_first(enrolled):
    async with SpeechToText() as whisper, proxy(whisper, Commands(enrolled)) as (port, told):
        direct = await command(whisper.port, clip("voice-a"))
        assert await command(port, clip("voice-a")) == direct
        assert [answer.speaker for answer in told] == ["voice-a"]
        assert whisper.events == 2 * request(clip("voice-a"))
        async with AsyncTcpClient("127.0.0.1", port) as client:
            await client.write_event(Describe().event())
            assert await client.read_event() == Info().event()


@pytest.mark.parametrize(
    ("option", "texts"),
    [
        ("drop_guests", [TEXT, "", "", ""]),
        ("name_in_transcript", [f"voice-b:{TEXT}", f"guest:{TEXT}", f"guest:{TEXT}", TEXT]),
    ],
)
@in_a_loop
async def test_a_member_a_guest_silence_and_a_failure(enrolled, option, texts):
    commands = Commands(enrolled, false_accept_rate=0.001)
    async with (
        SpeechToText() as whisper,
        proxy(whisper, commands, **{option: True}) as (port, told),
    ):
        said = [await command(port, s) for s in (clip("voice-b"), clip("stranger"), silence(1))]
        said.append(await command(port, clip("voice-b"), width=5))
    assert [events[-1].data["text"] for events in said] == texts
    assert [answer.failed for answer in told] == [False, False, False, True]
    assert (TEXT in str(said[1:])) == (option != "drop_guests")


@in_a_loop
async def test_a_command_goes_through_though_recognition_hangs_or_crashes():
    release = threading.Event()
    hanging = SimpleNamespace(judge=lambda *_, **__: release.wait(60))
    crashing = SimpleNamespace(judge=lambda *_, **__: 1 / 0)
    async with SpeechToText() as whisper:
        for commands, patience_s in ((hanging, 0.01), (crashing, 60)):
            async with proxy(whisper, commands, patience_s) as (port, told):
                assert await text_of(port, silence(1)) == TEXT
                assert [answer.failed for answer in told] == [True]
            release.set()


@in_a_loop
async def test_either_end_may_go_away_within_a_command(enrolled):
    whisper, half = SpeechToText(), request(clip("voice-b"))[:20]
    async with proxy(whisper, Commands(enrolled)) as (port, told):
        client = AsyncTcpClient("127.0.0.1", port)
        async with whisper:
            await client.connect()
            await send(client, half)
            await until(lambda: len(whisper.events) == len(half))
        assert await replies(client) == []
        await client.disconnect()
        async with AsyncTcpClient("127.0.0.1", port) as client:
            await send(client, request(silence(10)))  # As Home Assistant does, before it knows.
            assert [event.data["code"] for event in await replies(client)] == [
                "upstream_unreachable"
            ]
        async with whisper:
            async with AsyncTcpClient("127.0.0.1", port) as client:
                await send(client, half)
            assert await text_of(port, clip("voice-a")) == TEXT
    assert [answer.speaker for answer in told] == ["voice-a"]


@in_a_loop
async def test_enrolling_through_the_satellite_outlasts_a_restart(store, broker, tmp_path):
    async def start():
        front.start("wyoming", whisper.url, "--port", front.port, "--mqtt", broker.url, *options)
        await until(front.serving)
        broker.shows("earmark/voice/availability", "online")

    options = ["--store", store, "--drop-guests", "--enroll-over-mqtt", "--enroll-commands", 2]
    options += ["--patience", 60]
    voice, front = enrolment("voice-a"), Command(tmp_path)
    async with SpeechToText() as whisper:
        with front:
            await start()
            sockets = psutil.Process(front.process.pid).net_connections()
            assert {s.laddr.ip for s in sockets if s.status == "LISTEN"} == {"127.0.0.1"}
            assert await text_of(front.port, clip("voice-a")) == ""
            broker.client.publish("earmark/voice/enroll/set", "Zoë/#")
            broker.shows("earmark/voice/enroll", json.dumps({"name": "Zoë/#"}))
            parts = voice[: 5 * RATE], silence(1), voice[5 * RATE : 10 * RATE]
            assert [await text_of(front.port, part) for part in parts] == [TEXT, "", TEXT]
            assert [line["still_to_enroll"] for line in front.lines] == [None, 1, None, 0]
            broker.shows("earmark/voice/enroll", '{"name": ""}')

            with suppress(ConnectionError):
                async with AsyncTcpClient("127.0.0.1", front.port) as client:
                    await send(client, request(voice)[:20])
                    front.kill()
            broker.shows("earmark/voice/availability", "offline")  # Its last will.
            await start()
            assert await text_of(front.port, clip("voice-a")) == TEXT
            wait_for(lambda: len(broker.names("earmark/voice/speaker")) == 5)
    states = broker.names("earmark/voice/speaker")
    assert states == ["guest", "Zoë/#", "guest", "Zoë/#", "Zoë/#"]
