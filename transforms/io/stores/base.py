"""What every kind of storage offers."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import BinaryIO, NamedTuple, Protocol

# Changes whenever a file's bytes do: a generation, an ETag or a modification time. Compare it only for equality.
Version = int | float | str

CHANGED = "it changed while it was being read. Mine a copy of it."


class FileInfo(NamedTuple):
    path: str
    size_in_bytes: int
    version: Version


class Sink(Protocol):
    """A file that is being written. `close` finishes it, and `terminate` gives it up."""

    def write(self, data: bytes, /) -> object: ...

    def close(self) -> None: ...

    def terminate(self) -> None: ...


class Store(ABC):
    """Methods raise their client's own errors, which `explanation` can put into words."""

    requests_at_once = 1

    @abstractmethod
    def explanation(self, error: Exception) -> str | None:
        """The cause and the remedy, if the user can mend this fault."""

    @abstractmethod
    def find(self, path: str) -> FileInfo | None: ...

    @abstractmethod
    def files_from(self, prefix: str) -> Iterable[FileInfo]:
        """The files, at any depth, whose paths start with `prefix`."""

    @abstractmethod
    def names_in(self, folder: str) -> list[str]:
        """The files and folders directly in a folder, which need not exist."""

    @abstractmethod
    def open(self, path: str) -> BinaryIO: ...

    @abstractmethod
    def read(self, path: str) -> bytes | None:
        """A whole small file, or None if there is none."""

    @abstractmethod
    def create(self, path: str) -> Sink: ...

    @abstractmethod
    def move(self, source: str, target: str) -> None: ...

    @abstractmethod
    def move_if_absent(self, source: str, target: str) -> None:
        """Does nothing if `target` exists or `source` does not. Of several callers at once, only one fills `target`."""

    @abstractmethod
    def remove(self, path: str) -> None:
        """A file that is already gone is no fault."""

    @abstractmethod
    def remove_if_holds(self, path: str, data: bytes) -> None:
        """Leaves a file that holds anything else, even if it was put there during this call."""
