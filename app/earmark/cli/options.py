"""Options that several commands share."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from earmark.errors import InvalidInputError

if TYPE_CHECKING:
    from earmark.audio.sheets import Clip


Store = Annotated[Path | None, Option(help="The data folder. [default: models_store]")]
Gallery = Annotated[str, Option(help="The set of speakers.")]
AsJson = Annotated[bool, Option("--json", help="Print JSON instead of a table.")]
Files = Annotated[list[Path], Argument(help="Audio files, or folders of them.")]
Labelled = Annotated[
    list[Path],
    Argument(
        help="Folders with a subfolder for each label, sheets, or label files and their audio."
    ),
]
Pattern = Annotated[
    str | None,
    Option(help="A regular expression that finds (?P<source>...) and (?P<fold>...) in file names."),
]
Track = Annotated[int | None, Option(help="Use one sound track, counted from 0. Default: all.")]
Channel = Annotated[int | None, Option(help="Use one channel, counted from 0.")]
Start = Annotated[float | None, Option(help="Seconds from the start of the file.")]
End = Annotated[float | None, Option(help="Seconds from the start of the file.")]
SampleRate = Annotated[int | None, Option(help="Of headerless PCM.")]
Encoding = Annotated[str | None, Option(help="Of headerless audio, such as s16le, ulaw or gsm.")]
Channels = Annotated[int | None, Option(help="Of headerless PCM, interleaved.")]
Among = Annotated[list[str] | None, Option(help="Consider only this speaker. May be repeated.")]
Rate = Annotated[float | None, Option(help="The chance that a stranger gets a name.")]
ClassifierName = Annotated[str, Option(help="A classifier that you taught.")]
RecipeSettings = Annotated[
    list[str] | None,
    Option("--set", metavar="NAME=VALUE", help="A training setting, such as method=vb-gmm-ubm."),
]


def group(summary: str) -> typer.Typer:
    return typer.Typer(
        help=summary,
        no_args_is_help=True,
        rich_markup_mode=None,
        add_completion=False,
        pretty_exceptions_enable=False,
    )


def listing_group(parent: typer.Typer, name: str, summary: str) -> typer.Typer:
    """A command that lists things, and has subcommands that manage them."""
    child = typer.Typer(help=summary)
    parent.add_typer(child, name=name)
    return child


def only_listing(context: typer.Context) -> bool:
    """`speakers --gallery x delete y` must not quietly delete from the default gallery."""
    if context.invoked_subcommand is None:
        return True
    if any(
        context.params[option.name] != option.default
        for option in context.command.params
        if option.name
    ):
        raise typer.BadParameter(f"Put options after `{context.invoked_subcommand}`.")
    return False


def given(**options: Any) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


def selection(context: typer.Context) -> dict[str, Any]:
    """Those of the command's options that choose a part of the audio, or describe it."""
    from earmark.services.schemas.fields import AudioFields

    return given(**{name: context.params.get(name) for name in AudioFields.model_fields})


def part_of(clip: "Clip") -> dict[str, Any]:
    return {"channel": clip.channel, "start": clip.start, "end": clip.end}


def parse_settings(pairs: Iterable[str] | None) -> dict[str, Any]:
    from earmark.services.schemas.fields import check
    from earmark.sounds.recipe import Recipe

    values = {
        name.replace("-", "_"): value for name, _, value in (p.partition("=") for p in pairs or [])
    }
    return check(Recipe, values).model_dump(exclude_unset=True)


def find_audio(paths: list[Path]) -> list[Path]:
    from earmark.audio.folders import audio_files

    if files := audio_files(paths):
        return files
    raise InvalidInputError("no_recordings", "Those folders hold no recordings.")
