"""Optuna's storage, with locks that end with their process: they tell a running trial from an abandoned one."""

import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Protocol

import sqlalchemy
from filelock import BaseFileLock, FileLock, Timeout
from optuna.exceptions import StorageInternalError
from optuna.storages import RDBStorage
from sqlalchemy.exc import ArgumentError, SQLAlchemyError

from carnas_nni.errors import SettingsError, StorageError

DATABASE_ERRORS = (SQLAlchemyError, StorageInternalError)


class Database(Protocol):
    def open(self) -> RDBStorage: ...

    def lock(self, name: str, wait: bool) -> bool:
        """Take the lock `name`. Without `wait`, return False if another process has it."""

    def unlock(self, name: str) -> None: ...

    def close(self) -> None:
        """Release every lock."""


class _SQLite:
    def __init__(self, path: Path) -> None:
        self._path = path.resolve()
        self._folder = self._path.with_name(f".{path.name}.locks")
        self._folder.mkdir(parents=True, exist_ok=True)
        self._held: dict[str, BaseFileLock] = {}

    def open(self) -> RDBStorage:
        url = sqlalchemy.URL.create("sqlite", database=str(self._path)).render_as_string()
        return RDBStorage(url.replace("{", "{{").replace("}", "}}"), {"connect_args": {"timeout": 120}})

    def lock(self, name: str, wait: bool) -> bool:
        lock = FileLock(self._folder / f"{zlib.crc32(name.encode()):08x}")
        try:
            lock.acquire(blocking=wait)
        except Timeout:
            return False
        self._held[name] = lock
        return True

    def unlock(self, name: str) -> None:
        self._held.pop(name).release()

    def close(self) -> None:
        for name in list(self._held):
            self.unlock(name)


class _PostgreSQL:
    """Advisory locks. The password is kept out of the URL, which libraries repeat in their messages."""

    def __init__(self, url: sqlalchemy.URL) -> None:
        self._arguments = {"password": url.password or url.query.get("password"), "connect_timeout": 30}
        query = url.difference_update_query(["password"]).query
        self._url = url.create("postgresql+psycopg", url.username, None, url.host, url.port, url.database, query)
        try:
            engine = sqlalchemy.create_engine(
                self._url, connect_args=self._arguments, isolation_level="AUTOCOMMIT", poolclass=sqlalchemy.NullPool
            )
        except ImportError:
            raise SettingsError("PostgreSQL needs its driver: pip install 'carnas-nni[postgres]'.") from None
        self._session = engine.connect()
        # A host that loses power closes no connection. This frees its locks after about two minutes.
        for option in ("tcp_keepalives_idle = 60", "tcp_keepalives_interval = 10", "tcp_keepalives_count = 6"):
            self._session.exec_driver_sql(f"SET {option}")

    def open(self) -> RDBStorage:
        return RDBStorage(self._url.render_as_string(), {"connect_args": self._arguments, "pool_pre_ping": True})

    def _call(self, function: str, name: str) -> object:
        return self._session.scalar(sqlalchemy.text(f"SELECT {function}(hashtextextended(:name, 0))"), {"name": name})

    def lock(self, name: str, wait: bool) -> bool:
        return self._call("pg_advisory_lock" if wait else "pg_try_advisory_lock", name) is not False

    def unlock(self, name: str) -> None:
        self._call("pg_advisory_unlock", name)

    def close(self) -> None:
        self._session.close()


def parse_url(text: str) -> sqlalchemy.URL:
    """A storage URL that we can use. The errors do not repeat it, as it may hold a password."""
    try:
        url = sqlalchemy.make_url(text)
    except (ArgumentError, ValueError):
        url = sqlalchemy.URL.create("unknown")
    kind = url.get_backend_name()
    if kind in ("postgresql", "postgres") and "@" in f"{url.host}{url.database}":
        raise SettingsError("In the storage URL, write an @ of the password as %40.")
    if kind in ("postgresql", "postgres") or (kind == "sqlite" and url.database not in (None, "", ":memory:")):
        return url
    raise SettingsError("The storage must be postgresql://USER@HOST:PORT/DATABASE or sqlite:///FILE.")


@contextmanager
def connect(where: sqlalchemy.URL | Path) -> Iterator[Database]:
    """The database at a URL or in an SQLite file. Its failures inside the block become `StorageError`s."""
    if isinstance(where, sqlalchemy.URL) and where.get_backend_name() == "sqlite":
        where = Path(str(where.database))
    name = where if isinstance(where, Path) else f"{where.database} on {where.host or 'this host'}"
    try:
        try:
            database = _SQLite(where) if isinstance(where, Path) else _PostgreSQL(where)
        except OSError as error:
            raise StorageError(f"Cannot write {name}: {error.strerror}.") from error
        try:
            yield database
        finally:
            database.close()
    except DATABASE_ERRORS as error:
        reason = str(getattr(error, "orig", None) or error.__cause__ or error).splitlines()[0]
        raise StorageError(f"Cannot use the study's database, {name}: {reason}") from None
