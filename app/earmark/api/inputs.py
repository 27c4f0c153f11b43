"""A request's fields and files, wherever the client put them."""

import codecs
import io
import tempfile
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import asynccontextmanager
from typing import IO, Any, BinaryIO, cast, get_origin
from urllib.parse import unquote, urlencode

from fastapi import Request, Response
from fastapi.routing import APIRoute
from pydantic import BaseModel
from starlette.concurrency import run_in_threadpool
from starlette.convertors import StringConvertor, register_url_convertor
from starlette.requests import HTTPConnection

from earmark.api.forms import Form, content_type
from earmark.api.text import Pairs, decoded, each_once, json_pairs, query_pairs
from earmark.errors import InvalidInputError
from earmark.services.earmark import Earmark
from earmark.services.schemas.fields import check
from earmark.services.store import os_errors_as_ours

Options = dict[str, Any]

_MULTIPART = "multipart/form-data"
_IN_MEMORY_BYTES = 1 << 19


class _NameConvertor(StringConvertor):
    def convert(self, value: str) -> str:
        return unquote(value)  # The guard left its slashes encoded.


register_url_convertor("name", _NameConvertor())


class Route(APIRoute):
    """FastAPI would ignore a body that a route does not declare. Its fields join the query."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()
        if "requestBody" in (self.openapi_extra or {}):
            return handle

        async def handle_with_body(request: Request) -> Response:
            pairs = await _all_pairs(request)
            for name, value in pairs:
                if not isinstance(value, str | int):
                    detail = f"{name[:80]!a} must be a string or a whole number."
                    raise InvalidInputError("invalid_field", detail)
            query = each_once([(name, str(value)) for name, value in pairs])
            request.scope["query_string"] = urlencode(query).encode()
            return await handle(Request(request.scope, request.receive))

        return handle_with_body


class DirectRoute(APIRoute):
    """For an endpoint that reads its own request, and whose answer needs no second check."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        async def handle(request: Request) -> Response:
            answer: BaseModel = await self.endpoint(request)
            return Response(answer.model_dump_json(by_alias=True), media_type="application/json")

        return handle


def service(connection: HTTPConnection) -> Earmark:
    return cast(Earmark, connection.app.state.earmark)


def options_from(pairs: Pairs, kind: type[BaseModel]) -> Options:
    """The fields that were given, checked against `kind`."""
    lists: dict[str, list[Any]] = {}
    singles: Pairs = []
    for name, value in pairs:
        if name in kind.model_fields and get_origin(kind.model_fields[name].annotation) is list:
            lists.setdefault(name, []).append(value)
        else:
            singles.append((name, value))
    return check(kind, each_once(singles) | lists).model_dump(exclude_unset=True)


async def read_options(request: Request, kind: type[BaseModel]) -> Options:
    """From the query, and from a JSON or form body."""
    return options_from(await _all_pairs(request), kind)


async def _all_pairs(request: Request) -> Pairs:
    pairs = query_pairs(request.scope["query_string"])
    body = (await request.body()).removeprefix(codecs.BOM_UTF8)
    media_type, charset, boundary = content_type(request.headers.get("content-type"))
    if not body.strip():
        return pairs
    if body.lstrip().startswith(b"{"):  # curl -d calls it a form.
        return pairs + json_pairs(decoded(body))
    if media_type == "application/x-www-form-urlencoded":
        return pairs + query_pairs(body, charset)
    if media_type != _MULTIPART:
        raise InvalidInputError("invalid_json", "Send a JSON object or a form.")
    form = Form(boundary, io.BytesIO(), max_files=0)
    form.write(body)
    form.finish()
    return pairs + form.fields


@asynccontextmanager
async def read_audio(
    request: Request, kind: type[BaseModel], *, several: bool = False
) -> AsyncIterator[tuple[list[BinaryIO], Options]]:
    """Files from a form, or else the raw body. They are gone on leaving."""
    with tempfile.SpooledTemporaryFile(_IN_MEMORY_BYTES) as storage:
        yield await read_audio_into(storage, request, kind, several=several)


async def read_audio_into(
    storage: IO[bytes], request: Request, kind: type[BaseModel], *, several: bool = False
) -> tuple[list[BinaryIO], Options]:
    """`storage` receives the files' content and nothing else."""
    pairs = query_pairs(request.scope["query_string"])
    media_type, _, boundary = content_type(request.headers.get("content-type"))
    if media_type != _MULTIPART:
        await _pour(request, storage.write)
        return [cast(BinaryIO, storage)], options_from(pairs, kind)
    form = Form(boundary, storage, service(request).settings.max_files if several else 1)
    await _pour(request, form.write)
    form.finish()
    options = options_from(pairs + form.fields, kind)
    if not form.files:
        raise InvalidInputError(
            "missing_file",
            "Send the audio in the field `file` (curl: -F file=@clip.wav), or as the body.",
        )
    return cast(list[BinaryIO], form.files), options


async def _pour(request: Request, write: Callable[[bytes], object]) -> None:
    n_bytes = 0
    with os_errors_as_ours():
        async for chunk in request.stream():
            n_bytes += len(chunk)
            if n_bytes <= _IN_MEMORY_BYTES:
                write(chunk)
            elif chunk:  # A slow disk must not hold up other requests.
                await run_in_threadpool(write, chunk)
