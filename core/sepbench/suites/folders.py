"""Looking into one folder, without walking a whole corpus."""

import os
from pathlib import Path
from typing import NamedTuple

from sepbench.audio import SUFFIXES
from sepbench.errors import InputError


class Listing(NamedTuple):
    folders: list[Path]
    audio: list[Path]


def list_folder(folder: Path) -> Listing:
    """Sorted by name, without hidden entries and files that are not audio."""
    try:
        entries = sorted((entry.name, entry.is_dir()) for entry in os.scandir(folder))
    except OSError as error:
        raise InputError(f"{folder} cannot be read: {error.strerror}") from error
    listing = Listing([], [])
    for name, is_folder in entries:
        if name.startswith((".", "__MACOSX")):
            continue
        if is_folder:
            listing.folders.append(folder / name)
        elif (folder / name).suffix.lower() in SUFFIXES:
            listing.audio.append(folder / name)
    return listing


def subfolder(folder: Path, name: str) -> Path | None:
    """The folder called `name`, in any letter case."""
    return next((part for part in list_folder(folder).folders if part.name.lower() == name), None)
