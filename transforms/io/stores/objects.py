"""What object stores have in common: no folders, no renaming, and a slow request for every read."""

import contextlib
import errno
import io
from abc import abstractmethod
from collections.abc import Iterator, Mapping
from typing import BinaryIO

from transforms.errors import UserError, printable
from transforms.io.stores.base import CHANGED, FileInfo, Store, Version

# A request takes about as long to start as to carry this much. It covers a worker's block of text and its last line.
_LEAST_RANGE_BYTES = 9 << 18
_MOST_RANGE_BYTES = 32 << 20

NOT_FOUND, CONFLICT, PRECONDITION_FAILED = 404, 409, 412
NO_SUCH_PATH = "there is no such bucket or object. Check the path, or create the bucket."


def bucket_and_key(path: str) -> tuple[str, str]:
    bucket, _, key = path.partition("://")[2].partition("/")
    return bucket, key


class ObjectStore(Store):
    requests_at_once = 8
    explanations: Mapping[int, str] = {}

    @abstractmethod
    def status_of(self, error: Exception) -> int | None:
        """The HTTP status behind an error."""

    @abstractmethod
    def describe(self, path: str, *, for_reading: bool = False) -> FileInfo:
        """With `for_reading`, refuses an object that is stored in a way that cannot be read."""

    @abstractmethod
    def fetch(self, file: FileInfo, start: int, stop: int) -> bytes:
        """Fails unless the object is still that version."""

    @abstractmethod
    def put_if_absent(self, path: str, data: bytes) -> None: ...

    @abstractmethod
    def copy(self, source: str, target: str) -> None: ...

    @abstractmethod
    def delete(self, path: str, version: Version | None) -> None:
        """Given a version, fails unless the object is still that one."""

    def explanation(self, error: Exception) -> str | None:
        return {NOT_FOUND: NO_SUCH_PATH, PRECONDITION_FAILED: CHANGED, **self.explanations}.get(
            self.status_of(error) or 0
        )

    def find(self, path: str) -> FileInfo | None:
        if bucket_and_key(path)[1]:
            with self._ignoring(NOT_FOUND):
                return self.describe(path)
        return None

    def open(self, path: str) -> BinaryIO:
        return _RangeReader(self, self.describe(path, for_reading=True))  # type: ignore[return-value]

    def read(self, path: str) -> bytes | None:
        found = self._read_with_version(path)
        return found[0] if found else None

    def move(self, source: str, target: str) -> None:
        self.copy(source, target)
        self.remove(source)

    def move_if_absent(self, source: str, target: str) -> None:
        # The look at the target serves the stores that ignore a write's condition.
        if (found := self._read_with_version(source)) and not self.find(target):
            with self._ignoring(PRECONDITION_FAILED, CONFLICT, NOT_FOUND):
                self.put_if_absent(target, found[0])
                self.delete(source, found[1])

    def remove(self, path: str) -> None:
        with self._ignoring(NOT_FOUND):
            self.delete(path, None)

    def remove_if_holds(self, path: str, data: bytes) -> None:
        if (found := self._read_with_version(path)) and found[0] == data:
            with self._ignoring(PRECONDITION_FAILED, CONFLICT, NOT_FOUND):
                self.delete(path, found[1])

    def _read_with_version(self, path: str) -> tuple[bytes, Version] | None:
        with self._ignoring(NOT_FOUND):
            while True:
                with self._ignoring(PRECONDITION_FAILED):
                    file = self.describe(path, for_reading=True)
                    return self.fetch(file, 0, file.size_in_bytes) if file.size_in_bytes else b"", file.version
        return None

    @contextlib.contextmanager
    def _ignoring(self, *statuses: int) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            if self.status_of(error) not in statuses:
                raise


class _RangeReader(io.BufferedIOBase):
    """Reads one version of an object. Each request fetches more than was asked for, and twice as much in a scan."""

    def __init__(self, store: ObjectStore, file: FileInfo) -> None:
        self._store, self._file = store, file
        self._position = self._buffer_start = 0
        self._buffer = b""
        self._range_bytes = _LEAST_RANGE_BYTES

    def readable(self) -> bool:
        return True

    seekable = readable

    def tell(self) -> int:
        return self._position

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        position = offset + (0, self._position, self._file.size_in_bytes)[whence]
        if position < 0:
            raise OSError(errno.EINVAL, "Cannot seek to before the start")
        self._position = position
        return position

    def read(self, size: int | None = -1) -> bytes:
        end = self._file.size_in_bytes
        stop = end if size is None or size < 0 else min(end, self._position + size)
        data = self._buffered(self._position, stop)
        if (start := self._position + len(data)) < stop:
            self._fill(start, stop)
            data += self._buffered(start, stop)
        self._position += len(data)
        return data

    read1 = read

    def _buffered(self, start: int, stop: int) -> bytes:
        if not self._buffer_start <= start < stop:
            return b""
        return self._buffer[start - self._buffer_start : stop - self._buffer_start]

    def _fill(self, start: int, stop: int) -> None:
        is_scan = self._buffer and start == self._buffer_start + len(self._buffer)
        self._range_bytes = min(2 * self._range_bytes, _MOST_RANGE_BYTES) if is_scan else _LEAST_RANGE_BYTES
        stop = min(max(stop, start + self._range_bytes), self._file.size_in_bytes)
        try:
            self._buffer, self._buffer_start = self._store.fetch(self._file, start, stop), start
        except Exception as error:
            if explanation := self._store.explanation(error):
                raise UserError(f"Cannot read {printable(self._file.path)}: {explanation}") from None
            raise
