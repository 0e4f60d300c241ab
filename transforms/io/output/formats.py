"""The four output formats. Each writes batches of one table to one shard."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from transforms import text
from transforms.counting.vocabulary import ItemNames
from transforms.errors import UserError, quoted
from transforms.kernels.arrays import Lists, Texts
from transforms.kernels.formatting import join_lists
from transforms.results.itemsets import ItemsetBatch
from transforms.results.tables import ITEM, ITEMS, ResultBatch

_ROWS_PER_ROW_GROUP = 1 << 18
# Where a spreadsheet may start a cell, and so a formula: some split at semicolons and tabs whatever the quotes say.
CELL_START = r"(^|[;\t\r\n])"


class ShardWriter(ABC):
    def __init__(self, stream: BinaryIO, schema: pa.Schema) -> None:
        self._stream, self._schema = stream, schema

    @abstractmethod
    def write(self, batch: Any) -> None: ...

    def close(self) -> None:
        self._stream.close()


class _ParquetWriter(ShardWriter):
    def __init__(self, stream: BinaryIO, schema: pa.Schema) -> None:
        import pyarrow.parquet as pq

        super().__init__(stream, schema)
        numbers = [field.name for field in schema if field.type not in (ITEM, ITEMS)]
        # Measures seldom repeat, and hashing them for a dictionary would take half the time.
        repeating = [field.name + ".list.element" * (field.type == ITEMS) for field in schema if field.type != "double"]
        # Without the Arrow schema, readers see plain text where this writer has a dictionary.
        self._writer = pq.ParquetWriter(
            stream, schema, store_schema=False, write_statistics=numbers, use_dictionary=[*repeating, "support"]
        )
        self._held: list[pa.RecordBatch] = []

    def write(self, batch: ResultBatch) -> None:
        self._held.append(batch.to_arrow())
        if sum(map(len, self._held)) >= _ROWS_PER_ROW_GROUP:
            self._flush()

    def close(self) -> None:
        self._flush()
        self._writer.close()
        super().close()

    def _flush(self) -> None:
        if self._held:
            self._writer.write_table(pa.Table.from_batches(self._held))
        self._held = []


class _FimiWriter(ShardWriter):
    _vocabulary: ItemNames | None = None

    def write(self, batch: ItemsetBatch) -> None:
        if batch.vocabulary is not self._vocabulary:
            self._vocabulary, names = batch.vocabulary, batch.vocabulary.names
            self._spellings = text.from_arrow(names), text.from_arrow(_joined(" ", names))
            self._has_blank = np.array(pc.match_substring_regex(names, r"[ \t\r\n]"))
        if self._has_blank.any() and len(ranks := batch.items.values[self._has_blank[batch.items.values]]):
            raise UserError(
                f"The item {quoted(batch.vocabulary.names[ranks[0]].as_py())} holds a blank, which --output_format "
                "fimi cannot keep. Use parquet, csv or jsonl."
            )
        codes, counts = _coded_counts(batch.counts)
        endings = text.from_arrow(_joined(" (", counts, ")\n"))
        self._stream.write(text.bytes_of(join_lists(batch.items, *self._spellings, codes, endings)))


def _coded_counts(counts: np.ndarray) -> tuple[np.ndarray, pa.Array]:
    """The counts of a vast result lie close together, and then need no hashing."""
    if len(counts) and np.ptp(counts) < len(counts) // 8:
        least = counts.min()
        return (counts - least).astype(np.int32), pa.array(np.arange(least, counts.max() + 1))
    coded = pc.dictionary_encode(counts)
    return np.array(coded.indices), coded.dictionary


class _CellWriter(ShardWriter):
    """Spells each column as text, and joins the cells into lines. A list is a JSON array."""

    brackets = "[", "]"
    infinite: str
    undefined: str
    _names: pa.Array | None = None

    @abstractmethod
    def _spell_text(self, texts: pa.Array) -> pa.Array: ...

    @abstractmethod
    def _spell_in_list(self, names: pa.Array) -> pa.Array: ...

    @abstractmethod
    def _line(self, cells: list[pa.Array]) -> list[str | pa.Array]: ...

    def write(self, batch: ResultBatch) -> None:
        lines = _joined(*self._line([*map(self._spell, batch.to_arrow().columns)]))
        self._stream.write(text.bytes_of(text.from_arrow(lines)))

    def _spell(self, column: pa.Array) -> pa.Array:
        if column.type == ITEMS:
            lists = Lists(np.array(column.offsets), np.array(column.values.indices))
            ending = text.from_arrow(text.strings([self.brackets[1]]))
            spellings = self._spellings(column.values.dictionary)
            return text.to_arrow(join_lists(lists, *spellings, np.zeros(len(column), np.int32), ending))
        if column.type in (ITEM, pa.string()):
            return self._spell_text(column.cast(pa.string()))
        distinct = pc.dictionary_encode(column)
        spelled = distinct.dictionary.cast(pa.string())
        if column.type == pa.float64():
            # With 1.0 for 1, a reader sees floats in every shard.
            spelled = pc.if_else(pc.match_substring_regex(spelled, r"^-?\d+$"), _joined(spelled, ".0"), spelled)
            spelled = pc.if_else(pc.is_inf(distinct.dictionary), self.infinite, spelled)
            spelled = pc.if_else(pc.is_nan(distinct.dictionary), self.undefined, spelled)
        return spelled.take(distinct.indices)

    def _spellings(self, names: pa.Array) -> tuple[Texts, Texts]:
        """Each name as the first of a list, and as a later one."""
        if self._names is None or not names.equals(self._names):
            self._names, spelled = names, self._spell_in_list(names)
            self._spelled = text.from_arrow(_joined(self.brackets[0], spelled)), text.from_arrow(_joined(",", spelled))
        return self._spelled


class _JsonLinesWriter(_CellWriter):
    infinite = undefined = "null"

    def _spell_text(self, texts: pa.Array) -> pa.Array:
        return text.json_strings(texts)

    def _spell_in_list(self, names: pa.Array) -> pa.Array:
        return text.json_strings(names)

    def _line(self, cells: list[pa.Array]) -> list[str | pa.Array]:
        keys = [f'{"," if number else "{"}"{name}":' for number, name in enumerate(self._schema.names)]
        return [*(part for pair in zip(keys, cells, strict=True) for part in pair), "}\n"]


class _CsvWriter(_CellWriter):
    """No cell acts as a formula: a list starts with a bracket, and other text gets an apostrophe where it needs one."""

    brackets = '"[', ']"'
    infinite, undefined = "inf", ""

    def __init__(self, stream: BinaryIO, schema: pa.Schema) -> None:
        super().__init__(stream, schema)
        stream.write(",".join(schema.names).encode() + b"\n")

    def _spell_text(self, texts: pa.Array) -> pa.Array:
        guarded = pc.replace_substring_regex(texts, CELL_START + r"([=+\-@'])", r"\1'\2")
        return _joined('"', pc.replace_substring(guarded, '"', '""'), '"')

    def _spell_in_list(self, names: pa.Array) -> pa.Array:
        guarded = pc.replace_substring_regex(text.json_strings(names), r";([=+\-@])", r"\\u003b\1")
        return pc.replace_substring(guarded, '"', '""')

    def _line(self, cells: list[pa.Array]) -> list[str | pa.Array]:
        return [*(part for cell in cells[:-1] for part in (cell, ",")), cells[-1], "\n"]


WRITERS: dict[str, Callable[[BinaryIO, pa.Schema], ShardWriter]] = {
    "parquet": _ParquetWriter,
    "csv": _CsvWriter,
    "jsonl": _JsonLinesWriter,
    "fimi": _FimiWriter,
}


def _joined(*parts: str | pa.Array) -> pa.Array:
    return pc.binary_join_element_wise(
        *(part if isinstance(part, str) else part.cast(pa.string()) for part in parts), ""
    )
