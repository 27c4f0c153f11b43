"""Several workers on one port. One that dies is replaced, and none outlives this process."""

import gc
import logging.config
import multiprocessing
import os
import shutil
import signal
import socket
import tempfile
import time
from multiprocessing.connection import wait
from typing import Any

from threadpoolctl import threadpool_limits

from earmark.api.load import Load
from earmark.api.observability import LOGGING, SHARED_METRICS_VARIABLE
from earmark.api.worker import Worker
from earmark.errors import UnavailableError
from earmark.parallel import FORKS, die_with_parent
from earmark.services.earmark import Earmark
from earmark.services.settings import Settings

_STOPS = (signal.SIGINT, signal.SIGTERM)
_LOOK_EVERY_S, _RETRY_AFTER_S = 0.2, 1
_IN_MEMORY = "/dev/shm"  # Where a full or read-only disk cannot stop the counting.

logger = logging.getLogger(__name__)


def supervise(earmark: Earmark, listener: socket.socket, n_workers: int, greeting: str) -> None:
    logging.config.dictConfig(LOGGING)
    if FORKS:  # The workers then share the pages of the libraries, models and galleries.
        with threadpool_limits(1):
            earmark.preload()
        gc.freeze()
    earmark.disconnect()
    context: Any = multiprocessing.get_context("fork" if FORKS else "spawn")
    load, stopping = Load(n_workers), list[int]()

    def start(number: int, greeting: str = "") -> Any:
        arguments = earmark if FORKS else earmark.settings, load, number, listener, greeting
        process = context.Process(target=_work, args=arguments)
        process.start()
        return process

    def replace(number: int) -> None:
        was_ready = load.turns[number]
        if not was_ready and workers[number] in first:
            raise UnavailableError("worker_failed", "A worker could not start. Its log says why.")
        logger.warning("A worker ended with %s, and is replaced", workers[number].exitcode)
        load.forget(number)
        time.sleep(0 if was_ready else _RETRY_AFTER_S)
        workers[number] = start(number)

    for stop in _STOPS:
        signal.signal(stop, lambda number, _: stopping.append(number))
    place = _IN_MEMORY if os.access(_IN_MEMORY, os.W_OK) else None
    with tempfile.TemporaryDirectory(prefix="earmark-", dir=place) as metrics:
        os.environ[SHARED_METRICS_VARIABLE] = metrics
        first = [start(number, "" if number else greeting) for number in range(n_workers)]
        workers = list(first)
        try:
            while not stopping:
                wait([worker.sentinel for worker in workers], _LOOK_EVERY_S)
                for number, worker in enumerate(workers):
                    if not worker.is_alive() and not stopping:
                        replace(number)
        finally:
            listener.close()
            # Again and again, since one that has only just been forked does not hear it yet.
            while running := [worker for worker in workers if worker.is_alive()]:
                for worker in running:
                    worker.terminate()
                running[0].join(_RETRY_AFTER_S)


def _work(
    service: Earmark | Settings, load: Load, number: int, listener: socket.socket, greeting: str
) -> None:
    for stop in _STOPS:
        signal.signal(stop, signal.SIG_DFL)
    # An orphan would keep the port from the next server.
    die_with_parent(lambda: shutil.rmtree(os.environ[SHARED_METRICS_VARIABLE], ignore_errors=True))
    if isinstance(service, Settings):
        service = Earmark(upgrade=False, **service.model_dump())
    load.worker = number
    Worker(service, load, greeting, listener).work()
