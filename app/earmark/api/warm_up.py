"""Answer a few requests before the first real one, so that nobody waits for lazy set-up."""

import asyncio
import io

import soundfile
from starlette.types import ASGIApp, Message

from earmark.audio import SAMPLE_RATE_HZ
from earmark.audio.decode import decode
from earmark.samples import SAMPLES

OWN_REQUEST = "earmark.warm_up"
"""A scope key that no client can set. Such requests need no key, and are not logged."""


async def warm_up(app: ASGIApp, n_threads: int) -> None:
    """Runs the whole path, from parsing a form to writing JSON. It stores nothing."""
    head = b'--cut\r\nContent-Disposition: form-data; name="file"; filename="sample"\r\n\r\n'
    wav = io.BytesIO()
    soundfile.write(
        wav, decode(SAMPLES / "clips" / "voice-a.opus").samples, SAMPLE_RATE_HZ, format="WAV"
    )
    body = head + wav.getvalue() + b"\r\n--cut--\r\n"

    async def receive() -> Message:
        return {"type": "http.request", "body": body}

    async def send(message: Message) -> None:
        pass

    headers = [(b"content-type", b"multipart/form-data; boundary=cut")]
    scope = {
        "type": "http",
        "method": "POST",
        "query_string": b"",
        "headers": headers,
        OWN_REQUEST: True,
    }
    for path in ("/identify", "/classify-clip"):
        await asyncio.gather(
            *(app({**scope, "path": path}, receive, send) for _ in range(n_threads))
        )
