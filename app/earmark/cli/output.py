"""Tables, JSON, progress bars, and batches that carry on past a bad file."""

import json
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import zip_longest
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import typer

from earmark.errors import EarmarkError, NotFoundError, UnavailableError

if TYPE_CHECKING:
    from pydantic import BaseModel

    from earmark.services.schemas.results import Page

T = TypeVar("T")


def complain(message: str) -> None:
    print(message, file=sys.stderr)


def print_json(value: Any) -> None:
    print(json.dumps(value, indent=2, default=lambda model: model.model_dump(mode="json")))


def save_new(file: Path, pieces: Iterable[bytes]) -> None:
    """Never over a file that exists, which may be someone's own recording."""
    with file.open("xb") as opened:
        opened.writelines(pieces)


def print_table(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Never cut short. Rich's own tables are slow for a large folder."""
    from rich.cells import cell_len

    lines = [list(columns), *([_cell(value) for value in row] for row in rows)]
    widths = [max(map(cell_len, column)) for column in zip_longest(*lines, fillvalue="")]
    for number, line in enumerate(lines):
        cells = (c + " " * (width - cell_len(c)) for c, width in zip(line, widths, strict=False))
        typer.secho("  ".join(cells).rstrip(), bold=True if number == 0 else None)


def _cell(value: object) -> str:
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


class Batch:
    """Collects a result or an error for each file."""

    def __init__(self) -> None:
        self.entries: list[dict[str, Any]] = []
        self.failed = False

    def attempt(self, file: object, work: Callable[[], "BaseModel"]) -> bool:
        try:
            result = work().model_dump(mode="json")
        except EarmarkError as error:
            if isinstance(error, NotFoundError | UnavailableError):
                raise  # It would be the same for every file.
            complain(f"{_cell(file)}: {error.detail.removeprefix(f'{file}: ')}")
            self.entries.append(
                {"file": str(file), "error": {"code": error.code, "detail": error.detail}}
            )
            self.failed = True
            return False
        for warning in result["warnings"]:
            complain(f"{_cell(file)}: warning: {warning['detail']}")
        self.entries.append({"file": str(file), **result})
        return True

    def finish(
        self,
        as_json: bool,
        columns: Sequence[str],
        row: Callable[[dict[str, Any]], Sequence[object]],
    ) -> None:
        if as_json:
            print_json(self.entries)
        elif rows := [(e["file"], *row(e)) for e in self.entries if "error" not in e]:
            print_table(["file", *columns], rows)
        if self.failed:
            raise typer.Exit(1)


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
