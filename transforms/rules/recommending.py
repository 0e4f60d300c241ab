"""Recommendations: for each basket, the items that its best rules lead to."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import apache_beam as beam
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from transforms import text
from transforms.counting.blocks import AsBlocks, BlockSource
from transforms.errors import UserError
from transforms.kernels.arrays import Lists
from transforms.kernels.dictionary import Dictionary
from transforms.kernels.formatting import sorted_lists
from transforms.kernels.rule_trie import RuleTrie, best_rules
from transforms.results.tables import ITEM, ITEMS, Order, ResultBatch, Table, coded_lists, list_ranks, plain
from transforms.rules.options import RecommendOptions
from transforms.runtime import progress
from transforms.runtime.coding import batch_element
from transforms.runtime.elements import BatchRows, Gather

RULE_COLUMNS = pa.schema({"antecedent": ITEMS, "consequent": ITEMS, "confidence": pa.float64(), "lift": pa.float64()})
_MOST_ROWS_PER_BATCH = 1 << 18


class Recommendation(NamedTuple):
    """A row with a Beam schema."""

    basket: str
    rank: int
    item: str
    confidence: float
    lift: float
    antecedent: Sequence[str]


beam.coders.registry.register_coder(Recommendation, beam.coders.RowCoder)


@batch_element
@dataclass(frozen=True, eq=False)
class RuleIndex:
    """The rules that have one consequent, best first. Items are positions in the sorted `names`."""

    names: pa.Array
    antecedents: Lists
    confidences: np.ndarray
    lifts: np.ndarray
    trie: RuleTrie

    @classmethod
    def of(cls, batches: list[pa.RecordBatch]) -> Self:
        """`batches` have `RULE_COLUMNS`."""
        schema = plain(RULE_COLUMNS)
        rules = pa.Table.from_batches([batch.select(schema.names).cast(schema) for batch in batches], schema)
        rules = rules.filter(pc.equal(pc.list_value_length(rules["consequent"]), 1))
        sides = pa.chunked_array(rules["antecedent"].chunks + rules["consequent"].chunks, schema.field(0).type)
        lists, names = coded_lists(sides.combine_chunks())
        if not lists.lengths.all():
            raise UserError("Each rule needs at least one item in its antecedent.")
        lists = sorted_lists(lists, (np.array(pc.rank(names)) - 1).astype(np.int32))
        antecedents, consequents = lists.take(np.arange(len(rules))), lists.values[lists.offsets[len(rules)] :]

        confidences, lifts = np.array(rules["confidence"]), np.array(rules["lift"])
        best_first = np.lexsort([list_ranks(antecedents), antecedents.lengths, consequents, -lifts, -confidences])
        antecedents = antecedents.take(best_first)
        trie = RuleTrie.of(antecedents, consequents[best_first], len(names))
        return cls(names.sort().cast(pa.string()), antecedents, confidences[best_first], lifts[best_first], trie)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "dictionary"}

    @cached_property
    def dictionary(self) -> Dictionary:
        return Dictionary.of(text.from_arrow(self.names))

    def recommend(self, source: BlockSource, top_n: int) -> Iterator["RecommendationBatch"]:
        baskets, labels = source.labelled(self.dictionary.find)
        top_n = min(top_n, len(self.names))
        step = max(1, _MOST_ROWS_PER_BATCH // max(top_n, 1))
        for start in range(0, baskets.size if top_n else 0, step):
            rows = np.arange(start, min(start + step, baskets.size))
            best = best_rules(self.trie, baskets.take(rows), top_n)
            if len(best.values):
                ranks = np.arange(1, len(best.values) + 1) - best.offsets[:-1].repeat(best.lengths)
                yield RecommendationBatch(self, labels.take(rows.repeat(best.lengths)), ranks, best.values)


@batch_element
@dataclass(frozen=True, eq=False)
class RecommendationBatch(ResultBatch):
    """Row `i` gives `baskets[i]` the consequent of the index's rule `rules[i]`."""

    index: RuleIndex
    baskets: pa.Array
    ranks: np.ndarray
    rules: np.ndarray

    def __len__(self) -> int:
        return len(self.rules)

    def take(self, rows: np.ndarray) -> Self:
        return type(self)(self.index, self.baskets.take(rows), self.ranks[rows], self.rules[rows])

    def to_arrow(self) -> pa.RecordBatch:
        index, rules = self.index, self.rules
        offsets, antecedents = index.antecedents.take(rules)
        items, in_lists = (
            pa.DictionaryArray.from_arrays(codes, index.names, safe=False)
            for codes in (index.trie.consequents[rules], antecedents)
        )
        measures = index.confidences[rules], index.lifts[rules]
        columns = [
            self.baskets.cast(pa.string()),
            self.ranks,
            items,
            *measures,
            pa.ListArray.from_arrays(offsets, in_lists),
        ]
        return pa.record_batch(columns, Recommendation._fields)

    def __iter__(self) -> Iterator[Recommendation]:
        return map(Recommendation, *self.columns())


RECOMMENDATIONS = Table(
    "recommendations",
    pa.schema(
        zip(Recommendation._fields, [pa.string(), pa.int64(), ITEM, pa.float64(), pa.float64(), ITEMS], strict=True)
    ),
    # Shorter labels first, so that row 2 comes before row 10.
    Order(
        (
            lambda batch: np.array(pc.utf8_length(batch.baskets)),
            lambda batch: np.array(pc.rank(batch.baskets, tiebreaker="dense")),
            lambda batch: batch.ranks,
        ),
        lambda row: (len(row["basket"]), row["basket"], row["rank"]),
    ),
)


class Recommend(beam.PTransform):
    """In: baskets, `(key, basket)` pairs or blocks. Out: `Recommendation` rows, at most `top_n` for each basket.

        recommendations = carts | Recommend(rules, top_n=5)

    `rules` are rows as `AssociationRules` gives them, of which those with one consequent are used. Every worker holds
    their index. A basket that has no key is labelled with its items, as a JSON list.
    """

    def __init__(self, rules: beam.PCollection, *, top_n: int | None = None) -> None:
        super().__init__()
        self._rules, self._ranking = rules, RecommendOptions.among({"top_n": top_n})

    def expand(self, baskets: beam.PCollection) -> beam.PCollection[Recommendation]:
        batches = baskets | RecommendBatches(self._rules | BatchRows(plain(RULE_COLUMNS)), self._ranking)
        return batches | "ToRows" >> beam.FlatMap(iter).with_output_types(Recommendation)


class RecommendBatches(beam.PTransform):
    """`Recommend`, from Arrow batches that have `RULE_COLUMNS`. Out: `RecommendationBatch`."""

    def __init__(self, rules: beam.PCollection, ranking: RecommendOptions) -> None:
        super().__init__()
        self._rules, self._top_n = rules, ranking.top_n

    def expand(self, baskets: beam.PCollection) -> beam.PCollection[RecommendationBatch]:
        index = (self._rules,) | "Index" >> Gather(RuleIndex.of, RuleIndex)
        return baskets | AsBlocks() | "Search" >> beam.FlatMap(_recommend, beam.pvalue.AsSingleton(index), self._top_n)


def _recommend(source: BlockSource, index: RuleIndex, top_n: int) -> Iterator[RecommendationBatch]:
    for batch in index.recommend(source, top_n):
        progress.RECOMMENDING.report(found=len(batch))
        yield batch
