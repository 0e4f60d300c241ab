"""Files, local or remote, through Beam's file systems. Here a path is always a path, never a pattern."""

import contextlib
import glob
import importlib
import os
import shutil
from collections.abc import Iterator, Sequence
from types import ModuleType
from typing import BinaryIO, NamedTuple

from apache_beam.io.filesystem import BeamIOError, CompressionTypes, FileMetadata, FileSystem
from apache_beam.io.filesystems import FileSystems

from transforms.errors import UserError, printable

# Changes whenever a file's bytes do. Compare it only for equality.
Version = int | float | str


class FileInfo(NamedTuple):
    path: str
    size_in_bytes: int
    version: Version


def _info(metadata: FileMetadata) -> FileInfo:
    return FileInfo(metadata.path, metadata.size_in_bytes, metadata.last_updated_in_seconds)


def is_local(path: str) -> bool:
    return FileSystems.get_scheme(path) is None


def _gcs_for(path: str) -> ModuleType | None:
    """Google's client takes long to import, so only a gs:// path loads it."""
    return importlib.import_module("transforms.io.gcs") if path.startswith("gs://") else None


def _system(path: str) -> FileSystem:
    _gcs_for(path)
    return FileSystems.get_filesystem(path)


def absolute(path: str) -> str:
    """Workers do not share the launcher's working folder."""
    if is_local(path):
        return os.path.join(os.getcwd(), os.path.expanduser(path))
    try:
        _system(path)
    except ImportError:
        raise UserError("gs:// paths need: pip install google-cloud-storage google-auth-httplib2") from None
    except ValueError:
        raise UserError(f"No file system is installed for {printable(path)}. Use a local path or gs://.") from None
    if not path.split("/")[2]:
        raise UserError(f"{printable(path)} names no bucket. Write gs://BUCKET/PATH.")
    return path


def is_within(path: str, folder: str) -> bool:
    """Whether `path` is the folder, or lies under it."""
    if is_local(path) and is_local(folder):
        path, folder = os.path.realpath(path), os.path.realpath(folder)
    return f"{path}/".startswith(folder.rstrip("/") + "/")


def shown(path: str) -> str:
    """The path as a message should give it."""
    return printable(path.removeprefix(os.path.join(os.getcwd(), "")))


@contextlib.contextmanager
def explained(action: str, path: str) -> Iterator[None]:
    """Turns the faults that a user can mend, such as a missing permission, into a message."""
    gcs = _gcs_for(path)
    try:
        with gcs.explained(action, path) if gcs else contextlib.nullcontext():
            yield
    except (PermissionError, FileNotFoundError, FileExistsError, NotADirectoryError, IsADirectoryError) as error:
        raise UserError(f"Cannot {action} {shown(path)}: {error.strerror}.") from None


def open_file(path: str) -> BinaryIO:
    if gcs := _gcs_for(path):
        return gcs.ObjectStream(_system(path), path, "r")
    with explained("read", path):
        return FileSystems.open(path, compression_type=CompressionTypes.UNCOMPRESSED)


def create(path: str) -> BinaryIO:
    if gcs := _gcs_for(path):
        return gcs.ObjectStream(_system(path), path, "w")
    with explained("write", path):
        return FileSystems.create(path, compression_type=CompressionTypes.UNCOMPRESSED)


def join(folder: str, *names: str) -> str:
    return _system(folder).join(folder, *names)


def exists(path: str) -> bool:
    with explained("read", path):
        return _system(path).exists(path)


def describe(path: str) -> FileInfo:
    with explained("read", path):
        return _info(_system(path).metadata(path))


def check_unchanged(file: FileInfo) -> None:
    if not exists(file.path) or describe(file.path) != file:
        raise UserError(f"{shown(file.path)} changed while it was being read. Mine a copy of it.")


def match(pattern: str) -> list[FileInfo]:
    with explained("list", pattern.rstrip("/*")):
        return [*map(_info, _system(pattern).match([pattern])[0].metadata_list)]


def names_in(folder: str) -> list[str]:
    """The names directly in a folder, which need not exist."""
    if is_local(folder):
        return os.listdir(folder) if os.path.isdir(folder) else []
    return [os.path.basename(file.path) for file in match(join(glob.escape(folder), "*"))]


def move(sources: Sequence[str], targets: Sequence[str]) -> None:
    for folder in {os.path.dirname(target) for target in targets if is_local(target)}:
        with explained("write", folder):
            os.makedirs(folder, exist_ok=True)
    if sources:
        with explained("write", os.path.dirname(targets[0])):
            _system(sources[0]).rename(list(sources), list(targets))


def remove(paths: Sequence[str]) -> None:
    """Removes files. One that is already gone is no fault, since any step may run twice."""
    for path in paths:
        if is_local(path):
            with explained("remove", path), contextlib.suppress(FileNotFoundError):
                os.remove(path)
            continue
        with explained("remove", path):
            try:
                _system(path).delete([glob.escape(path)])
            except BeamIOError:
                if exists(path):
                    raise


def remove_tree(folder: str) -> None:
    """Removes a folder with all that it holds. It need not exist."""
    if is_local(folder):
        shutil.rmtree(folder, ignore_errors=True)
    else:
        remove([file.path for file in match(glob.escape(folder) + "/**")])


def remove_if_empty(folder: str) -> None:
    if is_local(folder):
        with contextlib.suppress(OSError):
            os.rmdir(folder)
