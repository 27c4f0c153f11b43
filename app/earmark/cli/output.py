"""Tables, JSON, warnings and progress bars."""

import json
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import zip_longest
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import typer

if TYPE_CHECKING:
    from pydantic import BaseModel

    from earmark.services.schemas.results import Notice, Page

T = TypeVar("T")


def complain(message: str) -> None:
    print(message, file=sys.stderr)


def warn(notices: Iterable["Notice"]) -> None:
    for notice in notices:
        complain(f"warning: {notice.detail}")


def print_json(value: Any) -> None:
    print(json.dumps(value, indent=2, default=lambda model: model.model_dump(mode="json")))


def save_new(file: Path, pieces: Iterable[bytes]) -> None:
    """Never over a file that exists, which may be someone's own recording."""
    with file.open("xb") as opened:
        opened.writelines(pieces)


def print_table(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Never cut short. Rich's own tables are slow for a large folder."""
    from rich.cells import cell_len

    lines = [list(columns), *([as_cell(value) for value in row] for row in rows)]
    widths = [max(map(cell_len, column)) for column in zip_longest(*lines, fillvalue="")]
    for number, line in enumerate(lines):
        cells = (c + " " * (width - cell_len(c)) for c, width in zip(line, widths, strict=False))
        typer.secho("  ".join(cells).rstrip(), bold=True if number == 0 else None)


def as_cell(value: object) -> str:
    text = "-" if value is None else f"{value:.3f}" if isinstance(value, float) else str(value)
    return "".join(c if c.isprintable() or c > "\x9f" else "?" for c in text)


def print_items(items: Sequence["BaseModel"], columns: Sequence[str], as_json: bool) -> None:
    if as_json:
        print_json(items)
    else:
        print_table(columns, ([getattr(item, column) for column in columns] for item in items))


def all_pages(fetch: Callable[..., "Page[T]"]) -> list[T]:
    page = fetch(limit=1000)
    items = page.items
    while page.next_cursor:
        page = fetch(limit=1000, cursor=page.next_cursor)
        items += page.items
    return items


@contextmanager
def progress_bars() -> Iterator[Callable[[str, float], None]]:
    """One bar for each stage, on standard error."""
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress, TaskID

    with Progress(
        console=Console(stderr=True), refresh_per_second=2, redirect_stdout=False
    ) as bars:
        tasks: dict[str, TaskID] = {}

        def advance(stage: str, share: float) -> None:
            if stage not in tasks:
                tasks[stage] = bars.add_task(escape(stage), total=1)
            bars.update(tasks[stage], completed=share)

        yield advance
