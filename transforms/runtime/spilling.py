"""Where batches wait between two stages, so that the engine carries only small handles."""

import contextlib
import itertools
import os
import pickle
import secrets
import shutil
import tempfile
import threading
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from apache_beam.io.filesystems import FileSystems

from transforms.errors import UserError, printable
from transforms.runtime import memory

LEAST_SPILLED_BYTES = 1 << 12
# Flink and Spark keep all that a bundle emits in the JVM's heap, and hang past about a gigabyte of it.
MOST_BYTES_THROUGH_ENGINE = 96 << 20
_SEGMENT_BYTES = 1 << 28
_PICKLE, _PATH = b"=", b"@"


def pickled(value: Any) -> bytes:
    return pickle.dumps(value, protocol=5)


@contextlib.contextmanager
def _writing_to(folder: str, remedy: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise UserError(
            f"The job's scratch files cannot be written to {printable(folder)}: {error.strerror or error}. {remedy}"
        ) from None


def _scratch_folder() -> str:
    """/tmp is often in memory, where spilling would free nothing."""
    is_preferred = "TMPDIR" not in os.environ and os.access("/var/tmp", os.W_OK)
    return "/var/tmp" if is_preferred else tempfile.gettempdir()


class _Segment:
    """A scratch file with no name. It goes with its last batch, or with the process, however that ends."""

    def __init__(self, folder: str) -> None:
        self._file, self._lock, self.size = tempfile.TemporaryFile(dir=folder), threading.Lock(), 0  # noqa: SIM115

    def __del__(self) -> None:
        with contextlib.suppress(AttributeError, OSError):  # It was never opened, or the disk is full.
            self._file.close()

    def append(self, data: bytes) -> _Spilled:
        with self._lock:
            self._file.seek(start := self.size)
            self._file.write(data)
            self._file.flush()
            self.size += len(data)
        return _Spilled(self, start, len(data))

    def read(self, start: int, size: int) -> bytes:
        with self._lock:
            self._file.seek(start)
            return self._file.read(size)


class _Spilled(NamedTuple):
    segment: _Segment
    start: int
    size: int


class _Held(NamedTuple):
    value: Any
    size: int


class ProcessStore:
    """Holds batches in memory up to `capacity` bytes, and spills the rest to scratch files."""

    def __init__(self, capacity: int) -> None:
        self.capacity = capacity
        self._entries: dict[int, _Held | _Spilled] = {}
        self._lent: dict[int, Any] = {}
        self._numbers, self._lock, self._held_bytes = itertools.count(), threading.Lock(), 0
        self._segments: dict[int, _Segment] = {}  # The one that each thread is filling.

    def lend(self, value: Any) -> bytes:
        """For a view of the caller's own data, which spilling would not free."""
        self._lent[id(value)] = value
        return self.put(value, 0)

    def put(self, value: Any, size: int) -> bytes:
        size = 0 if id(value) in self._lent else size
        with self._lock:
            number, fits = next(self._numbers), self._held_bytes + size <= self.capacity or size < LEAST_SPILLED_BYTES
            self._held_bytes += size * fits
        self._entries[number] = _Held(value, size) if fits else self._spill(pickled(value))
        memory.hold(size * fits)
        return number.to_bytes(8)

    def get(self, handle: bytes, *, is_last_use: bool) -> Any:
        number = int.from_bytes(handle)
        entry = self._entries.pop(number) if is_last_use else self._entries[number]
        if isinstance(entry, _Spilled):
            return pickle.loads(entry.segment.read(entry.start, entry.size))
        with self._lock:
            self._held_bytes -= entry.size * is_last_use
        return entry.value

    def _spill(self, data: bytes) -> _Spilled:
        thread, folder = threading.get_ident(), _scratch_folder()
        with _writing_to(folder, "Free some space there, set TMPDIR to a larger disk, or raise --memory."):
            if thread not in self._segments or self._segments[thread].size > _SEGMENT_BYTES:
                self._segments[thread] = _Segment(folder)
            return self._segments[thread].append(data)


def check_scratch_room(size: int) -> None:
    """Refuses to start spilling what the scratch disk could not hold."""
    if size > (free := shutil.disk_usage(folder := _scratch_folder()).free):
        raise UserError(
            f"This job would spill about {size / 1e9:.1f} GB, but {printable(folder)} has {free / 1e9:.1f} GB free. "
            "Set TMPDIR to a larger disk, or raise --min_support or --min_count, so that a sample can serve."
        )


_bytes_through_engine: Counter[str] = Counter()


@dataclass(frozen=True)
class SharedStore:
    """Lets a worker's first batches travel through the engine, and writes its later ones to a shared `folder`."""

    folder: str

    def put(self, value: Any) -> bytes:
        data = pickled(value)
        if len(data) < LEAST_SPILLED_BYTES:
            return _PICKLE + data
        if _bytes_through_engine[self.folder] + len(data) <= MOST_BYTES_THROUGH_ENGINE:
            _bytes_through_engine[self.folder] += len(data)
            return _PICKLE + data
        name = secrets.token_hex(12)
        with (
            _writing_to(self.folder, "Free some space there, or use a folder on a larger disk."),
            FileSystems.create(FileSystems.join(self.folder, name)) as stream,
        ):
            stream.write(data)
        return _PATH + name.encode()

    def get(self, handle: bytes) -> Any:
        if handle.startswith(_PICKLE):
            return pickle.loads(memoryview(handle)[1:])
        with FileSystems.open(FileSystems.join(self.folder, handle[1:].decode())) as stream:
            return pickle.loads(stream.read())
