"""Commands for enrolled speakers and their galleries."""

import json
import sys
from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Context, Option

from earmark.cli import options as o
from earmark.cli.opening import open_store
from earmark.cli.output import all_pages, complain, print_items, print_json, save_new

app = o.group("")
speakers = o.listing_group(app, "speakers", "List enrolled speakers, or manage one.")
galleries = o.listing_group(app, "galleries", "List galleries, or manage one.")


@speakers.callback(invoke_without_command=True)
def list_speakers(
    context: Context,
    gallery: o.Gallery = "default",
    store: o.Store = None,
    as_json: o.AsJson = False,
) -> None:
    if o.only_listing(context):
        with open_store(store) as earmark:
            items = all_pages(partial(earmark.speakers.list, gallery=gallery))
        print_items(items, ["speaker", "display_name", "method", "speech_seconds"], as_json)


@speakers.command()
def show(speaker: str, gallery: o.Gallery = "default", store: o.Store = None) -> None:
    """Print a speaker and their recordings, as JSON."""
    with open_store(store) as earmark:
        print_json(earmark.speakers.get(speaker, gallery=gallery))


@speakers.command()
def update(
    speaker: str,
    display_name: str | None = None,
    metadata: Annotated[
        str | None, Option(help="A JSON object, which replaces the old one.")
    ] = None,
    gallery: o.Gallery = "default",
    store: o.Store = None,
) -> None:
    """Set a speaker's display name or metadata."""
    try:
        changes = o.given(display_name=display_name, metadata=metadata and json.loads(metadata))
    except ValueError as error:
        raise BadParameter(f"--metadata is not JSON: {error}") from error
    with open_store(store) as earmark:
        print_json(earmark.speakers.update(speaker, gallery=gallery, **changes))


@speakers.command()
def rename(
    speaker: str,
    to: str,
    to_gallery: Annotated[str | None, Option(help="Move them to this gallery.")] = None,
    if_exists: Annotated[str, Option(help="fail, or merge with that speaker.")] = "fail",
    gallery: o.Gallery = "default",
    store: o.Store = None,
    as_json: o.AsJson = False,
) -> None:
    """Rename a speaker, move them, or merge them into another."""
    options = {"gallery": gallery, "to_gallery": to_gallery, "if_exists": if_exists}
    with open_store(store) as earmark:
        renamed = earmark.speakers.rename(speaker, to, **options)
    print_items([renamed], ["speaker", "gallery", "speech_seconds"], as_json)


@speakers.command()
def appearances(
    speaker: str, gallery: o.Gallery = "default", store: o.Store = None, as_json: o.AsJson = False
) -> None:
    """List everywhere a speaker speaks in the recordings that were remembered."""
    with open_store(store) as earmark:
        items = all_pages(partial(earmark.speakers.appearances, speaker, gallery=gallery))
    print_items(items, ["recording", "start", "end", "posterior"], as_json)


@speakers.command()
def audio(
    speaker: str,
    file: Annotated[Path, Argument(dir_okay=False, help="The FLAC file to create.")],
    recording: Annotated[int | None, Option(help="Its id. Default: the first.")] = None,
    gallery: o.Gallery = "default",
    store: o.Store = None,
) -> None:
    """Save one of a speaker's recordings, to listen to."""
    with open_store(store) as earmark:
        if recording is None:
            recording = earmark.speakers.get(speaker, gallery=gallery).recordings[0].id
        save_new(file, earmark.speakers.audio(speaker, recording, gallery=gallery).pieces())


@speakers.command()
def export(speaker: str, gallery: o.Gallery = "default", store: o.Store = None) -> None:
    """Print everything that is held on a speaker, as JSON."""
    with open_store(store) as earmark:
        sys.stdout.buffer.writelines(earmark.speakers.export_json(speaker, gallery=gallery))
    print()


@speakers.command()
def delete(
    speaker: str,
    recording: Annotated[int | None, Option(help="Delete just this recording.")] = None,
    gallery: o.Gallery = "default",
    store: o.Store = None,
) -> None:
    """Erase a speaker, or one of their recordings."""
    with open_store(store) as earmark:
        if recording is None:
            earmark.speakers.delete(speaker, gallery=gallery)
        else:
            earmark.speakers.delete_recording(speaker, recording, gallery=gallery)


@galleries.callback(invoke_without_command=True)
def list_galleries(context: Context, store: o.Store = None, as_json: o.AsJson = False) -> None:
    if o.only_listing(context):
        with open_store(store) as earmark:
            items = all_pages(earmark.galleries.list)
        print_items(items, ["name", "speakers", "false_accept_rate"], as_json)
        for gallery in items:
            for notice in gallery.warnings:
                complain(f"{gallery.name}: warning: {notice.detail}")


@galleries.command("update")
def update_gallery(name: str, false_accept_rate: o.Rate = None, store: o.Store = None) -> None:
    """Set a gallery's false accept rate. Without one, it returns to the defaults."""
    with open_store(store) as earmark:
        print_json(earmark.galleries.update(name, false_accept_rate=false_accept_rate))


@galleries.command()
def forget_calibration(name: str, store: o.Store = None) -> None:
    """Undo `earmark calibrate`."""
    with open_store(store) as earmark:
        print_json(earmark.galleries.forget_calibration(name))


@galleries.command("delete")
def delete_gallery(name: str, store: o.Store = None) -> None:
    """Erase a gallery and all its speakers."""
    with open_store(store) as earmark:
        earmark.galleries.delete(name)


@app.command()
def calibrate(
    paths: o.Labelled,
    gallery: o.Gallery = "default",
    store: o.Store = None,
    as_json: o.AsJson = False,
) -> None:
    """Refit a gallery's probabilities on your own recordings, from other days than enrolment."""
    with open_store(store) as earmark:
        fit = earmark.calibrate(*paths, gallery=gallery)
    print_items([fit], ["scale", "shift", "margin"], as_json)
    complain(f"Saved for the gallery {gallery!r}.")
