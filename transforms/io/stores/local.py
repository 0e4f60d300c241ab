"""Files on this machine, or on a shared folder that it has mounted."""

import contextlib
import errno
import fcntl
import glob
import io
import os
from collections.abc import Callable, Iterator
from typing import BinaryIO

from transforms.io.stores.base import FileInfo, Sink, Store

_MAKE_ROOM = "Free some space, or use another disk."
_REMEDIES = {
    errno.ENOSPC: _MAKE_ROOM,
    errno.EDQUOT: _MAKE_ROOM,
    errno.EFBIG: "Raise the limit on file sizes (ulimit -f), or use another disk.",
    errno.EROFS: "Use a folder that can be written.",
    **dict.fromkeys((errno.EACCES, errno.EPERM), "Change its permissions, or use another path."),
    **dict.fromkeys((errno.EEXIST, errno.ENOTDIR), "A file is where a folder belongs. Move it, or use another path."),
    **dict.fromkeys((errno.ENOENT, errno.EISDIR, errno.ENAMETOOLONG, errno.ELOOP), "Check the path."),
}
_ABSENT = (FileNotFoundError, NotADirectoryError)


class LocalStore(Store):
    def explanation(self, error: Exception) -> str | None:
        if isinstance(error, OSError) and error.errno in _REMEDIES:
            return f"{os.strerror(error.errno)}. {_REMEDIES[error.errno]}"
        return None

    def find(self, path: str) -> FileInfo | None:
        try:
            status = os.stat(path)
        except _ABSENT:
            return None
        return FileInfo(path, status.st_size, status.st_mtime_ns)

    def files_from(self, prefix: str) -> Iterator[FileInfo]:
        for pattern in ("*", "*/**"):
            paths = glob.iglob(glob.escape(prefix) + pattern, recursive=True, include_hidden=True)
            yield from filter(None, map(self.find, filter(os.path.isfile, paths)))

    def names_in(self, folder: str) -> list[str]:
        try:
            return os.listdir(folder)
        except _ABSENT:
            return []

    def open(self, path: str) -> BinaryIO:
        return open(path, "rb")

    def read(self, path: str) -> bytes | None:
        with contextlib.suppress(*_ABSENT), self.open(path) as stream:
            return stream.read()
        return None

    def create(self, path: str) -> Sink:
        return _in_its_folder(path, lambda: _File(io.FileIO(path, "w")))

    def move(self, source: str, target: str) -> None:
        _in_its_folder(target, lambda: os.rename(source, target))

    def move_if_absent(self, source: str, target: str) -> None:
        with contextlib.suppress(FileNotFoundError), _folder_locked(target):
            if not os.path.lexists(target):
                os.rename(source, target)

    def remove(self, path: str) -> None:
        with contextlib.suppress(*_ABSENT):
            os.remove(path)

    def remove_if_holds(self, path: str, data: bytes) -> None:
        with contextlib.suppress(FileNotFoundError), _folder_locked(path):
            if self.read(path) == data:
                os.remove(path)


class _File(io.BufferedWriter):
    def terminate(self) -> None:
        self.raw.close()  # Without writing what is still in the buffer.


def _in_its_folder[Made](path: str, make: Callable[[], Made]) -> Made:
    """Makes the folder first. Another run may remove it again while it is still empty, so this tries a few times."""
    for _ in range(3):
        with contextlib.suppress(FileNotFoundError, FileExistsError):
            os.makedirs(os.path.dirname(path) or ".", exist_ok=True)
            return make()
    return make()


@contextlib.contextmanager
def _folder_locked(path: str) -> Iterator[None]:
    """Locks the folder that holds `path`. The system frees the lock of a process that is killed."""
    folder = os.open(os.path.dirname(path) or ".", os.O_RDONLY)
    try:
        with contextlib.suppress(OSError):  # Some network file systems have no locks.
            fcntl.flock(folder, fcntl.LOCK_EX)
        yield
    finally:
        os.close(folder)
