"""Opening a store for a command, with little waiting."""

import gc
import sys
from contextlib import AbstractContextManager, nullcontext
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from earmark.cli.output import complain
from earmark.errors import InvalidInputError

if TYPE_CHECKING:
    from earmark.services.earmark import Earmark


def import_for_good(module: str) -> None:
    """What imports make lasts to the end. Searching it for garbage, then and on exit, is slow."""
    if module not in sys.modules:
        gc.disable()
        try:
            import_module(module)
        finally:
            gc.freeze()
            gc.enable()


def open_store(
    store: Path | None, *, must_exist: bool = False
) -> "AbstractContextManager[Earmark]":
    """Says so if it creates one, since that may come from a typo or the wrong folder."""
    import_for_good("earmark.services.earmark")
    from earmark.services.earmark import Earmark
    from earmark.services.settings import Settings
    from earmark.services.store import DATABASE_FILE, require_own_database

    settings = Settings.load(store=store)
    if not settings.database_url and not (settings.store / DATABASE_FILE).exists():
        require_own_database(settings.store)
        if must_exist:
            raise InvalidInputError("no_store", f"There is no store in {settings.store.resolve()}.")
        complain(f"Creating a new store in {settings.store.resolve()}.")
    earmark = Earmark(store)
    # Closing would wait for an upgrade. This way the answer comes first, and the exit waits.
    return nullcontext(earmark) if earmark.upgrades.running else earmark
