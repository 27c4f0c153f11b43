"""Commands for long recordings, and for the archive of those that were remembered."""

import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import BadParameter, Context, Option

from earmark.cli import options as o
from earmark.cli.batches import Batch, side_by_side, unwrapped
from earmark.cli.opening import open_store
from earmark.cli.output import all_pages, print_items, print_table, progress_bars, warn
from earmark.errors import EarmarkError

if TYPE_CHECKING:
    from earmark.services.earmark import Earmark
    from earmark.services.schemas.results import Timeline
    from earmark.services.timelines.exports import Format

app = o.group("")
archive = o.listing_group(
    app, "archive", "List the recordings that were remembered, or delete one."
)


@app.command()
def timeline(
    context: Context,
    paths: o.Files,
    name: Annotated[str | None, Option(help="Of the recording. Default: the file's stem.")] = None,
    remember: Annotated[
        bool, Option("--remember", help="Enrol unknown voices, and keep where everyone speaks.")
    ] = False,
    num_speakers: Annotated[int | None, Option(help="How many people speak, if known.")] = None,
    min_speakers: int | None = None,
    max_speakers: int | None = None,
    gallery: o.Gallery = "default",
    among: o.Among = None,
    classifier: o.ClassifierName = "builtin",
    min_segment_seconds: Annotated[float, Option(help="Shorter segments are merged.")] = 1,
    false_accept_rate: o.Rate = None,
    format_: Annotated[
        Literal["json", "csv", "rttm", "vtt"] | None,
        Option("--format", case_sensitive=False, help="Instead of a table."),
    ] = None,
    out: Annotated[
        Path | None, Option(file_okay=False, help="Write a file for each recording in this folder.")
    ] = None,
    transcript: Annotated[
        Path | None,
        Option(exists=True, dir_okay=False, help="Print this SRT, WebVTT or JSON with speakers."),
    ] = None,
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
    """Say who spoke when, and what sound is on when, in long recordings."""
    options = o.given(
        remember=remember,
        num_speakers=num_speakers,
        min_speakers=min_speakers,
        max_speakers=max_speakers,
        gallery=gallery,
        among=among,
        classifier=classifier,
        min_segment_seconds=min_segment_seconds,
        false_accept_rate=false_accept_rate,
        **o.selection(context),
    )
    format_ = format_ or ("json" if as_json or out else None)
    if transcript and format_:
        raise BadParameter("A transcript is printed in its own format.")
    if len(paths) == 1 and not paths[0].is_dir() and not out:
        _one(paths[0], store, format_, transcript, options | {"name": name})
    elif transcript or name:
        raise BadParameter("--transcript and --name are for one file, without --out.")
    elif format_ in ("csv", "vtt") and not out:
        raise BadParameter(f"For several recordings, --format {format_} needs --out.")
    else:
        _several(_named_files(paths), store, format_, out, options)


def _one(
    file: Path,
    store: Path | None,
    format_: "Format | None",
    transcript: Path | None,
    options: dict[str, Any],
) -> None:
    from earmark.services.schemas.results import Timeline
    from earmark.services.timelines.exports import COLUMNS, entries, export_timeline
    from earmark.services.timelines.transcripts import add_speakers

    cues = transcript.read_bytes() if transcript else None
    if cues is not None:  # A fault in it is found before the long work.
        add_speakers(Timeline(duration_seconds=0, speakers=[], voices=[], sounds=[]), cues)
    with open_store(store) as earmark, progress_bars() as progress:
        result = earmark.timeline(file, progress=progress, **options)
    warn(result.warnings)
    if cues is not None:
        sys.stdout.buffer.write(add_speakers(result, cues).text.encode())
    elif format_:
        print(export_timeline(result, format_), end="")
    else:
        print_table(COLUMNS, entries(result))


def _named_files(paths: list[Path]) -> dict[str, Path]:
    """A name is the path below its folder, with as much more as tells it from the others."""
    from earmark.audio.folders import audio_files

    o.find_audio(paths)
    below = {
        file: file.relative_to(path) if path.is_dir() else Path(file.name)
        for path in paths
        for file in audio_files([path])
    }
    choices = {f: [p.with_suffix(""), p, f.resolve()] for f, p in below.items()}
    counts = Counter(choice for each in choices.values() for choice in set(each))
    return {
        next((c for c in each if counts[c] == 1), each[-1]).as_posix().lstrip("/"): file
        for file, each in choices.items()
    }


def _several(
    files: dict[str, Path],
    store: Path | None,
    format_: "Format | None",
    out: Path | None,
    options: dict[str, Any],
) -> None:
    from earmark.services.timelines.exports import export_timeline

    def deliver(name: str, outcome: "Timeline | EarmarkError") -> "Timeline":
        result = unwrapped(outcome)
        if out:
            target = out / f"{name.replace(':', '')}.{format_}"
            target.parent.mkdir(parents=True, exist_ok=True)
            target.write_text(export_timeline(result, format_ or "json"), encoding="utf-8")
        elif format_ == "rttm":
            print(export_timeline(result, format_), end="")
        elif format_:
            return result
        return result.model_copy(update={"speakers": [], "sounds": [], "events": []})

    batch = Batch()
    with (
        open_store(store) as earmark,
        _timelines(earmark, files, options) as results,
        progress_bars() as progress,
    ):
        for (name, file), result in zip(files.items(), results, strict=True):
            batch.attempt(file, partial(deliver, name, result))
            progress("Building timelines", len(batch.entries) / len(files))
    if format_ == "rttm" and not out:
        batch.entries.clear()
    batch.finish(
        format_ == "json" and not out,
        ["seconds", "voices"],
        lambda entry: (
            round(entry["duration_seconds"]),
            ", ".join(voice["speaker"] or "(unknown)" for voice in entry["voices"]),
        ),
    )


def _timelines(
    earmark: "Earmark", files: dict[str, Path], options: dict[str, Any]
) -> "AbstractContextManager[Iterator[Timeline | EarmarkError]]":
    from earmark.services.schemas.fields import TimelineFields, check

    if check(TimelineFields, options).remember:  # Each must meet the voices of those before it.
        return closing(earmark.timelines.build_each(files.items(), **options))

    def build(recording: tuple[str, Path]) -> "Timeline":
        [outcome] = earmark.timelines.build_each([recording], **options)
        return unwrapped(outcome)

    return side_by_side(earmark, build, list(files.items()))


@archive.callback(invoke_without_command=True)
def list_archive(
    context: Context,
    gallery: o.Gallery = "default",
    store: o.Store = None,
    as_json: o.AsJson = False,
) -> None:
    if o.only_listing(context):
        with open_store(store) as earmark:
            items = all_pages(partial(earmark.archive.list, gallery=gallery))
        print_items(items, ["id", "name", "duration_seconds"], as_json)


@archive.command()
def delete(recording: int, gallery: o.Gallery = "default", store: o.Store = None) -> None:
    """Erase a recording's appearances, by its id. Its speakers stay, with their excerpts."""
    with open_store(store) as earmark:
        earmark.archive.delete(recording, gallery=gallery)
