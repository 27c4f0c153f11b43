"""Long work on several cores. NumPy, the codecs and the network release the interpreter's lock."""

import multiprocessing
import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, contextmanager
from functools import cache
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController

from earmark.errors import UnavailableError

Item = TypeVar("Item")
Result = TypeVar("Result")

FORKS = sys.platform == "linux"
"""Windows cannot fork, and macOS's own libraries do not survive it."""

_inherited: list[Callable[[Any], Any]] = []


def in_parallel(
    work: Callable[[Item], Result],
    items: Iterable[Item],
    n_threads: int,
    stop: Callable[[], None] = lambda: None,
) -> Generator[Result, None, None]:
    """Results in order. Unlike `Executor.map`, it reads only a little ahead of its consumer.

    On leaving, `stop` is called before any work that is still running is waited for.
    """
    # BLAS's own threads would fight these for the cores.
    with _libraries().limit(limits=1), ThreadPoolExecutor(n_threads) as pool:
        try:
            yield from _in_order(lambda item: pool.submit(work, item), items, n_threads)
        finally:
            stop()
            pool.shutdown(cancel_futures=True)


@contextmanager
def in_processes(
    work: Callable[[Item], Result], items: Iterable[Item], n_processes: int
) -> Iterator[Iterator[Result]]:
    """Results in order, for short work that holds the interpreter's lock too much for threads.

    The processes are forks, which share all that is loaded, so no connection may be open. Where
    forking is not safe, threads do it after all.
    """
    if not FORKS or n_processes < 2 or threading.active_count() > 1:
        with closing(in_parallel(work, items, n_processes)) as results:
            yield results
        return
    from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor

    context = multiprocessing.get_context("fork")
    with (
        _libraries().limit(limits=1),
        ProcessPoolExecutor(n_processes, context, _inherit, (work,)) as pool,
    ):
        pool.submit(int)  # Forks them all, before the caller starts any thread.
        try:
            yield _in_order(lambda item: pool.submit(_do_inherited, item), items, 4 * n_processes)
        except BrokenProcessPool as error:
            detail = "A process was killed, perhaps for want of memory. Set EARMARK_WORKERS=1."
            raise UnavailableError("worker_failed", detail) from error
        finally:
            pool.shutdown(cancel_futures=True)


def _in_order(
    submit: Callable[[Item], Future[Result]], items: Iterable[Item], n_ahead: int
) -> Iterator[Result]:
    running: deque[Future[Result]] = deque()
    for item in items:
        running.append(submit(item))
        if len(running) > n_ahead:
            yield running.popleft().result()
    while running:
        yield running.popleft().result()


def _inherit(work: Callable[[Any], Any]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Ctrl+C ends it at once, and quietly.
    die_with_parent()
    _inherited.append(work)


def _do_inherited(item: Any) -> Any:
    return _inherited[-1](item)


def die_with_parent(last_words: Callable[[], object] = lambda: None) -> None:
    """Even if that gets a `kill -9`."""

    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            last_words()
            os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


@cache
def _libraries() -> Any:
    return ThreadpoolController()
