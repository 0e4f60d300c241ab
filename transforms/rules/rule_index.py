"""The rules that recommend items, in the compact and sorted form that every worker holds."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from transforms import text
from transforms.counting.blocks import Block, BlockSource
from transforms.counting.vocabulary import segment_and_item
from transforms.errors import UserError
from transforms.kernels.arrays import Lists, members_of
from transforms.kernels.dictionary import Dictionary
from transforms.kernels.formatting import sorted_lists
from transforms.kernels.rule_trie import RuleTrie, lexical_order
from transforms.results.tables import ITEMS, SEGMENT, coded_lists, plain
from transforms.runtime.coding import batch_element

RULE_COLUMNS = pa.schema({"antecedent": ITEMS, "consequent": ITEMS, "confidence": pa.float64(), "lift": pa.float64()})


@batch_element
@dataclass(frozen=True, eq=False)
class CodedRules:
    """Rules that have one consequent. An item is its position in `names`."""

    names: pa.Array
    antecedents: Lists
    consequents: np.ndarray
    confidences: np.ndarray
    lifts: np.ndarray

    @classmethod
    def of(cls, batch: pa.RecordBatch) -> Self:
        """From `RULE_COLUMNS`. A scored rule that never held, or was never tried, is no ground to recommend."""
        (left, left_names), (right, right_names) = coded_lists(batch["antecedent"]), coded_lists(batch["consequent"])
        if not left.lengths.all():
            raise UserError("Each rule needs at least one item in its antecedent.")
        confidences, lifts = batch["confidence"].to_numpy(), batch["lift"].to_numpy()
        rows = np.flatnonzero((right.lengths == 1) & (confidences > 0))
        names = pa.concat_arrays([left_names, right_names])
        return cls(names, left.take(rows), right.take(rows).values + len(left_names), confidences[rows], lifts[rows])


@batch_element
@dataclass(frozen=True, eq=False)
class RuleIndex:
    """The rules, best first, and then the popular items as rules with no antecedent. `names` are sorted."""

    names: pa.Array
    antecedents: Lists
    confidences: np.ndarray
    lifts: np.ndarray
    trie: RuleTrie

    @classmethod
    def of(cls, parts: Sequence[CodedRules], supports: Sequence[Mapping[str, float]] = ()) -> Self:
        """`supports` are those of the popular items. Columns are joined and sorted one at a time, to save memory."""
        popular = {item: support for part in supports for item, support in part.items()}
        ranked = text.strings(sorted(popular, key=lambda item: (-popular[item], item)))
        names = pc.unique(pa.chunked_array([ranked, *(part.names for part in parts)])).sort()
        dictionary = Dictionary.of(text.from_arrow(names))
        coded = [(part, dictionary.find(*text.from_arrow(part.names).spans)) for part in parts]

        antecedents = Lists.joining([sorted_lists(part.antecedents, codes) for part, codes in coded])
        consequents = _joined([codes[part.consequents] for part, codes in coded], np.int32)
        confidences, lifts = [part.confidences for part in parts], [part.lifts for part in parts]
        order = lexical_order(antecedents)
        order = _sorted_by(antecedents.lengths, order)
        order = _sorted_by(consequents, order)
        for measure in (lifts, confidences):
            order = _sorted_by(-_joined(measure, float), order)

        antecedents = antecedents.take(order)
        consequents = np.append(consequents[order], dictionary.find(*text.from_arrow(ranked).spans))
        trie = RuleTrie.of(antecedents, consequents, len(names))
        return cls(
            names.cast(pa.string()),
            Lists(np.pad(antecedents.offsets, (0, len(ranked)), "edge"), antecedents.values),
            np.append(_joined(confidences, float)[order], sorted(popular.values(), reverse=True)),
            np.append(_joined(lifts, float)[order], np.ones(len(ranked))),
            trie,
        )

    def __getstate__(self) -> dict[str, Any]:
        return {one.name: getattr(self, one.name) for one in fields(self)}

    @cached_property
    def dictionary(self) -> Dictionary:
        return Dictionary.of(text.from_arrow(self.names))

    @cached_property
    def is_in_a_rule(self) -> np.ndarray:
        """For each item. The others are only popular."""
        flags = np.zeros(len(self.names), np.bool_)
        flags[self.antecedents.values] = flags[self.trie.consequents[: len(self.trie.rules)]] = True
        return flags


@batch_element
@dataclass(frozen=True, eq=False)
class SegmentIndexes:
    """The rules and the popular items of each segment, or under None those of every segment."""

    rules: dict[str | None, list[CodedRules]]
    supports: dict[str | None, dict[str, float]]
    built: dict[str | None, RuleIndex] = field(default_factory=dict)

    @classmethod
    def of(cls, parts: Sequence[tuple[str | None, CodedRules]], supports: Sequence[Mapping[str, float]] = ()) -> Self:
        """A popular item of a segment has a `qualified` name."""
        indexes = cls(defaultdict(list), defaultdict(dict))
        for segment, rules in parts:
            indexes.rules[segment].append(rules)
        for name, support in (entry for part in supports for entry in part.items()):
            segment, item = segment_and_item(name)
            indexes.supports[segment][item] = support
        if {*indexes.rules, *indexes.supports} <= {None}:  # Sorted once, and not by each worker.
            return cls({}, {}, {None: indexes.of_segment(None)})
        return indexes

    def of_segment(self, segment: str | None) -> RuleIndex:
        segment = None if None in self.built else segment
        if segment not in self.built:
            self.built[segment] = RuleIndex.of(self.rules.get(segment, []), [self.supports.get(segment, {})])
        return self.built[segment]

    def with_baskets(self, source: BlockSource) -> Iterator[tuple[str | None, BlockSource, RuleIndex]]:
        """Each segment of the baskets, with its baskets and its index."""
        parts = source.by_segment() if isinstance(source, Block) else [(None, source)]
        return ((segment, baskets, self.of_segment(segment)) for segment, baskets in parts)


def coded_by_segment(batch: pa.RecordBatch) -> Iterator[tuple[str | None, CodedRules]]:
    if SEGMENT not in batch.schema.names:
        yield None, CodedRules.of(batch)
        return
    coded = pc.dictionary_encode(batch[SEGMENT])
    for segment, rows in zip(
        coded.dictionary, members_of(np.asarray(coded.indices), len(coded.dictionary)), strict=True
    ):
        if len(rows):
            own = batch.take(rows)
            yield segment.as_py(), CodedRules.of(own.cast(plain(own.schema)))  # The batch's dictionaries are large.


def _joined(parts: list[np.ndarray], kind: type) -> np.ndarray:
    return np.concatenate([np.empty(0, kind), *parts])


def _sorted_by(keys: np.ndarray, order: np.ndarray) -> np.ndarray:
    """Ties keep their `order`, so the last key that is sorted by counts most."""
    keys = keys[order]
    return order[np.argsort(keys, kind="stable")]
