"""Commands for running a server and looking after its store."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Context, Option

from earmark.cli import options as o
from earmark.cli.opening import import_for_good, open_store
from earmark.cli.output import complain, print_items, progress_bars, warn

app = o.group("")
models = o.listing_group(app, "models", "List models, or add one and switch to it.")
keys = o.listing_group(app, "keys", "List API keys, or create or revoke one.")

Host = Annotated[str | None, Option(help="Any but loopback needs a key. [default: 127.0.0.1]")]
Port = Annotated[int | None, Option(help="[default: 8000]")]
ModelName = Annotated[str, Argument(help="A model's id or name.")]
_MODEL_COLUMNS = ["id", "kind", "name", "active", "created_at"]


@app.command()
def serve(
    host: Host = None,
    port: Port = None,
    store: o.Store = None,
    workers: Annotated[int | None, Option(help="Processes. [default: by cores and memory]")] = None,
) -> None:
    """Run the HTTP service."""
    import_for_good("earmark.api.server")
    from earmark.api import server

    server.serve(host=host, port=port, store=store, workers=workers)


@app.command()
def demo(host: Host = None, port: Port = None, store: o.Store = None) -> None:
    """Run the service, with sample voices enrolled in the gallery `demo`."""
    import_for_good("earmark.api.demo")
    from earmark.api.demo import serve_demo

    serve_demo(host=host, port=port, store=store)


@app.command()
def backup(folder: Annotated[Path, Argument(help="A new folder.")], store: o.Store = None) -> None:
    """Copy the whole store, even while it is being served."""
    with open_store(store, must_exist=True) as earmark:
        warn(earmark.back_up(folder))
    print(f"Backed up to {folder}.")


@app.command()
def restore(
    folder: Annotated[Path, Argument(help="A backup, or another SQLite store.")],
    replace: Annotated[bool, Option("--replace", help="Even if this store is not empty.")] = False,
    revive_erased: Annotated[
        bool, Option("--revive-erased", help="Also those who were erased since the backup.")
    ] = False,
    allow_damage: Annotated[
        bool, Option("--allow-damage", help="Even if a part of the backup is damaged.")
    ] = False,
    store: o.Store = None,
) -> None:
    """Replace everything in the store with a backup, even while it is being served."""
    from earmark.services.earmark import Earmark

    options = {"replace": replace, "revive_erased": revive_erased, "allow_damage": allow_damage}
    warn(Earmark.restore_into(store, folder, **options))
    with open_store(store):  # An older backup now moves to this version's models.
        print(f"Restored from {folder}.")


@models.callback(invoke_without_command=True)
def list_models(context: Context, store: o.Store = None, as_json: o.AsJson = False) -> None:
    if o.only_listing(context):
        with open_store(store) as earmark:
            print_items(earmark.models.list().items, _MODEL_COLUMNS, as_json)


@models.command()
def add(bundle: Path, store: o.Store = None, as_json: o.AsJson = False) -> None:
    """Copy a bundle from `earmark train` into the store."""
    with open_store(store) as earmark:
        print_items([earmark.models.add(bundle)], _MODEL_COLUMNS, as_json)


@models.command()
def use(model: ModelName, store: o.Store = None, as_json: o.AsJson = False) -> None:
    """Switch to a model, rebuilding every speaker. To roll back, use the earlier one."""
    with open_store(store) as earmark, progress_bars() as progress:
        chosen = earmark.models.use(model, progress=progress)
    warn(chosen.warnings)
    print_items([chosen], _MODEL_COLUMNS, as_json)


@models.command()
def delete(model: ModelName, store: o.Store = None) -> None:
    """Delete a model that is not in use, and what was derived with it."""
    with open_store(store) as earmark:
        earmark.models.delete(model)


@keys.callback(invoke_without_command=True)
def list_keys(context: Context, store: o.Store = None, as_json: o.AsJson = False) -> None:
    if o.only_listing(context):
        with open_store(store) as earmark:
            print_items(earmark.keys.list().items, ["name", "scope", "created_at"], as_json)


@keys.command()
def create(
    name: str, scope: Literal["admin", "recognition"] = "admin", store: o.Store = None
) -> None:
    """Print a new key, once. From then on every request needs a key."""
    with open_store(store) as earmark:
        print(earmark.keys.create(name, scope))
        complain(f"It guards only servers of the store {earmark.settings.store.resolve()}.")


@keys.command()
def revoke(name: str, store: o.Store = None) -> None:
    """Running servers stop taking the key within a second."""
    with open_store(store) as earmark:
        earmark.keys.revoke(name)
        if not earmark.keys.ring():
            complain("No key is left, so every request is refused. Create one.")
