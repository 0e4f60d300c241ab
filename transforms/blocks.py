"""Blocks, the form in which baskets travel."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Self

import apache_beam as beam
import numpy as np
import pyarrow as pa

from transforms import text
from transforms.coding import batch_element
from transforms.elements import at_bundle_end, require_batch
from transforms.errors import UserError, quoted
from transforms.kernels.arrays import Lists, Texts, narrowed
from transforms.kernels.baskets import without_absent
from transforms.kernels.dictionary import ABSENT, Coder, Dictionary

_CELLS_PER_BLOCK = 1 << 19


@batch_element
class BlockSource(ABC):
    """Many baskets: a `Block`, lines of text, or their place in a file. Iterating gives lists of items."""

    @abstractmethod
    def coded_by(self, coder: Coder) -> Lists:
        """The baskets as the codes that `coder` gives their items, without those that it lacks. Codes may repeat."""

    def load(self) -> "Block":
        dictionary = Dictionary()
        return Block(self.coded_by(dictionary.add), dictionary.texts)

    def __iter__(self) -> Iterator[list[str]]:
        block = self.load()
        items = text.to_arrow(block.names).take(block.baskets.values).to_pylist()
        return (list(dict.fromkeys(items[start:stop])) for start, stop in pairwise(block.baskets.offsets.tolist()))


@batch_element
@dataclass(frozen=True, eq=False)
class Block(BlockSource):
    """Baskets as lists of codes into the block's own `names`, which are clean. An empty name is no item."""

    baskets: Lists
    names: Texts

    @classmethod
    def of(cls, baskets: Iterable[Iterable[Any]]) -> "Block":
        builder = _BlockBuilder()
        for basket in baskets:
            builder.add(basket)
        return builder.build()

    @classmethod
    def named(cls, baskets: Lists, names: pa.Array) -> Self:
        """Cleans the names."""
        return cls(baskets, text.from_arrow(text.cleaned(names)))

    def coded_by(self, coder: Coder) -> Lists:
        return without_absent(Lists(self.baskets.offsets, codes_of(self.names, coder)[self.baskets.values]))

    def __reduce__(self) -> tuple[Any, ...]:
        return _widened, (narrowed(self.baskets.lengths), narrowed(self.baskets.values), self.names)


def codes_of(names: Texts, coder: Coder) -> np.ndarray:
    """The code of each name, or `ABSENT` for an empty one."""
    data, starts, stops = names.spans
    codes, filled = np.full(names.size, ABSENT, np.int32), stops > starts
    codes[filled] = coder(data, starts[filled], stops[filled])
    return codes


def _widened(lengths: np.ndarray, codes: np.ndarray, names: Texts) -> Block:
    return Block(Lists.of(lengths, codes), names)


class _BlockBuilder:
    def __init__(self) -> None:
        self.items: list[Any] = []
        self.offsets = [0]

    def add(self, basket: Any) -> None:
        if basket is None:
            return
        if not isinstance(basket, list) and (isinstance(basket, str | bytes | Mapping) or not np.iterable(basket)):
            raise UserError(
                f"A basket must be a list of items, not {type(basket).__name__}: {quoted(str(basket))}. "
                "Split text into its items first."
            )
        self.items.extend(basket)
        self.offsets.append(len(self.items))

    def build(self) -> Block:
        try:
            codes = {item: code for code, item in enumerate(dict.fromkeys(self.items))}
        except TypeError as error:
            raise UserError(f"An item must be text or a number, but a basket holds an {error}.") from None
        values = np.fromiter(map(codes.__getitem__, self.items), np.int32, len(self.items))
        return Block.named(Lists(np.array(self.offsets, np.int32), values), text.strings([*map(text.text_of, codes)]))


class AsBlocks(beam.PTransform):
    """In: baskets (iterables of items), or blocks, which pass through. Out: `BlockSource`."""

    def expand(self, baskets: beam.PCollection) -> beam.PCollection[BlockSource]:
        require_batch(baskets)
        if baskets.element_type in (BlockSource, Block):
            return baskets
        return baskets | beam.ParDo(_BatchBaskets()).with_output_types(BlockSource)


class _BatchBaskets(beam.DoFn):
    def start_bundle(self) -> None:
        self._builder = _BlockBuilder()

    def process(self, basket: Any) -> Iterator[Any]:
        if isinstance(basket, BlockSource):
            yield basket
            return
        self._builder.add(basket)
        if len(self._builder.items) + len(self._builder.offsets) > _CELLS_PER_BLOCK:
            yield self._builder.build()
            self.start_bundle()

    def finish_bundle(self) -> Iterator[Any]:
        if len(self._builder.offsets) > 1:
            yield at_bundle_end(self._builder.build())
        self.start_bundle()
