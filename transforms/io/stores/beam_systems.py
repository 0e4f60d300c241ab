"""Any other file system that Beam has, such as hdfs:// or azfs://. Beam offers no conditional writes."""

import glob
from collections.abc import Iterator
from typing import Any, BinaryIO

from apache_beam.io.filesystem import BeamIOError, CompressionTypes, FileMetadata, FileSystem

from transforms.io.stores.base import FileInfo, Sink, Store


class BeamStore(Store):
    def __init__(self, system: FileSystem) -> None:
        self._system = system

    def explanation(self, error: Exception) -> str | None:
        return None

    def find(self, path: str) -> FileInfo | None:
        return _info(self._system.metadata(path)) if self._system.exists(path) else None

    def files_from(self, prefix: str) -> Iterator[FileInfo]:
        return map(_info, self._system.match([glob.escape(prefix) + "**"])[0].metadata_list)

    def names_in(self, folder: str) -> list[str]:
        prefix = folder.rstrip("/") + "/"
        return sorted({file.path[len(prefix) :].partition("/")[0] for file in self.files_from(prefix)} - {""})

    def open(self, path: str) -> BinaryIO:
        return self._system.open(path, compression_type=CompressionTypes.UNCOMPRESSED)

    def read(self, path: str) -> bytes | None:
        if not self._system.exists(path):
            return None
        with self.open(path) as stream:
            return stream.read()

    def create(self, path: str) -> Sink:
        return _Stream(self._system.create(path, compression_type=CompressionTypes.UNCOMPRESSED))

    def move(self, source: str, target: str) -> None:
        if not self._system.exists(folder := self._system.split(target)[0]):
            self._system.mkdirs(folder)
        self._system.rename([source], [target])

    def move_if_absent(self, source: str, target: str) -> None:
        if self._system.exists(source) and not self._system.exists(target):
            self.move(source, target)

    def remove(self, path: str) -> None:
        try:
            self._system.delete([glob.escape(path)])
        except BeamIOError:
            if self._system.exists(path):
                raise

    def remove_if_holds(self, path: str, data: bytes) -> None:
        if self.read(path) == data:
            self.remove(path)


def _info(metadata: FileMetadata) -> FileInfo:
    return FileInfo(metadata.path, metadata.size_in_bytes, metadata.last_updated_in_seconds)


class _Stream:
    def __init__(self, stream: Any) -> None:
        self.write, self.close, self.terminate = stream.write, stream.close, stream.close
