"""Blocks, the form in which baskets travel."""

import contextlib
import json
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from typing import Any, Self

import apache_beam as beam
import numpy as np
import pyarrow as pa

from transforms import text
from transforms.errors import UserError, quoted
from transforms.kernels.arrays import Lists, Texts, narrowed, run_starts
from transforms.kernels.baskets import recode, without_absent
from transforms.kernels.dictionary import ABSENT, Coder, Dictionary
from transforms.runtime.accumulating import Accumulator, Batch, accumulate, batch_type_of
from transforms.runtime.coding import batch_element
from transforms.runtime.elements import require_batch

_CELLS_PER_BLOCK = 1 << 19
_PLAIN_LISTS = [
    lists(items)
    for lists in (pa.list_, pa.large_list)
    for items in (pa.string(), pa.large_string(), pa.int32(), pa.int64())
]


@batch_element
class Piece:
    """A part of the input that one worker reads: baskets, or rows of a table."""


@batch_element
class BlockSource(Piece, ABC):
    """Many baskets: a `Block`, lines of text, or their place in a file. Iterating gives lists of items."""

    @abstractmethod
    def coded_by(self, coder: Coder) -> Lists:
        """The baskets as the codes that `coder` gives their items, without those that it lacks. Codes may repeat."""

    def labelled(self, coder: Coder) -> tuple[Lists, pa.Array]:
        """As `coded_by`, with a label for each basket: its key, its file and line, or else its items as JSON."""
        return self.coded_by(coder), text.strings([json.dumps(sorted(items), ensure_ascii=False) for items in self])

    def sampled(self, share: float, seed: int) -> BlockSource:
        """Each basket is kept with probability `share`, independently of the others."""
        block = self.load()
        kept = np.flatnonzero(np.random.default_rng(seed).random(block.baskets.size) < share)
        return Block(block.baskets.take(kept), block.names)

    def load(self, labelled: bool = False) -> Block:
        dictionary = Dictionary()
        baskets, keys = self.labelled(dictionary.add) if labelled else (self.coded_by(dictionary.add), None)
        return Block(baskets, dictionary.texts, keys)

    def __iter__(self) -> Iterator[list[str]]:
        block = self.load()
        items = text.to_arrow(block.names).take(block.baskets.values).to_pylist()
        return (list(dict.fromkeys(items[start:stop])) for start, stop in pairwise(block.baskets.offsets.tolist()))


@batch_element
@dataclass(frozen=True, eq=False)
class Block(BlockSource):
    """Baskets as lists of codes into the block's own `names`, which are clean. An empty name is no item.

    The codes may be of a narrower type than `Lists` usually have. `keys` and `segments` have a text for each basket,
    and `amounts` a number for each of its items.
    """

    baskets: Lists
    names: Texts
    keys: pa.Array | None = None
    segments: pa.DictionaryArray | None = None
    amounts: np.ndarray | None = None

    @classmethod
    def of(cls, baskets: Iterable[Iterable[Any]]) -> Block:
        """From baskets, or from `(key, basket)` pairs."""
        builder = BlockBuilder()
        for basket in baskets:
            builder.add(basket)
        return builder.build()

    @classmethod
    def named(cls, baskets: Lists, names: pa.Array, keys: pa.Array | None = None) -> Self:
        """Cleans the names."""
        return cls(baskets, text.from_arrow(text.cleaned(names)), keys)

    def labelled(self, coder: Coder) -> tuple[Lists, pa.Array]:
        return super().labelled(coder) if self.keys is None else (self.coded_by(coder), self.keys)

    def coded_by(self, coder: Coder) -> Lists:
        codes = np.empty(len(self.baskets.values), np.int32)
        recode(self.baskets.values, codes_of(self.names, coder), codes)
        return without_absent(Lists(self.baskets.offsets, codes))

    def take(self, rows: np.ndarray) -> Block:
        """These baskets, without amounts. Names and segments are cut down to those in use, if that makes them fewer."""
        offsets, codes = self.baskets.take(rows)
        codes, names = compact(codes, self.names)
        keys, segments = (None if column is None else column.take(rows) for column in (self.keys, self.segments))
        if segments is not None and len(segments.dictionary) > len(rows):
            segments = segments.dictionary_decode().dictionary_encode()
        return Block(Lists(offsets, codes), names, keys, segments)

    def by_segment(self) -> Iterator[tuple[str | None, Block]]:
        """A block with no segments is the one segment None. A segment may come twice."""
        if self.segments is None:
            yield None, self
            return
        codes, whole = np.asarray(self.segments.indices), replace(self, segments=None)
        order = np.argsort(codes, kind="stable")
        for rows in filter(len, np.split(order, run_starts(codes[order]))):
            yield self.segments.dictionary[codes[rows[0]]].as_py(), whole.take(rows)

    def __reduce__(self) -> tuple[Any, ...]:
        lists = narrowed(self.baskets.lengths), narrowed(self.baskets.values)
        return _widened, (*lists, self.names, self.keys, self.segments, self.amounts)


def compact(codes: np.ndarray, names: Texts) -> tuple[np.ndarray, Texts]:
    """Cuts a long list of names, which many blocks may share, down to those that the codes use."""
    if names.size <= len(codes):
        return codes, names
    used, new_codes = np.unique(codes, return_inverse=True)
    return new_codes.astype(codes.dtype), text.from_arrow(text.to_arrow(names).take(used))


def codes_of(names: Texts, coder: Coder) -> np.ndarray:
    """The code of each name, or `ABSENT` for an empty one."""
    data, starts, stops = names.spans
    codes, filled = np.full(names.size, ABSENT, np.int32), stops > starts
    codes[filled] = coder(data, starts[filled], stops[filled])
    return codes


def _widened(lengths: np.ndarray, codes: np.ndarray, *others: Any) -> Block:
    return Block(Lists.of(lengths, codes), *others)


def is_basket(value: Any) -> bool:
    return isinstance(value, list) or (isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping))


def key_text(key: Any) -> str:
    return json.dumps([*map(text.text_of, key)], ensure_ascii=False) if is_basket(key) else text.text_of(key)


def has_schema(element: Any) -> bool:
    return isinstance(element, beam.Row) or hasattr(element, "_fields")


def parts_of_row(row: Any) -> tuple[Any, ...]:
    """`(key, basket)` or `(basket,)`: the row's one list is the basket, and the rest its key. Otherwise empty."""
    lists, key = [*filter(is_basket, row)], tuple(field for field in row if not is_basket(field))
    if len(lists) != 1:
        return ()
    return (key[0] if len(key) == 1 else key, lists[0]) if key else (lists[0],)


def key_and_basket(element: Any) -> tuple[Any, ...]:
    """`(key, basket)` or `(basket,)`."""
    if has_schema(element):
        if not (parts := parts_of_row(element)):
            raise UserError(
                f"A row is a basket only if one of its fields is a list of items: {quoted(repr(element))}. Turn the "
                "rows of a table into baskets with ToBaskets(basket_column=..., item_column=...)."
            )
        return parts
    return element if isinstance(element, tuple) and len(element) == 2 and is_basket(element[1]) else (element,)


class BlockBuilder(Accumulator):
    """From single baskets to `Block`s. Blocks pass through."""

    def __init__(self, takes_pairs: bool = True) -> None:
        self._takes_pairs = takes_pairs
        self._items: list[Any] = []
        self._offsets = [0]
        self._keys: list[Any] = []

    def add(self, element: Any) -> list[BlockSource] | None:
        if type(element) is not list:  # The commonest case is spared the slow tests.
            if isinstance(element, BlockSource):
                return [element]
            if (element := self._basket_in(element)) is None:
                return None
        self._items.extend(element)
        self._offsets.append(len(self._items))
        self.is_full = len(self._items) + len(self._offsets) > _CELLS_PER_BLOCK
        return None

    def _basket_in(self, element: Any) -> Any:
        *key, basket = parts = key_and_basket(element)
        if key and parts is element and not self._takes_pairs:
            raise UserError(
                f"These are (key, basket) pairs, such as that of {quoted(key_text(key[0]))}, and their keys would be "
                "lost. To mine each key's baskets, use MREclat.PerKey. To mine them all as one data set, apply "
                "beam.Values() first."
            )
        if basket is not None and not is_basket(basket):
            raise UserError(
                f"A basket must be a list of items, not {type(basket).__name__}: {quoted(str(basket))}. "
                "Split text into its items first."
            )
        self._keys += key
        return basket

    def flush(self) -> Iterator[Block]:
        if len(self._offsets) > 1:
            yield self.build()

    def build(self) -> Block:
        codes, names = _coded(self._items)
        if 0 < len(self._keys) < len(self._offsets) - 1:
            raise UserError("Each basket must be a list of items, or each a (key, list) pair, but these are mixed.")
        keys = text.strings([*map(key_text, self._keys)]) if self._keys else None
        return Block.named(Lists(np.array(self._offsets, np.int32), codes), names, keys)


class _BatchBuilder(BlockBuilder):
    """Also from batches of baskets. Arrow's lists of text or integers never become Python objects."""

    def add(self, element: Any) -> list[BlockSource] | None:
        if not isinstance(element, Batch):
            return super().add(element)
        baskets = element.elements
        if isinstance(baskets, pa.Table):
            if baskets.num_columns == 1 and baskets.schema.types[0] in _PLAIN_LISTS:
                lists = baskets.column(0).drop_null().combine_chunks()
                if not (items := lists.flatten()).null_count:
                    codes, names = _coded_by_arrow(items)
                    return [Block.named(Lists.of(lists.value_lengths().to_numpy(), codes), names)]
            baskets = (beam.Row(**row) for row in baskets.to_pylist())
        return [block for blocks in map(super().add, baskets) for block in blocks or ()]


def _coded_by_arrow(items: pa.Array) -> tuple[np.ndarray, pa.Array]:
    coded = items.dictionary_encode()
    return np.array(coded.indices), coded.dictionary.cast(pa.large_string())


def _coded(items: list[Any]) -> tuple[np.ndarray, pa.Array]:
    """A code for each item, and the text of each code. Arrow is quicker, but only plain values mean the same to it."""
    if (kinds := {*map(type, items)}) in ({str}, {int}):
        with contextlib.suppress(OverflowError):
            return _coded_by_arrow(pa.array(items, pa.large_string() if str in kinds else pa.int64()))
    try:
        codes = {item: code for code, item in enumerate(dict.fromkeys(items))}
    except TypeError as error:
        raise UserError(f"An item must be text or a number, but a basket holds an {error}.") from None
    return np.fromiter(map(codes.__getitem__, items), np.int32, len(items)), text.strings([*map(text.text_of, codes)])


class AsBlocks(beam.PTransform):
    """In: baskets (iterables of items), or blocks, which pass through. Out: `BlockSource`.

    Where the step before yields Beam's batched elements, as lists or Arrow tables, it takes each batch whole.

    `(key, basket)` pairs are refused unless the step that follows uses their keys, and says so with `keyed`.
    """

    def __init__(self, *, keyed: bool = False) -> None:
        super().__init__()
        self._keyed = keyed

    def expand(self, baskets: beam.PCollection) -> beam.PCollection[BlockSource]:
        require_batch(baskets)
        if baskets.element_type in (BlockSource, Block):
            return baskets
        batch_type = batch_type_of(baskets)
        if batch_type is pa.Table or isinstance(batch_type, beam.typehints.List.ListConstraint):
            return baskets | accumulate(_BatchBuilder, BlockSource, self._keyed).with_batches(batch_type)
        # Beam calls a step that has no arguments more quickly.
        return baskets | accumulate(partial(BlockBuilder, self._keyed), BlockSource)
