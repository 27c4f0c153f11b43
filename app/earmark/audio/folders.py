"""Finding recordings in folders as people keep them."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from earmark.audio.sheets import Clip, read_sheet
from earmark.errors import InvalidInputError

# Audio is judged by content, so only what is plainly something else is passed over.
_NOT_AUDIO = {
    *(".txt", ".md", ".rtf", ".pdf", ".doc", ".docx", ".html", ".log", ".srt", ".vtt", ".lab"),
    *(".csv", ".tsv", ".xls", ".xlsx", ".json", ".xml", ".yaml", ".yml", ".ini", ".db", ".cue"),
    *(".jpg", ".jpeg", ".png", ".gif", ".m3u", ".zip", ".py", ".textgrid", ".asd", ".reapeaks"),
}


def _is_clutter(name: str) -> bool:
    return (
        name.startswith(".")
        or name.upper() in ("__MACOSX", "README", "LICENSE", "NOTES")
        or Path(name).suffix.lower() in _NOT_AUDIO
    )


def audio_files(paths: Iterable[Path]) -> list[Path]:
    """The given files, and the recordings anywhere below the given folders."""
    found: list[Path] = []
    for path in paths:
        if not path.is_dir():
            found.append(path)
            continue
        for folder, subfolders, names in os.walk(path, followlinks=True):
            subfolders[:] = sorted(name for name in subfolders if not _is_clutter(name))
            found += [Path(folder, name) for name in sorted(names) if not _is_clutter(name)]
    return found


def labelled_clips(paths: Iterable[Path], pattern: str | None = None) -> list[Clip]:
    """From CSV sheets, and from folders laid out as <label>/<file> or <label>/<source>/<file>.

    `pattern` is a regular expression whose groups `source` and `fold` are found in file names.
    """
    try:
        naming = re.compile(pattern or "")
    except re.error as error:
        raise InvalidInputError("invalid_field", f"The pattern is not valid: {error}.") from error
    clips: list[Clip] = []
    for path in paths:
        if path.is_dir():
            clips += _folder_clips(path, naming)
        elif path.suffix.lower() in (".csv", ".tsv", ".txt"):
            clips += read_sheet(path)
        elif not path.exists():
            raise InvalidInputError("not_a_folder", f"{path} does not exist.")
        else:
            raise InvalidInputError("not_a_folder", f"{path} is neither a folder nor a CSV file.")
    if not clips:
        raise InvalidInputError("no_recordings", "No subfolder holds a recording.")
    return clips


def _folder_clips(root: Path, naming: re.Pattern[str]) -> Iterator[Clip]:
    for file in audio_files([root]):
        label, *below = file.relative_to(root).parts
        if not below:
            raise InvalidInputError(
                "unlabelled_file",
                f"{file} has no name to go by. Put each recording in a subfolder named after its "
                "speaker or class.",
            )
        if not (match := naming.search(file.name)):
            raise InvalidInputError("invalid_field", f"The pattern does not match {file.name}.")
        groups = match.groupdict()
        yield Clip(
            file, label, groups.get("source") or f"{label}/{below[0]}", fold=groups.get("fold")
        )
