"""Finding recordings in folders as people keep them."""

import os
from collections.abc import Iterable
from pathlib import Path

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


def labelled_files(roots: Iterable[Path]) -> dict[str, list[Path]]:
    """Each subfolder's name, with its recordings. Equal names under several roots are merged."""
    groups: dict[str, list[Path]] = {}
    for root in roots:
        if not root.is_dir():
            raise InvalidInputError("not_a_folder", f"{root} is not a folder.")
        children = [child for child in sorted(root.iterdir()) if not _is_clutter(child.name)]
        if loose := [child.name for child in children if not child.is_dir()]:
            raise InvalidInputError(
                "unlabelled_file",
                f"{root / loose[0]} has no name to go by. Put each recording in a subfolder "
                "named after its speaker or class.",
            )
        for child in children:
            if files := audio_files([child]):
                groups.setdefault(child.name, []).extend(files)
    if not groups:
        raise InvalidInputError("no_recordings", "No subfolder holds a recording.")
    return groups
