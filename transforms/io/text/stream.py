"""Reads from its start a text file that cannot be cut at any byte, because it is compressed or not UTF-8."""

import codecs
import itertools
from collections.abc import Callable, Generator, Iterator

import pyarrow as pa

from transforms.errors import UserError
from transforms.io import storage
from transforms.io.files import InputFile
from transforms.io.text.lines import LONGEST_LINE, Dialect, Lines, count_line_ends, refuse_long_line
from transforms.kernels.arrays import with_slack
from transforms.kernels.tokenizer import tokenize


def is_utf8(encoding: str) -> bool:
    return codecs.lookup(encoding).name in ("utf-8", "utf-8-sig")


def read_utf8(
    file: InputFile, encoding: str, size: int, skip: int = 0, on_read: Callable[[int], None] | None = None
) -> Generator[bytes]:
    """The file's text as UTF-8, less a BOM and then `skip` bytes, in chunks of about `size` bytes."""
    chunks = read_bytes(file, size, on_read)
    if not is_utf8(encoding):
        chunks = _transcode(chunks, file, encoding)
    head = bytearray()
    for chunk in chunks:
        head += chunk
        if len(head) >= len(codecs.BOM_UTF8) + skip:
            break
    yield bytes(head.removeprefix(codecs.BOM_UTF8)[skip:])
    yield from chunks


def whole_lines(chunks: Iterator[bytes], dialect: Dialect, path: str, line: int = 1) -> Iterator[Lines]:
    """Cuts chunks again, at line ends that lie outside quotes."""
    rest, searched = bytearray(), 0
    for chunk in chunks:
        rest += chunk
        # Searching a long line again for every chunk would take quadratic time.
        if len(rest) < min(2 * searched, LONGEST_LINE + 1):
            continue
        if end := last_line_end(data := bytes(rest), dialect):
            yield Lines(data[:end], dialect, path, line)
            line += count_line_ends(data[:end])
            del rest[:end]
        if (searched := len(rest)) > LONGEST_LINE:
            refuse_long_line(path, line, dialect)
    if rest:
        yield Lines(bytes(rest) + b"\n", dialect, path, line)


def last_line_end(data: bytes, dialect: Dialect) -> int:
    data = data.removesuffix(b"\r")  # Its line feed may be in the next chunk.
    if dialect.has_quotes and b'"' in data:
        return tokenize(with_slack(data), dialect.syntax).end
    return max(data.rfind(b"\n"), data.rfind(b"\r")) + 1


def read_bytes(file: InputFile, size: int, on_read: Callable[[int], None] | None = None) -> Iterator[bytes]:
    """`on_read` is told how many stored bytes each chunk took."""
    position = 0
    with storage.open_file(file.path) as raw:
        # Arrow reads joined members, and notices a stream that is cut short. Beam's own reader may do neither.
        stream = pa.CompressedInputStream(raw, file.compression) if file.compression and file.size else raw
        try:
            while chunk := stream.read(size):
                if on_read:
                    on_read(raw.tell() - position)
                    position = raw.tell()
                yield chunk
        except OSError as error:
            if stream is raw or error.errno:
                raise
            raise UserError(
                f"{storage.shown(file.path)} is not a whole {file.compression} file ({str(error).strip()}). "
                "Fetch it again, or give it the extension of what it holds."
            ) from None


def _transcode(chunks: Iterator[bytes], file: InputFile, encoding: str) -> Iterator[bytes]:
    decoder, line, last_byte = codecs.getincrementaldecoder(encoding)(), 1, b""
    try:
        for chunk in itertools.chain(chunks, [b""]):
            state = decoder.getstate()
            data = decoder.decode(chunk, final=not chunk).encode()
            yield data
            line += count_line_ends(data) - (last_byte + data[:1] == b"\r\n")
            last_byte = data[-1:] or last_byte
    except UnicodeError as error:
        if isinstance(error, UnicodeDecodeError) and (sound := len(chunk) - len(error.object) + error.start) > 0:
            decoder.setstate(state)
            line += count_line_ends(last_byte + decoder.decode(chunk[:sound]).encode()) - count_line_ends(last_byte)
        raise UserError(
            f"{storage.shown(file.path)}, line {line}: the text is not {encoding}. Name its encoding with --encoding."
        ) from None
