"""What Google Cloud Storage needs beyond Beam's file system. Importing this is slow, and registers that file system."""

import contextlib
import io
from collections.abc import Iterator
from typing import Any

from apache_beam.io.filesystem import BeamIOError, CompressionTypes
from apache_beam.io.gcp import gcsio
from apache_beam.io.gcp.gcsfilesystem import GCSFileSystem
from google.auth.exceptions import RefreshError

from transforms.errors import UserError, printable

# Beam fetches 16 MiB at each seek, which is many times the range that a worker reads.
_READ_AHEAD_BYTES = 1 << 18
_SIGN_IN = "Run gcloud auth application-default login, or set GOOGLE_APPLICATION_CREDENTIALS."
_EXPLANATIONS = {
    401: f"the credentials are missing or no longer valid. {_SIGN_IN}",
    403: "access is denied. The account needs the role Storage Object Viewer, or Storage Object User to write.",
    404: "there is no such bucket or object. Check the path, or create the bucket.",
}


@contextlib.contextmanager
def explained(action: str, path: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if explanation := _EXPLANATIONS.get(_status_of(error)):
            raise UserError(f"Cannot {action} {printable(path)}: {explanation}") from None
        raise


def _status_of(fault: Any) -> int:
    """The HTTP status behind a fault, which each layer of the client reports in its own way."""
    if isinstance(fault, BeamIOError):
        return max(map(_status_of, (fault.exception_details or {}).values()), default=0)
    if isinstance(fault, RefreshError):
        return 0 if fault.retryable else 401
    status = getattr(getattr(fault, "response", None), "status_code", None) or getattr(fault, "code", fault)
    return status if isinstance(status, int) else 0


class ObjectStream(io.BufferedIOBase):
    """An object that is read (`mode="r"`) or written (`"w"`). Any call may be the one that the service refuses."""

    def __init__(self, system: GCSFileSystem, path: str, mode: str) -> None:
        self._path, self._action = path, "read" if mode == "r" else "write"
        is_read_in_ranges = CompressionTypes.detect_compression_type(path) == CompressionTypes.UNCOMPRESSED
        read_ahead = _READ_AHEAD_BYTES if is_read_in_ranges else gcsio.DEFAULT_READ_BUFFER_SIZE
        with explained(self._action, path):
            self._stream = system._gcsIO().open(path, mode, read_ahead)

    def readable(self) -> bool:
        return self._action == "read"

    seekable = readable

    def writable(self) -> bool:
        return not self.readable()

    def read(self, size: int | None = -1) -> bytes:
        return self._call("read", -1 if size is None else size)

    read1 = read

    def write(self, data: Any) -> int:
        return self._call("write", data)

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        return self._call("seek", offset, whence)

    def tell(self) -> int:
        return self._call("tell")

    def close(self) -> None:
        if not self.closed:
            super().close()
            self._call("close")

    def _call(self, method: str, *arguments: Any) -> Any:
        with explained(self._action, self._path):
            return getattr(self._stream, method)(*arguments)
