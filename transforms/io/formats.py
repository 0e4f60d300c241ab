"""The four output formats. Each writes batches of itemsets to one shard."""

import json
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from transforms import text
from transforms.errors import UserError, quoted
from transforms.itemsets import Itemset, ItemsetBatch
from transforms.kernels.arrays import Lists, Texts
from transforms.kernels.formatting import join_lists
from transforms.vocabulary import Vocabulary

_BYTES_PER_ROW_GROUP = 16 << 20


class ShardWriter(ABC):
    def __init__(self, stream: BinaryIO) -> None:
        self._stream = stream

    @abstractmethod
    def write(self, batch: ItemsetBatch) -> None: ...

    def close(self) -> None:
        self._stream.close()


class _ParquetWriter(ShardWriter):
    def __init__(self, stream: BinaryIO) -> None:
        import pyarrow.parquet as pq

        super().__init__(stream)
        types = [pa.list_(pa.dictionary(pa.int32(), pa.string())), pa.int64(), pa.float64()]
        # Without the Arrow schema, readers see plain text where this writer has a dictionary.
        schema = pa.schema(zip(Itemset._fields, types, strict=True))
        self._writer = pq.ParquetWriter(stream, schema, store_schema=False, write_statistics=["count", "support"])
        self._held: list[pa.RecordBatch] = []
        self._held_bytes = 0

    def write(self, batch: ItemsetBatch) -> None:
        self._held.append(batch.to_arrow())
        self._held_bytes += batch.items.values.nbytes + 2 * batch.counts.nbytes
        if self._held_bytes > _BYTES_PER_ROW_GROUP:
            self._flush()

    def close(self) -> None:
        self._flush()
        self._writer.close()
        super().close()

    def _flush(self) -> None:
        if self._held:
            self._writer.write_table(pa.Table.from_batches(self._held))
        self._held, self._held_bytes = [], 0


class _LineWriter(ShardWriter):
    """A line is `opening`, the spelled items between `separator`s, then an ending that depends only on the count."""

    opening, separator = "", ""

    def __init__(self, stream: BinaryIO) -> None:
        super().__init__(stream)
        self._vocabulary: Vocabulary | None = None

    @abstractmethod
    def _spell(self, vocabulary: Vocabulary) -> pa.Array: ...

    @abstractmethod
    def _ending(self, counts: pa.Array, supports: Callable[[], pa.Array]) -> Texts: ...

    def _items(self, batch: ItemsetBatch) -> Lists:
        return batch.items_by_text()

    def write(self, batch: ItemsetBatch) -> None:
        if batch.vocabulary is not self._vocabulary:
            self._vocabulary, names = batch.vocabulary, self._spell(batch.vocabulary)
            self._firsts, self._others = _joined(self.opening, names), _joined(self.separator, names)
        coded = pc.dictionary_encode(batch.counts)
        counts = coded.dictionary
        endings = self._ending(counts, lambda: _decimals(counts.to_numpy() / batch.vocabulary.baskets))
        codes = coded.indices.to_numpy(zero_copy_only=False, writable=True)
        self._stream.write(text.bytes_of(join_lists(self._items(batch), self._firsts, self._others, codes, endings)))


class _FimiWriter(_LineWriter):
    separator = " "

    def _spell(self, vocabulary: Vocabulary) -> pa.Array:
        self._has_blank = pc.match_substring_regex(vocabulary.names, r"[ \t\r\n]").to_numpy(zero_copy_only=False)
        return vocabulary.names

    def _items(self, batch: ItemsetBatch) -> Lists:
        if self._has_blank.any() and len(ranks := batch.items.values[self._has_blank[batch.items.values]]):
            raise UserError(
                f"The item {quoted(batch.vocabulary.names[ranks[0]].as_py())} holds a blank, which --output_format "
                "fimi cannot keep. Use parquet, csv or jsonl."
            )
        return batch.items

    def _ending(self, counts: pa.Array, supports: Callable[[], pa.Array]) -> Texts:
        return _joined(" (", counts, ")\n")


class _JsonLinesWriter(_LineWriter):
    opening, separator = '{"items":[', ","

    def _spell(self, vocabulary: Vocabulary) -> pa.Array:
        return _json_strings(vocabulary.names_by_text)

    def _ending(self, counts: pa.Array, supports: Callable[[], pa.Array]) -> Texts:
        return _joined('],"count":', counts, ',"support":', supports(), "}\n")


class _CsvWriter(_LineWriter):
    """The items' cell starts with a bracket, so no spreadsheet takes it for a formula."""

    opening, separator = '"[', ","

    def __init__(self, stream: BinaryIO) -> None:
        super().__init__(stream)
        stream.write(",".join(Itemset._fields).encode() + b"\n")

    def _spell(self, vocabulary: Vocabulary) -> pa.Array:
        return pc.replace_substring(_json_strings(vocabulary.names_by_text), '"', '""')

    def _ending(self, counts: pa.Array, supports: Callable[[], pa.Array]) -> Texts:
        return _joined(']",', counts, ",", supports(), "\n")


WRITERS: dict[str, Callable[[BinaryIO], ShardWriter]] = {
    "parquet": _ParquetWriter,
    "csv": _CsvWriter,
    "jsonl": _JsonLinesWriter,
    "fimi": _FimiWriter,
}


def _json_strings(names: pa.Array) -> pa.Array:
    return text.strings([json.dumps(name, ensure_ascii=False) for name in names.to_pylist()])


def _decimals(values: np.ndarray) -> pa.Array:
    """Shortest forms, with `1.0` for `1`, so that a reader sees floats in every shard."""
    return pc.replace_substring_regex(pa.array(values).cast(pa.string()), r"^(-?\d+)$", r"\1.0")


def _joined(*parts: str | pa.Array) -> Texts:
    columns = [part if isinstance(part, str) else part.cast(pa.string()) for part in parts]
    return text.from_arrow(pc.binary_join_element_wise(*columns, ""))
