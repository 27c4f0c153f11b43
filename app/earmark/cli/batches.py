"""Many files, on every core."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING, TypeVar

from earmark.errors import EarmarkError

if TYPE_CHECKING:
    from earmark.services.earmark import Earmark

Item = TypeVar("Item")
Result = TypeVar("Result")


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
