"""Logs and metrics. They name routes, never the speakers, keys or audio in a request."""

import json
import logging
import os
import time
import traceback
import uuid
from typing import Any

import prometheus_client as prometheus
from prometheus_client import multiprocess, values
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from earmark.api.deadlines import UnreadError
from earmark.api.problems import Problem
from earmark.api.warm_up import OWN_REQUEST

SHARED_METRICS_VARIABLE = "PROMETHEUS_MULTIPROC_DIR"
LOGGING: dict[str, Any] = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"json": {"()": f"{__name__}.JsonFormatter"}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "json"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {"earmark": {"level": "INFO"}},
}
_METHODS = ("GET", "HEAD", "POST", "PATCH", "DELETE", "WS")

logger = logging.getLogger(__name__)


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        entry = {
            "time": self.formatTime(record, "%Y-%m-%dT%H:%M:%S%z"),
            "level": record.levelname.lower(),
            "message": record.getMessage(),
            **getattr(record, "fields", {}),
        }
        if record.exc_info and record.exc_info[0]:  # An exception's message may quote user data.
            entry["error"] = record.exc_info[0].__name__
            entry["stack"] = traceback.format_tb(record.exc_info[2])
        return json.dumps(entry)


class Metrics:
    def __init__(self) -> None:
        # The library chose on import, before it was known whether workers would share the counts.
        values.ValueClass = values.get_value_class()  # type: ignore[no-untyped-call]
        self._registry = prometheus.CollectorRegistry()
        self.durations = prometheus.Histogram(
            "earmark_request_seconds",
            "Requests, and the time taken to answer them.",
            ["method", "route", "status"],
            registry=self._registry,
        )

    def render(self) -> bytes:
        registry = self._registry
        if SHARED_METRICS_VARIABLE in os.environ:
            registry = prometheus.CollectorRegistry()
            multiprocess.MultiProcessCollector(registry)  # type: ignore[no-untyped-call]
        return prometheus.generate_latest(registry)


class Observer:
    def __init__(self, app: ASGIApp, metrics: Metrics) -> None:
        self._app, self._metrics = app, metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan" or OWN_REQUEST in scope:
            await self._app(scope, receive, send)
            return
        request_id, started, status = uuid.uuid4().hex[:16], time.perf_counter(), 0

        async def tagging(message: Message) -> None:
            nonlocal status
            if message["type"].endswith(("response.start", "accept")):
                status = message.get("status", 101)
                extra = [
                    (b"x-request-id", request_id.encode()),
                    (b"x-content-type-options", b"nosniff"),
                ]
                message["headers"] = [*message.get("headers", []), *extra]
            await send(message)

        try:
            await self._app(scope, receive, tagging)
        except UnreadError:
            status = 408
        except Exception:
            logger.exception("request failed", extra={"fields": {"request_id": request_id}})
            if not status:
                detail = f"The server failed. Its log has the details, under request {request_id}."
                await Problem.of(500, "internal_error", detail).response()(scope, receive, tagging)
        seconds, method = time.perf_counter() - started, scope.get("method", "WS")
        fields = {
            "method": method if method in _METHODS else "other",
            "route": getattr(scope.get("route"), "path_format", "none"),
            "status": status,
        }
        self._metrics.durations.labels(**fields).observe(seconds)
        if fields["route"] != "/health":
            details = {**fields, "request_id": request_id, "ms": round(1000 * seconds, 1)}
            logger.info("request", extra={"fields": details})
