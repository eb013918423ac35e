"""The files that scenes and submissions are made of, found by their content."""

import hashlib
import secrets
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from sepbench.errors import InputError
from sepbench.rpc.caller import Caller
from sepbench.scenes.recipe import Asset
from sepbench_services.store.database import Store

MAX_UPLOAD_BYTES = 4 << 30
SUBMITTER_QUOTA_BYTES = 50 << 30


@contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """A file that appears at `path` whole, or not at all."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_suffix(f".{secrets.token_hex(8)}.partial")
    try:
        with draft.open("xb") as file:
            yield file
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def link_files(store: Store, paths: Mapping[str, Path]) -> None:
    """Note where a local user's files are, by hash, without copying them."""
    rows = [
        (sha, str(path.resolve()), path.stat().st_size, path.stat().st_mtime_ns)
        for sha, path in paths.items()
    ]
    with store.transaction() as database:
        database.executemany(
            """INSERT INTO files (sha256, path, bytes, modified) VALUES (?, ?, ?, ?) ON CONFLICT DO
               UPDATE SET path = excluded.path, modified = excluded.modified WHERE uploader IS NULL""",
            rows,
        )


def save_upload(store: Store, asset: Asset, chunks: Iterable[bytes], uploader: Caller) -> None:
    """The file is named by its checked hash, so a client chooses nothing of its path."""
    limit, reason = MAX_UPLOAD_BYTES, f"the limit of {MAX_UPLOAD_BYTES >> 30} GiB for a file"
    (used,) = store.query("SELECT total(bytes) FROM files WHERE uploader = ?", (uploader.name,)).fetchone()
    if uploader.role != "admin" and SUBMITTER_QUOTA_BYTES - used < limit:
        limit, reason = (
            SUBMITTER_QUOTA_BYTES - used,
            f"a submitter's quota of {SUBMITTER_QUOTA_BYTES >> 30} GiB",
        )
    path = Path("uploads", asset.sha256)
    content, size = hashlib.sha256(), 0
    with store.explaining_errors(), replacing(store.folder / path) as file:
        for chunk in chunks:
            size += len(chunk)
            if size > limit:
                raise InputError(f"{asset.name} is over {reason}")
            content.update(chunk)
            file.write(chunk)
        if content.hexdigest() != asset.sha256:
            raise InputError(f"{asset.name} changed or was cut short while it was uploaded")
    with store.transaction() as database:
        database.execute(
            "REPLACE INTO files VALUES (?, ?, ?, NULL, ?)", (asset.sha256, str(path), size, uploader.name)
        )


def find_file(store: Store, sha256: str) -> Path | None:
    """Where the content is, unless it has been moved or edited."""
    row = store.query("SELECT path, bytes, modified FROM files WHERE sha256 = ?", (sha256,)).fetchone()
    if row is None or not (path := store.folder.joinpath(row[0])).is_file():
        return None
    status = path.stat()
    return path if status.st_size == row[1] and row[2] in (None, status.st_mtime_ns) else None


def locate_file(store: Store, asset: Asset) -> Path:
    path = find_file(store, asset.sha256)
    if path is None:
        raise InputError(f"{asset.name} has been moved or edited, or was never uploaded. Run its suite again")
    return path
