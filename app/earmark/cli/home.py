"""Commands that stay running beside a home's cameras, MQTT broker and voice assistant."""

import json
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from datetime import UTC, datetime
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from earmark.cli import options as o
from earmark.cli.opening import open_store
from earmark.cli.output import complain
from earmark.errors import InvalidInputError, missing_extra

if TYPE_CHECKING:
    from pydantic import BaseModel

    from earmark.integrations.listening import Audience
    from earmark.services.earmark import Earmark

app = o.group("")

Mqtt = Annotated[
    str | None,
    Option(envvar="EARMARK_MQTT_URL", help="A broker, as mqtt://USER:PASSWORD@HOST:1883."),
]


@app.command()
def listen(
    sources: Annotated[
        list[str],
        Argument(
            envvar="EARMARK_SOURCES",
            help="RTSP or HTTP addresses, or - for PCM on standard input. NAME= may come first.",
        ),
    ],
    mqtt: Mqtt = None,
    gallery: o.Gallery = "default",
    among: o.Among = None,
    false_accept_rate: o.Rate = None,
    classifier: o.ClassifierName = "builtin",
    sample_rate: o.SampleRate = None,
    encoding: o.Encoding = None,
    channels: o.Channels = None,
    store: o.Store = None,
) -> None:
    """Follow cameras or other live audio, and print events as JSON lines."""
    from earmark.integrations import listening
    from earmark.integrations.sources import parse_sources

    audiences: dict[Any, list[Audience]] = {
        source: [_Lines(source.name)] for source in parse_sources(sources)
    }
    options = o.given(gallery=gallery, among=among, false_accept_rate=false_accept_rate)
    options |= o.given(sample_rate=sample_rate, encoding=encoding, channels=channels)
    with _running(store) as (earmark, stack):
        if mqtt:
            _require("paho", "MQTT")
            from earmark.integrations.home_assistant import Room
            from earmark.services.timelines.live_sounds import event_labels

            labels = event_labels(earmark.classifiers.model_of(classifier)[1])
            for source, told in audiences.items():
                told.append(stack.enter_context(Room(mqtt, source.name, labels)))
        listening.listen(earmark, audiences, threading.Event(), classifier=classifier, **options)


@app.command()
def wyoming(
    upstream: Annotated[
        str,
        Argument(envvar="EARMARK_STT_URL", help="Your speech-to-text server: tcp://HOST:10300."),
    ],
    host: Annotated[str, Option(help="The protocol has no keys: mind who can reach it.")] = (
        "127.0.0.1"
    ),
    port: Annotated[int, Option(min=1, max=65535)] = 10301,
    mqtt: Mqtt = None,
    name: Annotated[str, Option(help="Of the device in Home Assistant.")] = "voice",
    name_in_transcript: Annotated[
        bool, Option("--name-in-transcript", help="Return `NAME: TEXT`.")
    ] = False,
    drop_guests: Annotated[
        bool, Option("--drop-guests", help="Return no text unless the voice is enrolled.")
    ] = False,
    patience: Annotated[
        float, Option(min=0, help="Seconds that a transcript may wait for the speaker's name.")
    ] = 3,
    enroll: Annotated[str | None, Option(help="The next commands are this speaker's.")] = None,
    enroll_over_mqtt: Annotated[
        bool, Option("--enroll-over-mqtt", help="Let whoever can use the broker start that.")
    ] = False,
    enroll_commands: Annotated[int, Option(min=1, help="How many commands are enrolled.")] = 5,
    gallery: o.Gallery = "default",
    among: o.Among = None,
    false_accept_rate: o.Rate = None,
    store: o.Store = None,
) -> None:
    """Stand in front of a speech-to-text server, and say who gives each voice command."""
    _require("wyoming", "Wyoming")
    _require("paho", "MQTT")
    import asyncio

    from earmark.integrations.commands import Commands
    from earmark.integrations.home_assistant import Assistant
    from earmark.integrations.wyoming_proxy import Proxy
    from earmark.services.schemas.fields import check_name

    if enroll_over_mqtt and not mqtt:
        raise InvalidInputError("invalid_field", "`--enroll-over-mqtt` needs `--mqtt`.")
    name = check_name(name)
    options = o.given(gallery=gallery, among=among, false_accept_rate=false_accept_rate)
    with _running(store) as (earmark, stack):
        commands = Commands(earmark, enroll_commands, **options)
        commands.enroll_next(enroll or "")
        audiences: list[Any] = [_Lines(name).tell]
        if mqtt:
            device = Assistant(mqtt, name, commands if enroll_over_mqtt else None)
            audiences.insert(0, stack.enter_context(device).tell)
        proxy = Proxy(upstream, commands, audiences, name_in_transcript, drop_guests, patience)

        async def serve() -> None:
            await proxy.start(host, port)
            complain(f"Listening on {host}, port {port}.")
            await asyncio.Event().wait()

        asyncio.run(serve())


class _Lines:
    def __init__(self, source: str) -> None:
        self._source = source

    def tell(self, event: "BaseModel") -> None:
        time = datetime.now(UTC).isoformat(timespec="milliseconds")
        line = {"source": self._source, "time": time, **event.model_dump()}
        sys.stdout.write(f"{json.dumps(line)}\n")  # In one piece, since threads share it.
        sys.stdout.flush()

    def set_available(self, available: bool) -> None:
        """Standard error has that."""


@contextmanager
def _running(store: Path | None) -> Iterator[tuple["Earmark", ExitStack]]:
    """Ctrl-C and `docker stop` both end it in good order."""
    import logging

    from threadpoolctl import threadpool_limits

    with open_store(store) as earmark, ExitStack() as stack, suppress(KeyboardInterrupt):
        log, handler = logging.getLogger("earmark.integrations"), logging.StreamHandler()
        log.setLevel(logging.INFO)
        log.addHandler(handler)
        stack.callback(log.removeHandler, handler)
        before = signal.signal(signal.SIGTERM, signal.default_int_handler)
        stack.callback(signal.signal, signal.SIGTERM, before)
        stack.enter_context(threadpool_limits(1))
        earmark.preload()
        yield earmark, stack


def _require(module: str, what: str) -> None:
    if not find_spec(module):
        raise missing_extra(f"{what} needs the `home` extra", "home")
