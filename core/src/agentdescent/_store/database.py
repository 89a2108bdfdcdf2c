"""The SQLite file of a run: named values, and three logs of checksummed JSON."""

from __future__ import annotations

import json
import os
import sqlite3
import threading
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import Any, Literal

from agentdescent._contracts.errors import LedgerError

FORMAT_VERSION = 2
FILE_NAME = "ledger.sqlite"
_APPLICATION_ID = 0x41674465
_RESULTS = (
    "CREATE TABLE results (seq INTEGER PRIMARY KEY, body BLOB NOT NULL, crc INTEGER NOT NULL)"
)
_SCHEMA = f"""
BEGIN;
CREATE TABLE meta (name TEXT PRIMARY KEY, body BLOB NOT NULL, crc INTEGER NOT NULL);
CREATE TABLE journal (seq INTEGER PRIMARY KEY, body BLOB NOT NULL, crc INTEGER NOT NULL);
CREATE TABLE records (seq INTEGER PRIMARY KEY, body BLOB NOT NULL, crc INTEGER NOT NULL);
{_RESULTS};
PRAGMA application_id = {_APPLICATION_ID};
PRAGMA user_version = {FORMAT_VERSION};
COMMIT;
"""
# ASCII escapes let every Python string through, lone surrogates included.
_encode = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode

Log = Literal["journal", "records", "results"]


class Database:
    """Each row of a log is a list of entries, so that one statement makes a batch durable."""

    def __init__(self, connection: sqlite3.Connection, path: Path | None) -> None:
        self.format = FORMAT_VERSION
        self._connection = connection
        self._path = path
        self._lock = threading.RLock()

    def get(self, name: str, default: Any = None) -> Any:
        rows = self._execute("SELECT body, crc FROM meta WHERE name = ?", (name,))
        return self._decode(*rows[0]) if rows else default

    def put(self, name: str, value: Any) -> None:
        self._execute("INSERT OR REPLACE INTO meta VALUES (?, ?, ?)", (name, *_row(value)))

    def append(self, log: Log, entries: list[Any]) -> None:
        if self._path:
            self._execute(f"INSERT INTO {log} (body, crc) VALUES (?, ?)", _row(entries))

    def read(self, log: Log) -> Iterator[Any]:
        select, last = f"SELECT seq, body, crc FROM {log} WHERE seq > ? ORDER BY seq LIMIT 500", -1
        while rows := self._execute(select, (last,)):
            for _, body, crc in rows:
                yield from self._decode(body, crc)
            last = rows[-1][0]

    def clear(self, log: Log) -> None:
        self._execute(f"DELETE FROM {log}")

    def begin_writing(self) -> None:
        """Let a commit survive the process without waiting for the disk."""
        self._execute("PRAGMA journal_mode = WAL")
        self._execute("PRAGMA synchronous = NORMAL")

    def back_up(self, version: int) -> None:
        """Copy the file, as it stands in this format, to one beside it."""
        assert self._path
        backup = self._path.with_suffix(f".format-{version}.sqlite")
        try:
            backup.unlink(missing_ok=True)  # left by a migration that was cut short
        except OSError as error:
            raise _explained(backup, error) from error
        self._execute("VACUUM INTO ?", (str(backup),))

    def upgrade_schema(self) -> None:
        self._execute(_RESULTS)
        self._execute(f"PRAGMA user_version = {FORMAT_VERSION}")
        self.format = FORMAT_VERSION

    @contextmanager
    def transaction(self) -> Iterator[None]:
        with self._lock:
            self._execute("BEGIN")
            try:
                yield
                self._execute("COMMIT")
            finally:
                self._connection.rollback()

    def check(self) -> bool:
        """Whether the file holds a ledger yet. Anything else that it holds is refused."""
        ((application,),) = self._execute("PRAGMA application_id")
        ((version,),) = self._execute("PRAGMA user_version")
        if not application and not self._execute("SELECT 1 FROM sqlite_master"):
            return False
        if application != _APPLICATION_ID:
            raise LedgerError(f"{self._path} is another program's database, not a run's ledger")
        if version > FORMAT_VERSION:
            raise LedgerError(
                f"{self._path} has format {version}, and this release reads up to "
                f"{FORMAT_VERSION}; upgrade agentdescent-core to open it"
            )
        if version < 1 or self._execute("PRAGMA quick_check(1)") != [("ok",)]:
            raise _damaged(self._path, "its pages are inconsistent")
        self.format = version
        return True

    def _execute(self, statement: str, values: tuple[Any, ...] = ()) -> list[Any]:
        try:
            with self._lock:
                return self._connection.execute(statement, values).fetchall()
        except sqlite3.Error as error:
            raise _explained(self._path, error) from error

    def _decode(self, body: Any, crc: Any) -> Any:
        if not isinstance(body, bytes) or zlib.crc32(body) != crc:
            raise _damaged(self._path, "a row fails its checksum")
        return json.loads(body)


@contextmanager
def writing(folder: Path | None) -> Iterator[Database]:
    """A run's database, for this process alone. With no folder, nothing outlives the run."""
    path = folder and folder / FILE_NAME
    with ExitStack() as stack:
        try:
            if folder:
                folder.mkdir(parents=True, exist_ok=True)
                if not _lock(stack.enter_context(_connect(folder / "lock"))):
                    raise _taken(folder)
            connection = stack.enter_context(_connect(path or ":memory:"))
            database = Database(connection, path)
            if not database.check():
                connection.executescript(_SCHEMA)
        except (OSError, sqlite3.Error) as error:
            raise _explained(path, error) from error
        stack.callback(_fold_into_one_file, connection)
        yield database


@contextmanager
def reading(folder: Path) -> Iterator[Database]:
    """One consistent view of a run's database, which may be in use."""
    path = folder / FILE_NAME
    if not folder.exists():
        raise LedgerError(f"there is no run at {folder}: that directory does not exist")
    if not path.is_file():
        raise LedgerError(f"{folder} is not a run directory: it holds no {FILE_NAME}")
    try:
        with _connect(f"{path.resolve().as_uri()}?mode=ro", uri=True) as connection:
            database = Database(connection, path)
            with database.transaction():
                if not database.check() or database.get("run") is None:
                    raise LedgerError(f"the run at {folder} stored nothing; start it again")
                yield database
    except sqlite3.Error as error:
        raise _explained(path, error) from error


@contextmanager
def previewing(folder: Path) -> Iterator[Database | None]:
    """The database that `writing` would open, if there is one yet. It refuses as that would."""
    path = folder / FILE_NAME
    nearest = next(place for place in (path, *path.absolute().parents) if place.exists())
    if nearest != path and not nearest.is_dir():
        raise LedgerError(f"cannot use {path}: {nearest} is not a directory")
    if not os.access(nearest, os.W_OK):
        raise LedgerError(f"cannot use {path}: you may not write to {nearest}")
    if nearest != path:
        yield None
        return
    if in_use(folder):
        raise _taken(folder)
    try:
        with _connect(f"{path.resolve().as_uri()}?mode=ro", uri=True) as connection:
            database = Database(connection, path)
            yield database if database.check() else None
    except sqlite3.Error as error:
        raise _explained(path, error) from error


def in_use(folder: Path) -> bool:
    try:
        with _connect(f"{(folder / 'lock').resolve().as_uri()}?mode=ro", uri=True) as connection:
            connection.executescript("PRAGMA busy_timeout = 0; SELECT 1 FROM sqlite_master")
    except sqlite3.OperationalError as error:
        return error.sqlite_errorname == "SQLITE_BUSY"
    return False


def _connect(target: Path | str, uri: bool = False) -> closing[sqlite3.Connection]:
    return closing(sqlite3.connect(target, isolation_level=None, check_same_thread=False, uri=uri))


def _lock(connection: sqlite3.Connection) -> bool:
    # SQLite's lock works on every platform, between threads too, and dies with its process.
    try:
        connection.executescript(
            "PRAGMA busy_timeout = 300; PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE"
        )
    except sqlite3.OperationalError as error:
        if error.sqlite_errorname != "SQLITE_BUSY":
            raise
        return False
    return True


def _fold_into_one_file(connection: sqlite3.Connection) -> None:
    # Then it opens from a read-only folder. A reader or a full disk leaves it valid as it is.
    with suppress(sqlite3.Error):
        connection.executescript("PRAGMA busy_timeout = 0; PRAGMA journal_mode = DELETE")


def _row(value: Any) -> tuple[bytes, int]:
    body = _encode(value).encode()
    return body, zlib.crc32(body)


def _taken(folder: Path) -> LedgerError:
    return LedgerError(f"another run is using {folder}; wait for it, or stop it")


def _damaged(path: Path | None, cause: object) -> LedgerError:
    return LedgerError(f"{path} is damaged ({cause}); restore a copy, or use a new directory")


def _explained(path: Path | None, error: Exception) -> LedgerError:
    code = getattr(error, "sqlite_errorname", "")
    if code.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB", "SQLITE_ERROR")):
        return _damaged(path, error)
    if code.startswith(("SQLITE_FULL", "SQLITE_IOERR")):
        return LedgerError(
            f"cannot write {path} ({error}); is the disk full? What is stored is intact: "
            "free some space and run again"
        )
    return LedgerError(f"cannot use {path}: {error}")
