"""The keys of a PCollection as the names of segments, and back."""

import base64
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Self

import apache_beam as beam
import numpy as np
import pyarrow as pa
from apache_beam.typehints import trivial_inference
from apache_beam.typehints.typehints import TupleConstraint

from transforms.counting.blocks import Block, BlockBuilder, BlockSource, has_schema, parts_of_row
from transforms.errors import UserError, quoted
from transforms.runtime.accumulating import Accumulator


def key_and_value(element: Any) -> tuple[Any, Any]:
    """Of a pair, or of a row with a schema, whose one list is the value and whose other fields are the key."""
    pair = parts_of_row(element) if has_schema(element) else element
    if isinstance(pair, tuple) and len(pair) == 2:
        return pair
    raise UserError(f"PerKey takes (key, value) pairs, or rows of a key and one list, not {quoted(repr(element))}.")


@dataclass(frozen=True)
class KeyNames:
    """Text is its own name. Any other key is named by its text, a zero byte, and its encoding."""

    key_type: Any
    coder: Any

    @classmethod
    def of(cls, keyed: beam.PCollection) -> Self:
        is_pair = isinstance(keyed.element_type, TupleConstraint)
        key_type = trivial_inference.key_value_types(keyed.element_type)[0] if is_pair else Any
        return cls(key_type, beam.coders.registry.get_coder(key_type).as_deterministic_coder("PerKey"))

    def name_of(self, key: Any) -> str:
        if type(key) is str and key.isprintable():
            return key
        return f"{key!a}\0{base64.b64encode(self.coder.encode(key)).decode()}"

    def key_of(self, name: str) -> Any:
        _, mark, encoded = name.partition("\0")
        return self.coder.decode(base64.b64decode(encoded)) if mark else name


class KeyedBlockBuilder(Accumulator):
    """From `(key, basket)` and `(key, block)` to blocks that have segments. Such blocks pass through."""

    def __init__(self, names: KeyNames) -> None:
        self._names, self._baskets, self._segments = names, BlockBuilder(takes_pairs=False), list[str]()

    def add(self, element: Any) -> Iterator[Block]:
        if isinstance(element, Block) and element.segments is not None:
            yield element
            return
        if isinstance(element, BlockSource):
            raise UserError("PerKey needs keys, but these blocks have none. Read them with segment_column or period.")
        key, basket = key_and_value(element)
        if isinstance(basket, BlockSource):
            block = basket.load()
            codes = np.zeros(block.baskets.size, np.int32)
            yield replace(block, segments=pa.DictionaryArray.from_arrays(codes, [self._names.name_of(key)]))
        elif basket is not None:
            self._baskets.add(basket)
            self._segments.append(self._names.name_of(key))
            self.is_full = self._baskets.is_full

    def flush(self) -> Iterator[Block]:
        for block in self._baskets.flush():
            yield replace(block, segments=pa.array(self._segments).dictionary_encode())
