"""Copy a whole store's rows, for backups and for moving between SQLite and PostgreSQL."""

from sqlalchemy import Connection, select, text

from earmark.storage.tables import metadata

_ROWS_AT_ONCE = 20  # A row may hold half an hour of audio.


def copy_rows(source: Connection, target: Connection) -> None:
    """Replace everything in `target`. Counters go along, so that no id is used again."""
    for table in reversed(metadata.sorted_tables):
        target.execute(table.delete())
    for table in metadata.sorted_tables:
        found = source.execute(select(table), execution_options={"yield_per": _ROWS_AT_ONCE})
        for rows in found.mappings().partitions(_ROWS_AT_ONCE):
            target.execute(table.insert(), [dict(row) for row in rows])
        if table.dialect_options["sqlite"]["autoincrement"]:
            _set_counter(target, table.name, _counter(source, table.name))


def _counter(connection: Connection, table: str) -> int:
    query = {
        "sqlite": "SELECT seq FROM sqlite_sequence WHERE name = :table",
        "postgresql": "SELECT pg_sequence_last_value(pg_get_serial_sequence(:table, 'id'))",
    }[connection.dialect.name]
    return connection.scalar(text(query), {"table": table}) or 0


def _set_counter(connection: Connection, table: str, value: int) -> None:
    statements = {
        "sqlite": [
            "DELETE FROM sqlite_sequence WHERE name = :table",
            "INSERT INTO sqlite_sequence VALUES (:table, :value)",
        ],
        "postgresql": ["SELECT setval(pg_get_serial_sequence(:table, 'id'), :value)"],
    }[connection.dialect.name]
    value = max(1, value, _counter(connection, table))
    for statement in statements:
        connection.execute(text(statement), {"table": table, "value": value})
