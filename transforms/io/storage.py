"""Files, local or remote. A path is never read as a pattern, except by `match`.

A fault that the user can mend, such as a full disk or a missing permission, is raised as a `UserError`.
"""

import contextlib
import errno
import io
import os
import re
import secrets
import shutil
import tempfile
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, BinaryIO

from apache_beam.io.filesystem import FileSystem
from apache_beam.io.filesystems import FileSystems
from apache_beam.options.pipeline_options import PipelineOptions

from transforms.errors import UserError, printable
from transforms.io.stores.base import FileInfo as FileInfo
from transforms.io.stores.base import Store
from transforms.io.stores.base import Version as Version
from transforms.io.stores.choosing import LOCAL, store_for


def use_options(flags: Sequence[str]) -> None:
    """Gives storage Beam's flags, such as credentials, before there is a pipeline. Making one does the same."""
    FileSystems.set_options(PipelineOptions(list(flags)))


def is_local(path: str) -> bool:
    return FileSystems.get_scheme(path) is None


def absolute(path: str) -> str:
    """Checks a user's path, and makes it one that workers can use: they do not share the launcher's working folder."""
    if is_local(path):
        return os.path.join(os.getcwd(), os.path.expanduser(path))
    scheme, _, bucket, *_ = path.split("/")
    if not bucket:
        raise UserError(f"{printable(path)} names no bucket. Write {printable(scheme)}//BUCKET/PATH.")
    store_for(path)
    return path


def join(folder: str, *names: str) -> str:
    return os.path.join(folder, *names)


def is_within(path: str, folder: str) -> bool:
    """Whether `path` is the folder, or lies under it."""
    if is_local(path) and is_local(folder):
        path, folder = os.path.realpath(path), os.path.realpath(folder)
    return f"{path}/".startswith(folder.rstrip("/") + "/")


def shown(path: str) -> str:
    """The path as a message should give it."""
    return printable(path.removeprefix(os.path.join(os.getcwd(), "")))


@contextlib.contextmanager
def explained(action: str, path: str) -> Iterator[Store]:
    """Turns the faults that a user can mend into a `UserError`. Put it around any use of files outside this module:

    with storage.explained("write", path):
        np.save(path, array)
    """
    store = store_for(path)
    try:
        yield store
    except Exception as error:
        if explanation := store.explanation(error):
            raise UserError(f"Cannot {action} {shown(path)}: {explanation}") from None
        raise


@contextlib.contextmanager
def temporary_folder() -> Iterator[str]:
    """A local folder that is removed, with all that it holds, when the block ends."""
    try:
        folder = tempfile.TemporaryDirectory(prefix="mreclat-", ignore_cleanup_errors=True)
    except OSError as error:
        raise UserError(
            f"Cannot make a temporary folder: {printable(str(error.strerror))}. Set TMPDIR to a folder that can be "
            "written and has space."
        ) from None
    with folder as path:
        yield path


@contextlib.contextmanager
def scratch_folder(shared: str | None) -> Iterator[str]:
    """A new folder under `shared`, or else a local one. It is removed when the block ends."""
    if not shared:
        with temporary_folder() as folder:
            yield folder
        return
    folder = join(absolute(shared), f"mreclat-{secrets.token_hex(6)}")
    try:
        yield folder
    finally:
        with contextlib.suppress(UserError):  # It would hide the result, or the fault that ended the job.
            remove_tree(folder)


def exists(path: str) -> bool:
    with explained("read", path) as store:
        return store.find(path) is not None


def describe(path: str) -> FileInfo:
    with explained("read", path) as store:
        if file := store.find(path):
            return file
    raise UserError(f"Cannot read {shown(path)}: there is no such file. Check the path.")


def check_unchanged(file: FileInfo) -> None:
    with explained("read", file.path) as store:
        if store.find(file.path) != file:
            raise UserError(f"{shown(file.path)} changed while it was being read. Mine a copy of it.")


def match(pattern: str) -> list[FileInfo]:
    """The files that match a glob, in which `**` crosses folders."""
    matches = re.compile(FileSystem.translate_pattern(pattern)).match
    prefix = re.split(r"[*?\[]", pattern)[0]
    with explained("list", pattern.rstrip("/*")) as store:
        if not is_local(pattern) and prefix.count("/") < 3:
            raise UserError(f"{printable(pattern.rstrip('/*'))} has a wildcard in its bucket. Name the bucket in full.")
        return [file for file in store.files_from(prefix) if matches(file.path)]


def names_in(folder: str) -> list[str]:
    """The files and folders directly in a folder, which need not exist."""
    with explained("list", folder) as store:
        return store.names_in(folder)


def open_file(path: str) -> BinaryIO:
    with explained("read", path) as store:
        return store.open(path)


def read(path: str) -> bytes | None:
    """A whole small file, or None if there is none."""
    with explained("read", path) as store:
        return store.read(path)


def create(path: str) -> BinaryIO:
    """Makes the file's folder too. An object appears in its bucket only if the stream is closed without a fault."""
    return _OutputStream(path)  # type: ignore[return-value]


def check_writable(folder: str) -> None:
    """Refuses a local folder that could be neither made nor written to."""
    if is_local(folder):
        nearest = os.path.abspath(folder)
        while not os.path.lexists(nearest):
            nearest = os.path.dirname(nearest)
        if not os.path.isdir(nearest):
            raise UserError(f"{shown(nearest)} is in the way: a folder belongs there. Move it, or use another path.")
        with explained("write", folder):
            if not os.access(nearest, os.W_OK | os.X_OK):
                raise OSError(errno.EROFS if os.statvfs(nearest).f_flag & os.ST_RDONLY else errno.EACCES, "")


def sync(paths: Sequence[str]) -> None:
    """Waits until local files are on the disk, and so would survive a power cut."""
    for path in filter(is_local, paths):
        with explained("write", path), LOCAL.open(path) as stream:
            os.fsync(stream.fileno())


def move(sources: Sequence[str], targets: Sequence[str]) -> None:
    """A file that has been moved already is no fault, since any step may run twice."""

    def move_one(source: str, target: str) -> None:
        with explained("write", target) as store:
            try:
                store.move(source, target)
            except Exception:
                if store.find(source) or not store.find(target):
                    raise

    _for_each(move_one, sources, targets)


def move_if_absent(source: str, target: str) -> None:
    """Moves a small file, unless `target` exists or `source` does not. No other caller can come in between."""
    with explained("write", target) as store:
        store.move_if_absent(source, target)


def remove(paths: Sequence[str]) -> None:
    """Removes files. One that is already gone is no fault."""

    def remove_one(path: str) -> None:
        with explained("remove", path) as store:
            store.remove(path)

    _for_each(remove_one, paths)


def remove_if_holds(path: str, data: bytes) -> None:
    """Removes a small file, unless it holds something else. No other caller can come in between."""
    with explained("remove", path) as store:
        store.remove_if_holds(path, data)


def remove_tree(folder: str) -> None:
    """Removes a folder with all that it holds. It need not exist."""
    if is_local(folder):
        shutil.rmtree(folder, ignore_errors=True)
    else:
        with explained("list", folder) as store:
            remove([file.path for file in store.files_from(folder.rstrip("/") + "/")])


def remove_if_empty(folder: str) -> None:
    if is_local(folder):
        with contextlib.suppress(OSError):
            os.rmdir(folder)


def _for_each(action: Callable[..., None], paths: Sequence[str], *others: Sequence[str]) -> None:
    if len(paths) > 1 and (threads := store_for(paths[0]).requests_at_once) > 1:
        with ThreadPoolExecutor(threads) as pool:
            list(pool.map(action, paths, *others))
    else:
        list(map(action, paths, *others, strict=True))


class _OutputStream(io.BufferedIOBase):
    """Explains its faults. After one it ignores writes, which a library may still make as it cleans up."""

    _is_live = False
    _fault: BaseException | None = None

    def __init__(self, path: str) -> None:
        self._path, self._position = path, 0
        with explained("write", path) as store:
            self._sink = store.create(path)
        self._is_live = True

    def writable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._position

    def write(self, data: Any) -> int:
        view = memoryview(data)
        if self._is_live:
            self._attempt(self._sink.write, view)
        elif self.closed:
            raise ValueError("write to closed file")
        self._position += view.nbytes
        return view.nbytes

    def close(self) -> None:
        if self._fault:
            raise self._fault
        if self._is_live:
            self._attempt(self._sink.close)
            self._is_live = False
            super().close()

    def __exit__(self, kind: Any, *_: Any) -> None:
        if kind:
            self._give_up()
        else:
            self.close()

    def _give_up(self) -> None:
        if self._is_live:
            self._is_live = False
            with contextlib.suppress(Exception):
                self._sink.terminate()

    __del__ = _give_up

    def _attempt(self, action: Callable[..., object], *arguments: Any) -> None:
        try:
            with explained("write", self._path):
                action(*arguments)
        except BaseException as fault:
            self._fault = fault
            self._give_up()
            raise
