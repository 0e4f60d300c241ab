"""Turns `--input` into a list of files."""

import glob
import os
from collections.abc import Iterable, Iterator
from typing import NamedTuple, Self

from transforms.errors import UserError
from transforms.io import storage

_COMPRESSIONS = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd"}
_HIDDEN = ("_", ".")


class InputFile(NamedTuple):
    path: str
    size: int
    version: storage.Version

    @classmethod
    def of(cls, info: storage.FileInfo) -> Self:
        return cls(info.path, info.size_in_bytes, info.version)

    @property
    def compression(self) -> str | None:
        return _COMPRESSIONS.get(os.path.splitext(self.path)[1].lower())

    @property
    def extension(self) -> str:
        """In lower case, without its dot, and looking through that of a compression."""
        path = os.path.splitext(self.path)[0] if self.compression else self.path
        return os.path.splitext(path)[1][1:].lower()

    def check_unchanged(self) -> None:
        """A file is read once for each pass, and the passes must agree."""
        storage.check_unchanged(storage.FileInfo(self.path, self.size, self.version))


def find_files(patterns: Iterable[str], output: str | None) -> list[InputFile]:
    """Each file once, in a fixed order. Folders and globs skip hidden names and the `output` folder."""
    files: dict[str, InputFile] = {}
    for pattern in patterns:
        local = storage.is_local(pattern)
        found = sorted(_local_files(pattern, output) if local else _remote_files(pattern, output))
        if not found:
            raise UserError(
                f"--input {storage.shown(pattern)} matches no file. Check the path. Folders and globs skip the "
                "output folder, and names that start with _ or a dot."
            )
        for file in found:
            files.setdefault(os.path.realpath(file.path) if local else file.path, file)
    return list(files.values())


def _local_files(pattern: str, output: str | None) -> Iterator[InputFile]:
    skipped = {os.path.realpath(output)} if output else set()
    if os.path.exists(pattern):
        yield from _walk(pattern, skipped)
        return
    root = pattern
    while not os.path.exists(root):
        root = os.path.dirname(root)
    below = os.path.relpath(pattern, root)
    for found in glob.glob(below, root_dir=root, recursive=True):
        path = os.path.join(root, found)
        if not _is_hidden(found, below) and not (output and storage.is_within(path, output)):
            yield from _walk(path, set(skipped))


def _walk(path: str, seen_folders: set[str]) -> Iterator[InputFile]:
    if os.path.isfile(path):
        yield InputFile.of(storage.describe(path))
    elif not os.path.isdir(path):
        raise UserError(f"{storage.shown(path)} is a pipe, a device or a broken link. Save the baskets to a file.")
    elif (real := os.path.realpath(path)) not in seen_folders:
        seen_folders.add(real)  # Links may form a loop.
        with storage.explained("read", path):
            names = sorted(os.listdir(path))
        for name in names:
            if not name.startswith(_HIDDEN):
                yield from _walk(os.path.join(path, name), seen_folders)


def _remote_files(pattern: str, output: str | None) -> Iterator[InputFile]:
    is_bucket = pattern.count("/") == 2
    if not is_bucket and not pattern.endswith("/") and storage.exists(pattern):
        yield InputFile.of(storage.describe(pattern))
        return
    root = pattern.rstrip("/")
    found = storage.match(glob.escape(root) + "/**")
    if not found and glob.escape(root) != root:
        found = storage.match(root) + storage.match(root + "/**")
        while glob.escape(root) != root:
            root = root.rpartition("/")[0]
    for file in found:
        skipped = _is_hidden(file.path[len(root) :], pattern[len(root) :]) or file.path.endswith("/")
        if not skipped and not (output and storage.is_within(file.path, output)):
            yield InputFile.of(file)


def _is_hidden(relative_path: str, relative_pattern: str) -> bool:
    """A pattern that spells out a leading _ or dot asks for such names."""
    asked = {part[0] for part in relative_pattern.split("/") if part.startswith(_HIDDEN)}
    return any(part.startswith(_HIDDEN) and part[0] not in asked for part in relative_path.split("/"))
