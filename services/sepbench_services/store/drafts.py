"""Files are written as drafts and then renamed, so that each appears whole or not at all."""

import contextlib
import secrets
import time
from collections.abc import Iterator
from pathlib import Path

from sepbench_services.store.database import Store

_ABANDONED_SECONDS = 3600


@contextlib.contextmanager
def new_draft(store: Store) -> Iterator[Path]:
    """A path to write to. Unless it is published, the file is removed afterwards."""
    draft = store.folder / "drafts" / secrets.token_hex(8)
    with store.explaining_errors():
        draft.parent.mkdir(exist_ok=True)
        try:
            yield draft
        finally:
            draft.unlink(missing_ok=True)


def publish(draft: Path, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft.replace(path)


def remove_abandoned_drafts(store: Store) -> None:
    for draft in store.folder.glob("drafts/*"):
        with contextlib.suppress(FileNotFoundError):  # its writer has just finished
            if draft.stat().st_mtime < time.time() - _ABANDONED_SECONDS:
                draft.unlink()
