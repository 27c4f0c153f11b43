"""Commands that take audio and give an answer."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Context, Exit, Option

from earmark.cli import options as o
from earmark.cli.batches import Batch, side_by_side, unwrapped
from earmark.cli.opening import open_store
from earmark.cli.output import print_items, warn
from earmark.errors import InvalidInputError

if TYPE_CHECKING:
    from earmark.services.earmark import Earmark

_CLIPS_WORTH_A_PROCESS = 4

app = o.group("")


@app.command()
def enroll(
    context: Context,
    paths: Annotated[
        list[Path],
        Argument(
            help="Folders with a subfolder for each speaker, sheets, or label files and their "
            "audio. With --speaker: files."
        ),
    ],
    speaker: Annotated[str | None, Option(help="Enrol every file as this speaker.")] = None,
    gallery: o.Gallery = "default",
    method: Annotated[str | None, Option(help="vb or map.")] = None,
    if_exists: Annotated[str, Option(help="add, replace or fail.")] = "add",
    track: o.Track = None,
    channel: o.Channel = None,
    start: o.Start = None,
    end: o.End = None,
    sample_rate: o.SampleRate = None,
    encoding: o.Encoding = None,
    channels: o.Channels = None,
    store: o.Store = None,
    as_json: o.AsJson = False,
) -> None:
    """Enrol speakers."""
    from earmark.audio.folders import labelled_clips
    from earmark.audio.sheets import Clip

    try:
        clips = (
            [Clip(f, speaker, "") for f in o.find_audio(paths)]
            if speaker
            else labelled_clips(paths)
        )
    except InvalidInputError as error:
        if error.code in ("not_a_folder", "unlabelled_file"):
            error.detail += " To enrol one person, use: earmark enroll --speaker NAME FILE..."
        raise
    part = o.selection(context)
    batch, begun = Batch(), set[str]()
    with open_store(store) as earmark:
        for clip in clips:
            # Only a speaker's first good file may replace them, or find that they exist.
            rule = "add" if clip.label in begun else if_exists
            options = {**o.part_of(clip), **part, "gallery": gallery, "method": method}
            if batch.attempt(
                clip, partial(earmark.enroll, clip.label, clip.path, if_exists=rule, **options)
            ):
                begun.add(clip.label)
    batch.finish(
        as_json,
        ["speaker", "speech so far", "still advised"],
        lambda e: (
            e["speaker"],
            f"{e['speech_seconds']:.1f} s",
            f"{e['remaining_speech_seconds']:.1f} s",
        ),
    )


def _each(earmark: "Earmark", paths: list[Path], answer: Any, **options: Any) -> Batch:
    (first, *others), batch = o.find_audio(paths), Batch()
    work = partial(answer, **o.given(**options))
    batch.attempt(first, partial(work, first))  # Loads the models, for all processes to share.
    with side_by_side(earmark, work, others, _CLIPS_WORTH_A_PROCESS) as outcomes:
        for file, outcome in zip(others, outcomes, strict=True):
            batch.attempt(file, partial(unwrapped, outcome))
    return batch


@app.command()
def identify(
    context: Context,
    paths: o.Files,
    gallery: o.Gallery = "default",
    top_k: Annotated[int, Option(help="How many candidates --json lists.")] = 5,
    among: o.Among = None,
    closed_set: Annotated[bool, Option("--closed-set", help="Assume an enrolled voice.")] = False,
    false_accept_rate: o.Rate = None,
    track: o.Track = None,
    channel: o.Channel = None,
    start: o.Start = None,
    end: o.End = None,
    sample_rate: o.SampleRate = None,
    encoding: o.Encoding = None,
    channels: o.Channels = None,
    store: o.Store = None,
    as_json: o.AsJson = False,
) -> None:
    """Say who is speaking."""
    part = o.selection(context)
    rules = o.given(
        top_k=top_k, among=among, closed_set=closed_set, false_accept_rate=false_accept_rate
    )
    with open_store(store) as earmark:
        batch = _each(earmark, paths, earmark.identify, gallery=gallery, **rules, **part)

    def row(entry: dict[str, Any]) -> tuple[object, ...]:
        best = entry["candidates"][0] if entry["candidates"] else {}
        return entry["speaker"] or "(unknown)", *map(best.get, ["speaker", "posterior", "llr"])

    batch.finish(as_json, ["speaker", "closest", "posterior", "llr"], row)


@app.command()
def verify(
    context: Context,
    speaker: str,
    paths: o.Files,
    gallery: o.Gallery = "default",
    false_accept_rate: o.Rate = None,
    track: o.Track = None,
    channel: o.Channel = None,
    start: o.Start = None,
    end: o.End = None,
    sample_rate: o.SampleRate = None,
    encoding: o.Encoding = None,
    channels: o.Channels = None,
    store: o.Store = None,
    as_json: o.AsJson = False,
) -> None:
    """Say whether this is the named speaker. Exits with 3 if any file is not accepted."""
    part = o.selection(context)
    with open_store(store) as earmark:
        check = partial(earmark.verify, speaker)
        batch = _each(
            earmark, paths, check, gallery=gallery, false_accept_rate=false_accept_rate, **part
        )
    columns = ["accepted", "posterior", "llr"]
    batch.finish(as_json, columns, lambda entry: [entry[column] for column in columns])
    if not all(entry["accepted"] for entry in batch.entries):
        raise Exit(3)


@app.command()
def compare(
    context: Context,
    first: Path,
    second: Path,
    false_accept_rate: o.Rate = None,
    track: o.Track = None,
    channel: o.Channel = None,
    start: o.Start = None,
    end: o.End = None,
    sample_rate: o.SampleRate = None,
    encoding: o.Encoding = None,
    channels: o.Channels = None,
    store: o.Store = None,
    as_json: o.AsJson = False,
) -> None:
    """Say whether one person speaks in both files. Exits with 3 if not."""
    options = o.given(false_accept_rate=false_accept_rate, **o.selection(context))
    with open_store(store) as earmark:
        match = earmark.compare(first, second, **options)
    print_items([match], ["same", "posterior", "llr", "threshold"], as_json)
    if not as_json:
        warn(match.warnings)
    if not match.same:
        raise Exit(3)


@app.command()
def classify(
    context: Context,
    paths: o.Files,
    classifier: o.ClassifierName = "builtin",
    track: o.Track = None,
    channel: o.Channel = None,
    start: o.Start = None,
    end: o.End = None,
    sample_rate: o.SampleRate = None,
    encoding: o.Encoding = None,
    channels: o.Channels = None,
    store: o.Store = None,
    as_json: o.AsJson = False,
) -> None:
    """Say what clips sound like."""
    part = o.selection(context)
    with open_store(store) as earmark:
        batch = _each(earmark, paths, earmark.classify, classifier=classifier, **part)
    batch.finish(
        as_json,
        ["label", "closest", "posterior", "unknown"],
        lambda e: (e["label"] or "(unknown)", *e["classes"][0].values(), e["unknown_posterior"]),
    )
