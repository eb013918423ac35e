"""Opening the store, and writing to it safely."""

import fcntl
import os
import sqlite3
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from sepbench.errors import InputError, ServiceError

# Script N takes a store from format version N to N + 1.
_MIGRATIONS = (Path(__file__).with_name("schema.sql"),)
FORMAT_VERSION = len(_MIGRATIONS)
_BUSY_SECONDS = 120
_KEPT_LOG_BYTES = 16 << 20  # or the log would stay as large as the largest run made it


def store_folder(given: Path | None) -> Path:
    return (given or Path(os.environ.get("SEPBENCH_STORE") or ".sepbench")).expanduser().resolve()


class Store:
    """A folder of results. Threads and processes may share it, on a local file system."""

    def __init__(self, folder: Path, *, create: bool = True) -> None:
        self.folder = folder
        self._file = folder / "results.sqlite"
        self._threads = threading.local()
        self._writer = threading.Lock()  # SQLite's own waiting sleeps for milliseconds at a time
        if not create and not self._file.exists():
            raise InputError(
                f"{folder} holds no results. Start with `sepbench run`, or pass --store or --server"
            )
        with self.explaining_errors():
            folder.mkdir(parents=True, exist_ok=True)
            if self._version() != FORMAT_VERSION:
                self._migrate()

    def query(self, sql: str, values: Sequence[object] | Mapping[str, object] = ()) -> sqlite3.Cursor:
        """Run one statement on this thread's connection. Rows are tuples."""
        if not hasattr(self._threads, "connection"):
            connection = sqlite3.connect(self._file, timeout=_BUSY_SECONDS, isolation_level=None)
            connection.execute("PRAGMA synchronous = NORMAL")
            connection.execute(f"PRAGMA journal_size_limit = {_KEPT_LOG_BYTES}")
            self._threads.connection = connection
        cursor: sqlite3.Cursor = self._threads.connection.execute(sql, values)
        return cursor

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        """Everything that this thread does inside is written whole or not at all."""
        with self._writer, self.explaining_errors(), self.query("BEGIN IMMEDIATE").connection as connection:
            yield connection

    @contextmanager
    def explaining_errors(self) -> Iterator[None]:
        try:
            yield
        except (OSError, sqlite3.DatabaseError) as error:
            raise ServiceError(
                f"cannot write to the store {self.folder}: {error}. Stored results are kept"
            ) from error

    def _version(self) -> int:
        return int(self.query("PRAGMA user_version").fetchone()[0])

    def _migrate(self) -> None:
        # Switching to WAL ignores the busy timeout, so two first runs take turns through a lock.
        with (self.folder / "migration.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            found = self._version()
            if found > FORMAT_VERSION:
                raise InputError(
                    f"{self.folder} has format version {found}, but this sepbench reads up to "
                    f"{FORMAT_VERSION}. Upgrade sepbench"
                )
            connection = self.query("PRAGMA journal_mode = WAL").connection
            for version, script in enumerate(_MIGRATIONS[found:], found + 1):
                connection.executescript(
                    f"BEGIN; {script.read_text()} PRAGMA user_version = {version}; COMMIT;"
                )
