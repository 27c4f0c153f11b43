"""Commands for teaching and managing classifiers."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Context, Exit, Option

from earmark.cli import options as o
from earmark.cli.batches import Batch
from earmark.cli.opening import open_store
from earmark.cli.output import (
    all_pages,
    print_items,
    print_json,
    print_table,
    progress_bars,
    save_new,
    warn,
)

if TYPE_CHECKING:
    from earmark.services.earmark import Earmark

app = o.group("")
classifiers = o.listing_group(app, "classifiers", "List classifiers, or manage one.")


@app.command()
def teach(
    context: Context,
    name: Annotated[str, Argument(help="The classifier, new or existing.")],
    paths: Annotated[
        list[Path] | None,
        Argument(
            help="Folders with a subfolder for each class, sheets, or label files and their "
            "audio. None: just retrain."
        ),
    ] = None,
    pattern: o.Pattern = None,
    settings: o.RecipeSettings = None,
    track: o.Track = None,
    channel: o.Channel = None,
    sample_rate: o.SampleRate = None,
    encoding: o.Encoding = None,
    channels: o.Channels = None,
    store: o.Store = None,
    as_json: o.AsJson = False,
) -> None:
    """Add examples to a classifier, and train it."""
    from earmark.audio.folders import labelled_clips

    recipe, batch = o.parse_settings(settings), Batch()
    clips = labelled_clips(paths, pattern) if paths else []
    with open_store(store) as earmark:
        with progress_bars() as progress:
            for done, clip in enumerate(clips, 1):
                part = {"source": clip.source[-200:], **o.part_of(clip), **o.selection(context)}
                batch.attempt(
                    clip,
                    partial(earmark.classifiers.add_examples, name, clip.label, clip.path, **part),
                )
                progress("Adding examples", done / len(clips))
            earmark.classifiers.train(name, progress=progress, **recipe)
        _show(earmark, name, as_json)
    if batch.failed:
        raise Exit(1)


def _show(earmark: "Earmark", name: str, as_json: bool) -> None:
    classifier = earmark.classifiers.get(name)
    if as_json:
        print_json(classifier)
        return
    if classifier.accuracy is not None:
        print(f"Cross-validated accuracy: {classifier.accuracy:.1%}. Rows are the true labels.")
        rows = zip(classifier.labels, classifier.confusion_matrix, strict=True)
        print_table(["", *classifier.labels], ([label, *row] for label, row in rows))
    else:
        print_table(["label", "examples"], classifier.counts.items())
    if classifier.suspects:
        files = {e.id: e.filename for e in all_pages(partial(earmark.classifiers.examples, name))}
        print("\nThese examples may be mislabelled:")
        print_table(
            ["id", "file", "label", "sounds like"],
            (
                (s.example, files.get(s.example), s.label, s.sounds_like)
                for s in classifier.suspects
            ),
        )
    warn(classifier.warnings)


@classifiers.callback(invoke_without_command=True)
def list_classifiers(context: Context, store: o.Store = None, as_json: o.AsJson = False) -> None:
    if o.only_listing(context):
        with open_store(store) as earmark:
            items = all_pages(earmark.classifiers.list)
        if as_json:
            print_json(items)
        else:
            rows = ((c.name, len(c.counts), sum(c.counts.values()), c.accuracy) for c in items)
            print_table(["name", "classes", "examples", "accuracy"], rows)


@classifiers.command()
def show(name: str, store: o.Store = None, as_json: o.AsJson = False) -> None:
    """Print a classifier's accuracy, confusion matrix and doubtful examples."""
    with open_store(store) as earmark:
        _show(earmark, name, as_json)


@classifiers.command()
def examples(name: str, store: o.Store = None, as_json: o.AsJson = False) -> None:
    """List a classifier's examples."""
    with open_store(store) as earmark:
        items = all_pages(partial(earmark.classifiers.examples, name))
    print_items(items, ["id", "label", "filename", "source", "duration_seconds"], as_json)


@classifiers.command()
def audio(
    name: str,
    example: int,
    file: Annotated[Path, Argument(dir_okay=False, help="The FLAC file to create.")],
    store: o.Store = None,
) -> None:
    """Save one of a classifier's examples, to listen to."""
    with open_store(store) as earmark:
        save_new(file, earmark.classifiers.example_audio(name, example).pieces())


@classifiers.command()
def delete(
    name: str,
    example: Annotated[int | None, Option(help="Delete just this example.")] = None,
    store: o.Store = None,
) -> None:
    """Delete a classifier, or one of its examples."""
    with open_store(store) as earmark:
        if example is None:
            earmark.classifiers.delete(name)
        else:
            earmark.classifiers.delete_example(name, example)
