"""Stands in front of a Wyoming speech-to-text server, and identifies the speaker meanwhile."""

import asyncio
import logging
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from wyoming.asr import Transcript, TranscriptChunk
from wyoming.audio import AudioChunk, AudioStart, AudioStop
from wyoming.client import AsyncTcpClient
from wyoming.error import Error
from wyoming.event import Event, async_read_event, async_write_event

from earmark.errors import EarmarkError
from earmark.integrations.addresses import split_address
from earmark.integrations.commands import GUEST, Answer, Commands

_DEFAULT_PORT = 10300
_CONNECT_WITHIN_S = _HANG_UP_WITHIN_S = 5
_MOST_BYTES_JUDGED = 2 << 20  # A minute of what Home Assistant sends.
# What the library raises when a peer goes away, or sends something that is no event.
_BROKEN = (OSError, EOFError, KeyError, TypeError, AttributeError)

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Proxy:
    upstream: str
    commands: Commands
    audiences: Sequence[Callable[[Answer], None]] = ()
    """Each is told the answer before the transcript is returned."""
    name_in_transcript: bool = False
    drop_guests: bool = False
    patience_s: float = 3
    """How long a finished transcript waits for its answer."""

    async def start(self, host: str, port: int) -> asyncio.Server:
        parts = split_address(self.upstream, "The speech-to-text server", ["tcp"])

        async def relay(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
            upstream = AsyncTcpClient(parts.hostname or "", parts.port or _DEFAULT_PORT)
            try:
                await _Connection(self, reader, writer, upstream).run()
            finally:
                writer.close()

        return await asyncio.start_server(relay, host, port)

    def rewritten(self, text: str, answer: Answer) -> str:
        if self.drop_guests and not answer.speaker:
            return ""  # Home Assistant ends the run, as when it hears nothing.
        if self.name_in_transcript and text.strip() and not answer.failed:
            # A guest is marked too, or could simply say a name first.
            return f"{answer.speaker or GUEST}: {text.strip()}"
        return text


class _Command:
    """The audio of one request, and the one answer that it gets."""

    def __init__(self, proxy: Proxy) -> None:
        self._proxy, self._pcm = proxy, bytearray()
        self._format: dict[str, Any] = {}
        self._judging: asyncio.Future[Answer] | None = None
        self._overdue = asyncio.Event()

    def add(self, chunk: Event) -> None:
        self._format = self._format or chunk.data
        self._pcm += (chunk.payload or b"")[: _MOST_BYTES_JUDGED - len(self._pcm)]

    def close(self) -> "asyncio.Future[Answer]":
        self._judging = self._judging or asyncio.ensure_future(self._judge_and_tell())
        return self._judging

    async def answer(self) -> Answer:
        timer = asyncio.get_running_loop().call_later(self._proxy.patience_s, self._overdue.set)
        try:
            return await asyncio.shield(self.close())
        finally:
            timer.cancel()

    async def _judge_and_tell(self) -> Answer:
        judging = asyncio.ensure_future(asyncio.to_thread(self._judge, bytes(self._pcm)))
        overdue = asyncio.ensure_future(self._overdue.wait())
        await asyncio.wait([judging, overdue], return_when=asyncio.FIRST_COMPLETED)
        overdue.cancel()
        # A failure is told too, or the last speaker would get the credit for this command.
        answer = judging.result() if judging.done() else Answer(reason="timeout", failed=True)
        for tell in self._proxy.audiences:
            try:
                tell(answer)
            except Exception:
                _log.exception("The answer could not be told.")
        return answer

    def _judge(self, pcm: bytes) -> Answer:
        if not pcm:
            return Answer(reason="empty_audio")
        try:
            rate, width, channels = (self._format[key] for key in ("rate", "width", "channels"))
            return self._proxy.commands.judge(
                pcm, sample_rate=rate, encoding=f"s{8 * int(width)}le", channels=channels
            )
        except EarmarkError as error:
            _log.warning("The speaker could not be identified. %s", error.detail)
            return Answer(reason=error.code, failed=True)
        except Exception:  # Whatever it was, the command must go through.
            _log.exception("The speaker could not be identified.")
            return Answer(reason="internal_error", failed=True)


class _Connection:
    def __init__(
        self,
        proxy: Proxy,
        reader: asyncio.StreamReader,
        writer: asyncio.StreamWriter,
        upstream: AsyncTcpClient,
    ) -> None:
        self._proxy, self._reader, self._writer, self._upstream = proxy, reader, writer, upstream
        # Those that await their transcript, oldest first. The last may still be arriving.
        self._commands: list[_Command] = []

    async def run(self) -> None:
        try:
            await asyncio.wait_for(self._upstream.connect(), _CONNECT_WITHIN_S)
        except OSError:
            await self._refuse()
            return
        pumps = [asyncio.create_task(pump) for pump in (self._requests(), self._replies())]
        try:
            await asyncio.wait(pumps, return_when=asyncio.FIRST_COMPLETED)
        finally:
            for pump in pumps:
                pump.cancel()
            with suppress(OSError):
                await self._upstream.disconnect()

    async def _refuse(self) -> None:
        _log.warning(text := "The speech-to-text server cannot be reached.")
        with suppress(OSError):
            await async_write_event(Error(text, "upstream_unreachable").event(), self._writer)
            self._writer.write_eof()
            # Closing on a client that still sends resets the connection, and the reason is lost.
            async with asyncio.timeout(_HANG_UP_WITHIN_S):
                while await self._reader.read(1 << 16):
                    pass

    async def _requests(self) -> None:
        arriving: _Command | None = None
        with suppress(*_BROKEN):
            while event := await async_read_event(self._reader):
                is_chunk = AudioChunk.is_type(event.type)
                if AudioStart.is_type(event.type) or (is_chunk and not arriving):
                    if arriving in self._commands:  # It was abandoned.
                        self._commands.remove(arriving)
                    self._commands.append(arriving := _Command(self._proxy))
                if arriving and is_chunk:
                    arriving.add(event)
                # It may have answered and hung up already. Its answer must still get through.
                with suppress(OSError):
                    await self._upstream.write_event(event)
                if arriving and AudioStop.is_type(event.type):
                    arriving.close()
                    arriving = None

    async def _replies(self) -> None:
        with suppress(*_BROKEN):
            while event := await self._upstream.read_event():
                if TranscriptChunk.is_type(event.type) and self._proxy.drop_guests:
                    continue  # Whose words these are is not known yet.
                if Error.is_type(event.type):
                    del self._commands[:1]
                if Transcript.is_type(event.type):
                    # A server that finds the end of speech by itself answers before `audio-stop`.
                    command = self._commands.pop(0) if self._commands else _Command(self._proxy)
                    text = self._proxy.rewritten(event.data["text"], await command.answer())
                    event = replace(event, data={**event.data, "text": text})
                await async_write_event(event, self._writer)
