"""The application factory."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from fastapi import FastAPI
from threadpoolctl import threadpool_limits

from earmark import __version__
from earmark.api import problems
from earmark.api.compute import Pools
from earmark.api.description import PROBLEMS, complete_description
from earmark.api.guard import Guard
from earmark.api.load import Load
from earmark.api.observability import Metrics, Observer
from earmark.api.pages import add_pages
from earmark.api.routes import classifiers, jobs, recognition, speakers, stream, system
from earmark.api.warm_up import warm_up
from earmark.services.earmark import Earmark
from earmark.services.jobs.worker import working


def create_app(earmark: Earmark | None = None, load: Load | None = None) -> FastAPI:
    """Without a service, opens the one that the environment describes."""
    earmark, load = earmark or Earmark(upgrade=False), load or Load()
    app = FastAPI(
        title="Earmark",
        summary="Who is speaking, and what a clip sounds like.",
        version=__version__,
        lifespan=_lifespan,
        docs_url=None,
        redoc_url=None,
        servers=[{"url": "."}],  # Beside the description, wherever a proxy has put that.
        redirect_slashes=False,
        responses=PROBLEMS,
    )
    app.state.earmark, app.state.metrics = earmark, Metrics()
    app.state.n_threads = max(1, earmark.settings.threads // load.n_workers)
    for module in (recognition, speakers, classifiers, jobs, stream, system):
        app.include_router(module.router)
    add_pages(app)
    problems.handle_errors(app)
    app.add_middleware(Guard, earmark=earmark, load=load)
    app.add_middleware(Observer, metrics=app.state.metrics)
    complete_description(app)
    return app


@asynccontextmanager
async def _lifespan(app: FastAPI) -> AsyncIterator[None]:
    earmark: Earmark = app.state.earmark
    with (
        earmark,
        threadpool_limits(1),  # The pool's threads already fill the cores.
        Pools(app.state.n_threads) as app.state.pools,
        working(earmark),
    ):
        earmark.preload()
        await warm_up(app, min(4, app.state.n_threads))
        yield
