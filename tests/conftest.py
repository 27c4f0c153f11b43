import compileall
import os
import shutil
import uuid
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings
from threadpoolctl import threadpool_limits

import earmark
from earmark import Earmark
from tests.postgres import Postgres, find_programs
from tests.servers import Server
from tests.shortcuts import take_shortcuts
from tests.signals import enrolment, wav

settings.register_profile("seeded", derandomize=True, max_examples=30, deadline=None, database=None)
settings.load_profile("seeded")

DATABASES = ["sqlite", "postgresql"]
SLOW_FOLDERS = {"api", "cli", "console", "integrations", "stress", "training"}


def pytest_sessionstart():
    """Where Python may not write bytecode, every server and command would compile it all again."""
    compileall.compile_dir(Path(earmark.__file__).parent, quiet=2)


def pytest_collection_modifyitems(items):
    """The quick files come last, so that neither worker is left to finish a slow one alone."""
    items.sort(key=lambda item: item.path.parent.name not in SLOW_FOLDERS)


@pytest.fixture(autouse=True, scope="session")
def _shortcuts():
    with pytest.MonkeyPatch.context() as patch:
        take_shortcuts(patch)
        yield


@pytest.fixture(autouse=True, scope="session")
def _isolated():
    for name in [name for name in os.environ if name.startswith("EARMARK_")]:
        del os.environ[name]
    with threadpool_limits(1):
        yield


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(scope="session")
def corpus():
    folder = Path(os.environ.get("CORPUS_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("needs the corpus of real audio; set CORPUS_DATA")
    return folder


@pytest.fixture(scope="session")
def postgres():
    if not (programs := find_programs()):
        assert not os.environ.get("CI"), "CI must have PostgreSQL"
        pytest.skip("needs PostgreSQL's server programs")
    cluster = Postgres(programs)
    yield cluster
    cluster.close()


def _database_url(request):
    return request.getfixturevalue("postgres").new_database() if request.param != "sqlite" else None


@pytest.fixture
def store(tmp_path):
    yield tmp_path / "store"
    shutil.rmtree(tmp_path / "store", ignore_errors=True)  # Each holds copies of the models.


@pytest.fixture(params=DATABASES)
def service(request, store):
    """A fresh store on each kind of database."""
    with Earmark(store, database_url=_database_url(request)) as opened:
        yield opened


@pytest.fixture(scope="session")
def enrolled(tmp_path_factory):
    """Shared: both sample voices in the default gallery. Change only other galleries."""
    with Earmark(tmp_path_factory.mktemp("enrolled")) as opened:
        for name in ("voice-a", "voice-b"):
            opened.enroll(name, wav(enrolment(name)))
        yield opened


def _served(folder, database_url=None):
    with Server(folder, database_url=database_url) as running:
        for name in ("voice-a", "voice-b"):
            running.send("/enroll", wav(enrolment(name)), speaker=name).raise_for_status()
        yield running


@pytest.fixture(scope="session")
def sqlite_server(tmp_path_factory):
    yield from _served(tmp_path_factory.mktemp("served"))


@pytest.fixture(scope="session")
def postgresql_server(tmp_path_factory, postgres):
    yield from _served(tmp_path_factory.mktemp("served"), postgres.new_database())


@pytest.fixture(params=DATABASES)
def server(request):
    """Shared, like `enrolled`, on each kind of database."""
    return request.getfixturevalue(f"{request.param}_server")


@pytest.fixture
def unique():
    """A name for a gallery or classifier that no other test uses."""
    return uuid.uuid4().hex
