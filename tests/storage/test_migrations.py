from concurrent.futures import ProcessPoolExecutor

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from earmark.storage.database import Database, insert_row
from earmark.storage.schema import migrate
from earmark.storage.tables import keys, metadata
from tests.forks import fork_context


@pytest.fixture(params=["sqlite", "postgresql"])
def url(request, tmp_path):
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path}/test.db"
    return request.getfixturevalue("postgres").new_database()


def open_and_migrate(url, barrier):
    database = Database(url)
    barrier.wait(30)
    migrate(database)


def test_processes_that_start_together_migrate_to_the_current_tables(url):
    context = fork_context()
    with context.Manager() as manager, ProcessPoolExecutor(3, context) as pool:
        list(pool.map(open_and_migrate, [url] * 3, [manager.Barrier(3)] * 3))
    with Database(url).read() as connection:
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []


def test_a_failed_transaction_leaves_nothing(url):
    database = Database(url)
    migrate(database)

    def fail():
        with database.write() as connection:
            insert_row(connection, keys, name="a", scope="admin", digest="")
            raise RuntimeError

    with pytest.raises(RuntimeError):
        fail()
    with database.read() as connection:
        assert connection.execute(keys.select()).all() == []
