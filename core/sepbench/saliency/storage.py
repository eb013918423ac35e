"""The model file: a NumPy `.npz` archive of a JSON header and plain arrays. Nothing in it is ever run."""

import io
import json
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from sepbench.errors import InputError
from sepbench.plugin.parameters import Value
from sepbench.records import Record

Learned: TypeAlias = Mapping[str, NDArray[Any]]

VERSION = 1
MAX_BYTES = 1 << 30
_DAMAGE = (zipfile.BadZipFile, zlib.error, ValueError, LookupError, TypeError, EOFError, MemoryError)


class Header(Record):
    version: int = VERSION
    method: str
    classes: tuple[str, ...]
    params: dict[str, Value]
    arrays: tuple[str, ...]  # the names of arr_0, arr_1 and so on


def write_model(path: Path, header: Header, learned: Learned) -> None:
    archive = io.BytesIO()  # given a path, NumPy would change its extension
    np.savez_compressed(archive, *learned.values(), header=np.bytes_(header.model_dump_json().encode()))
    try:
        path.write_bytes(archive.getvalue())
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror}") from error


def read_model(path: Path) -> tuple[Header, Learned]:
    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
            if (size := sum(member.file_size for member in zipfile.ZipFile(file).infolist())) > MAX_BYTES:
                raise InputError(f"{path} unpacks to {size:,} bytes, and a model's limit is {MAX_BYTES:,}")
            fields = json.loads(bytes(archive["header"]))
            if fields["version"] != VERSION:
                raise InputError(
                    f"{path} is a version {fields['version']!r} model, and this sepbench reads version "
                    f"{VERSION}. Upgrade sepbench"
                )
            header = Header.model_validate(fields)
            return header, {name: archive[f"arr_{index}"] for index, name in enumerate(header.arrays)}
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}") from error
    except _DAMAGE as error:
        raise InputError(f"{path} is not a saliency model, or is damaged") from error
