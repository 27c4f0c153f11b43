"""Many files, on every core, carrying on past a bad one."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

import typer

from earmark.cli.output import as_cell, complain, print_json, print_table
from earmark.errors import EarmarkError, NotFoundError, UnavailableError

if TYPE_CHECKING:
    from pydantic import BaseModel

    from earmark.services.earmark import Earmark

Item = TypeVar("Item")
Result = TypeVar("Result")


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
            complain(f"{as_cell(file)}: {error.detail.removeprefix(f'{file}: ')}")
            self.entries.append(
                {"file": str(file), "error": {"code": error.code, "detail": error.detail}}
            )
            self.failed = True
            return False
        for warning in result["warnings"]:
            complain(f"{as_cell(file)}: warning: {warning['detail']}")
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
def side_by_side(
    earmark: "Earmark", work: Callable[[Item], Result], items: Sequence[Item], least_each: int = 1
) -> Iterator[Iterator[Result | EarmarkError]]:
    """For each item in order, the result or what was wrong. `work` must store nothing.

    A process pays for itself with `least_each` items.
    """
    from earmark.parallel import in_processes

    attempt = partial(_attempt, work)
    n_processes = min(earmark.settings.n_processes(), len(items) // least_each)
    if n_processes < 2:
        yield map(attempt, items)
        return
    earmark.disconnect()
    with in_processes(attempt, items, n_processes) as results:
        yield results


def unwrapped(outcome: Result | EarmarkError) -> Result:
    if isinstance(outcome, EarmarkError):
        raise outcome
    return outcome


def _attempt(work: Callable[[Item], Result], item: Item) -> Result | EarmarkError:
    try:
        return work(item)
    except EarmarkError as error:
        return error
