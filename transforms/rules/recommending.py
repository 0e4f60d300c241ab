"""Recommendations: for each basket, the items that its best rules lead to."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import apache_beam as beam
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from transforms.counting.blocks import AsBlocks, Block, BlockSource
from transforms.kernels.rule_trie import best_rules
from transforms.option_types import one_of, option
from transforms.results.tables import ITEM, ITEMS, ArrowBatch, ResultBatch, RowOrder, Table, plain, with_segments
from transforms.rules.options import RecommendOptions
from transforms.rules.rule_index import RULE_COLUMNS, CodedRules, RuleIndex, SegmentIndexes, coded_by_segment
from transforms.runtime import progress
from transforms.runtime.coding import batch_element
from transforms.runtime.elements import BatchRows, Gather, is_windowed, require_batch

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


@dataclass(frozen=True, kw_only=True)
class ListOptions(RecommendOptions):
    """Recommendations"""

    fill: str | None = option(
        None, one_of("popular"), "NAME", "popular: pad short lists with the commonest items of the mined baskets."
    )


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

    def numbers(self, name: str) -> np.ndarray:
        return np.asarray(pc.utf8_length(self.baskets))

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
        return map(Recommendation, *self.columns(), strict=True)


RECOMMENDATIONS = Table(
    "recommendations",
    pa.schema(
        zip(Recommendation._fields, [pa.string(), pa.int64(), ITEM, pa.float64(), pa.float64(), ITEMS], strict=True)
    ),
    RowOrder((), ("basket", "rank"), numerals=("basket",)),
)


class Recommend(beam.PTransform):
    """In: baskets, `(key, basket)` pairs or blocks. Out: `Recommendation` rows, at most `top_n` for each basket.

        recommendations = carts | Recommend(rules, top_n=5)

    `rules` are rows as `AssociationRules` gives them, of which those with one consequent are used. Every worker holds
    their index. A basket that has no key is labelled with its items, as a JSON list.

    The baskets may be unbounded or in windows. Each is then served as it comes, and keeps its time and its window.
    """

    def __init__(self, rules: beam.PCollection, *, top_n: int | None = None) -> None:
        super().__init__()
        self._rules, self._ranking = rules, ListOptions.among({"top_n": top_n})

    def expand(self, baskets: beam.PCollection) -> beam.PCollection[Recommendation]:
        require_batch(self._rules)
        index = self._rules | BatchRows(plain(RULE_COLUMNS)) | IndexRules()
        if is_windowed(baskets) or not baskets.is_bounded:
            serve = beam.FlatMap(_serve, beam.pvalue.AsSingleton(index), self._ranking)
            return baskets | "Serve" >> serve.with_output_types(Recommendation)
        batches, _ = baskets | RecommendBatches(index, self._ranking)
        return batches | "ToRows" >> beam.FlatMap(_rows).with_output_types(Recommendation)


def _rows(batch: ResultBatch) -> Iterator[Any]:
    yield from map(Recommendation, *[*batch.columns()][-len(Recommendation._fields) :], strict=True)


def _serve(basket: Any, indexes: SegmentIndexes, ranking: ListOptions) -> Iterator[Any]:
    source = basket if isinstance(basket, BlockSource) else Block.of([basket])
    for batch in recommend(source, indexes.of_segment(None), ranking, Counter()):
        progress.RECOMMENDING.report(found=len(batch))
        yield from batch


class IndexRules(beam.PTransform):
    """In: Arrow batches that have `RULE_COLUMNS`. Out: one `SegmentIndexes`.

    `supports` has dicts from item to support, which between them hold the popular items.
    """

    def __init__(self, supports: beam.PCollection | None = None) -> None:
        super().__init__()
        self._supports = () if supports is None else (supports,)

    def expand(self, rules: beam.PCollection) -> beam.PCollection[SegmentIndexes]:
        coded = rules | "Code" >> beam.FlatMap(coded_by_segment).with_output_types(tuple[Any, CodedRules])
        return (coded, *self._supports) | "Sort" >> Gather(SegmentIndexes.of, SegmentIndexes)


class RecommendBatches(beam.PTransform):
    """In: baskets or blocks. Out: batches of recommendations, and the tallies of baskets that `coverage_of` adds up."""

    def __init__(self, index: beam.PCollection, ranking: ListOptions) -> None:
        super().__init__()
        self._index, self._ranking = index, ranking

    def expand(self, baskets: beam.PCollection) -> Any:
        search = beam.FlatMap(_recommend, beam.pvalue.AsSingleton(self._index), self._ranking)
        found = baskets | AsBlocks(keyed=True) | "Search" >> search.with_outputs("tallies", main="batches")
        found.batches.element_type = ResultBatch
        return found.batches, found.tallies


def _recommend(source: BlockSource, indexes: SegmentIndexes, ranking: ListOptions) -> Iterator[Any]:
    tally, segmented = Counter[str](), []
    for segment, baskets, index in indexes.with_baskets(source):
        for batch in recommend(baskets, index, ranking, tally):
            progress.RECOMMENDING.report(found=len(batch))
            if segment is None:
                yield batch
            else:
                segmented.append(with_segments(batch.to_arrow(), segment))
    if segmented:
        yield ArrowBatch(pa.concat_batches(segmented))
    yield beam.pvalue.TaggedOutput("tallies", dict(tally))


def recommend(
    source: BlockSource, index: RuleIndex, ranking: ListOptions, tally: Counter[str]
) -> Iterator[RecommendationBatch]:
    """Adds to `tally` the baskets, those that get a recommendation, and their items that are in a rule."""
    baskets, labels = source.labelled(index.dictionary.find)
    tally.update(input_baskets=baskets.size, known_items=int(index.is_in_a_rule[baskets.values].sum()))
    step = max(1, _MOST_ROWS_PER_BATCH // max(1, min(ranking.top_n, len(index.names))))
    for start in range(0, baskets.size, step):
        rows = np.arange(start, min(start + step, baskets.size))
        best = best_rules(index.trie, baskets.take(rows), ranking.top_n, bool(ranking.fill))
        if len(best.values):
            tally["covered_baskets"] += int(np.count_nonzero(best.lengths))
            ranks = np.arange(1, len(best.values) + 1) - best.offsets[:-1].repeat(best.lengths)
            yield RecommendationBatch(index, labels.take(rows.repeat(best.lengths)), ranks, best.values)


def coverage_of(tallies: list[dict[str, int]]) -> dict[str, Any]:
    """The part of a summary that says how many of the baskets got a recommendation."""
    baskets, covered, known = (
        sum(tally.get(name, 0) for tally in tallies) for name in ("input_baskets", "covered_baskets", "known_items")
    )
    return {
        "input_baskets": baskets,
        "covered_baskets": covered,
        "coverage": covered / baskets if baskets else None,
        "knows_an_item": known > 0,
    }
