"""Model bundles in the store: adding, listing and loading them."""

import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any, TypeVar, get_args

from cachetools import LRUCache, cached
from sqlalchemy import Connection

from earmark.bundles import archive
from earmark.errors import NotFoundError, UnavailableError
from earmark.services.schemas.notices import damaged_recording
from earmark.services.schemas.results import Model
from earmark.services.store import Store, os_errors_as_ours
from earmark.sounds.model import SoundModel
from earmark.speakers.model import SpeakerModel
from earmark.storage import models, speakers

BUILTIN_FOLDER = Path(__file__).parents[2] / "builtin"
_MOST_LOADED = 16

Loaded = TypeVar("Loaded", SpeakerModel, SoundModel)


class Registry:
    def __init__(self, store: Store) -> None:
        self._store = store
        # With a condition, threads share one load, and it holds up no other model's requests.
        self._load = cached(LRUCache(_MOST_LOADED), condition=threading.Condition())(self._unpack)
        shipped = [path.read_bytes() for path in sorted(BUILTIN_FOLDER.glob(f"*{archive.SUFFIX}"))]
        ids = [archive.content_id(content) for content in shipped]
        self.shipped = {archive.read_card(c).name: i for i, c in zip(ids, shipped, strict=True)}
        """The built-in models' ids, by name. A kind's default has the kind's name."""
        self.edition = self.shipped.get("sounds", "")
        """Changes with the way that classifiers are trained, since the built-in one is rebuilt."""
        try:
            self._install(dict(zip(ids, shipped, strict=True)))
        except UnavailableError as error:
            # The store must open, so that something can be deleted.
            if error.code != "storage_full" or not self.list():
                raise

    def path_of(self, model_id: str) -> Path:
        return self._store.bundles / f"{model_id}{archive.SUFFIX}"

    def add(self, connection: Connection, content: bytes, *, builtin: bool = False) -> str:
        model_id = archive.content_id(content)
        models.register(connection, model_id, asdict(archive.read_card(content)), builtin)
        self._publish(content, model_id)
        return model_id

    def discard(self, model_id: str) -> None:
        """Delete a model's row, what was derived with it and its file, unless it is in use."""

        def remove(connection: Connection) -> None:
            if models.delete_unused(connection, model_id):
                self.path_of(model_id).unlink(missing_ok=True)

        self._store.erase(remove)

    def list(self) -> list[Model]:
        with self._store.database.read() as connection:
            return [
                present_model(
                    connection, {**row._asdict(), **row.card, "active": row.active or row.taught}
                )
                for row in models.listed(connection)
            ]

    def get(self, id_or_name: str) -> Model:
        """Of several with one name, the newest."""
        known = self.list()
        if found := [model for model in known if id_or_name in (model.id, model.name)]:
            return found[-1]
        names = ", ".join(model.name for model in known[:10])
        raise NotFoundError(
            "unknown_model", f"There is no model {id_or_name!r}. There are: {names}."
        )

    def active_id(self, kind: archive.Kind) -> str:
        model_id = self._store.database.look_up(models.active_id, kind)
        if model_id is None:
            raise UnavailableError("no_model", f"No model for {kind} is installed. Add one.")
        return model_id

    def load(self, model_id: str, kind: type[Loaded]) -> Loaded:
        model = self._load(model_id, kind)
        assert isinstance(model, kind)
        return model

    def load_current(self, find_id: Callable[[], str], kind: type[Loaded]) -> tuple[str, Loaded]:
        """The model that `find_id` names, even if another takes its place just now."""
        while True:
            model_id = find_id()
            try:
                return model_id, self.load(model_id, kind)
            except UnavailableError:
                if find_id() == model_id:
                    raise

    def _unpack(self, model_id: str, kind: type[Loaded]) -> object:
        return archive.read_model(self.read(model_id), kind)

    def read(self, model_id: str) -> bytes:
        if content := intact_bundle(self._store.bundles, model_id):
            return content
        raise UnavailableError(
            "damaged_bundle",
            f"The file of model {model_id} is missing or damaged. Add it again, restore a "
            "backup, or train the classifier again.",
        )

    def _publish(self, content: bytes, model_id: str) -> None:
        with suppress(OSError):
            if self.path_of(model_id).read_bytes() == content:
                return
        with os_errors_as_ours():
            archive.publish(content, self.path_of(model_id))

    def _install(self, shipped: dict[str, bytes]) -> None:
        """The store keeps a copy of each, which serves until a later release's can take over."""
        with self._store.database.read() as connection:
            known = {row.id for row in models.listed(connection)}
        for model_id in shipped.keys() & known:
            self._publish(shipped[model_id], model_id)
        if shipped.keys() <= known:
            return
        with self._store.database.write() as connection:
            before = models.listed(connection)
            new = shipped.keys() - {row.id for row in before}
            for model_id in filter(new.__contains__, shipped):
                self.add(connection, shipped[model_id], builtin=True)
            for kind in get_args(archive.Kind):
                active = next((row for row in before if row.active and row.kind == kind), None)
                heir = self.shipped.get(active.card["name"] if active else kind)
                heir = heir or self.shipped.get(kind)
                # Only when it arrives, so that a user who then goes back stays there.
                if heir not in new or (active and not active.builtin):
                    continue
                if active and kind == "speakers" and speakers.count(connection):
                    models.set_successor(connection, kind, heir)
                else:
                    models.activate(connection, kind, heir)


def intact_bundle(folder: Path, model_id: str) -> bytes | None:
    try:
        content = (folder / f"{model_id}{archive.SUFFIX}").read_bytes()
    except OSError:
        return None
    return content if archive.content_id(content) == model_id else None


def present_model(connection: Connection, details: dict[str, Any]) -> Model:
    """The warnings hold names, so they are never stored with a job's result."""
    rows = speakers.unusable_recordings(connection, details["id"])
    return Model.model_validate({**details, "warnings": [damaged_recording(*row) for row in rows]})
