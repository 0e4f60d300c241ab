"""The steps that every reader ends with: from pieces of input to blocks of baskets."""

import copy
import math
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any, Self

import apache_beam as beam

from transforms import text
from transforms.counting.blocks import Block, BlockSource, Piece
from transforms.io import storage
from transforms.io.given_map import GivenMap
from transforms.io.input_options import LayoutOptions
from transforms.io.item_edits import ItemEdits, read_item_map
from transforms.io.misreads.advice import WarnOfAbsentExclusions
from transforms.io.row_items import read_items, summary_of_rows
from transforms.io.tabular import bins
from transforms.io.tabular.keys import keys_of
from transforms.io.tabular.long_table import Dealer, KeyedItems, assemble, shard_count
from transforms.io.tabular.quantiles import FindEdges
from transforms.io.tabular.rows import RowSource
from transforms.io.text.lines import numbered
from transforms.runtime import progress
from transforms.runtime.elements import Gather, at_bundle_end
from transforms.runtime.shuffling import GroupBySlot
from transforms.runtime.workers import worker_count

_TALLY = "tally"


class BasketReader(beam.PTransform):
    """Out: `BlockSource`. A subclass supplies the pieces. With `labelled`, each basket knows its key or its place."""

    def __init__(self, options: LayoutOptions, labelled: bool) -> None:
        super().__init__()
        self.options, self.labelled = options, labelled
        is_file = options.item_map and not isinstance(options.item_map, GivenMap)
        self._item_map = storage.absolute(str(options.item_map)) if is_file else options.item_map
        self._gives_summaries = False

    def pieces(self, source: Any) -> beam.PCollection[Piece]:
        raise NotImplementedError

    @property
    def counts_rows(self) -> bool:
        return True

    def most_bytes(self) -> float:
        """About the most that the baskets could take as text, if that can be told before the job runs."""
        return math.inf

    def with_summaries(self) -> Self:
        """Out: the blocks, and a tuple of PCollections that each hold one part of a result's summary."""
        reader = copy.copy(self)
        reader._gives_summaries = True
        return reader

    def expand(self, source: Any) -> Any:
        options, pipeline, summaries = self.options, source.pipeline, []
        shard_total = shard_count(worker_count(pipeline))
        pieces = self.pieces(source)
        edges: Any = bins.edges_of(options.cut)
        if options.quantiles:
            edges = beam.pvalue.AsSingleton(pieces | FindEdges(options))
        if self._gives_summaries and (options.cut or options.quantiles):
            summaries.append(pipeline | "StartEdges" >> beam.Impulse() | "KeepEdges" >> beam.Map(_edges_summary, edges))
        read = _ReadRows(options, self.labelled, shard_total)
        if options.basket_column:
            keyed, tally = _with_tally(pieces, "DealRows", read, tuple[int, KeyedItems], edges)
            shards = keyed | "GroupRows" >> GroupBySlot()
            blocks, repeats = _with_tally(shards, "Assemble", _Assemble(self.labelled, shard_total), BlockSource)
            tallies: tuple[beam.PCollection, ...] = (tally, repeats)
        else:
            blocks, tally = _with_tally(pieces, "ReadRows", read, BlockSource, edges)
            tallies = (tally,)
        if self._gives_summaries and self.counts_rows:
            summaries.append(tallies | "CountRows" >> Gather(partial(summary_of_rows, options), dict))

        edits: Any = ItemEdits.of(options.ignore_case, {}, options.exclude_item)
        if self._item_map:
            loaded = pipeline | "Start" >> beam.Impulse() | "ReadItemMap" >> beam.Map(_edits, self._item_map, options)
            edits = beam.pvalue.AsSingleton(loaded)
            if self._gives_summaries:
                summaries.append(loaded | "KeepItemMap" >> beam.Map(ItemEdits.as_summary))
        if self._gives_summaries and options.exclude_item:
            summaries.append(blocks | WarnOfAbsentExclusions(edits))
        if self._item_map or options.ignore_case or options.exclude_item:
            blocks = blocks | "EditItems" >> beam.Map(_edited, edits)
        return (blocks, tuple(summaries)) if self._gives_summaries else blocks


def _with_tally(source: beam.PCollection, label: str, step: beam.DoFn, kind: Any, *side_inputs: Any) -> tuple[Any, Any]:
    outputs = source | label >> beam.ParDo(step, *side_inputs).with_outputs(_TALLY, main="main")
    # As a hint on the step, --runtime_type_check would test it against the windowed values that end a bundle.
    outputs.main.element_type = beam.typehints.native_type_compatibility.convert_to_beam_type(kind)
    return outputs.main, outputs[_TALLY]


class _Tallying(beam.DoFn):
    def start_bundle(self) -> None:
        self.tally: Counter[Any] = Counter()

    def finish_bundle(self) -> Iterator[Any]:
        if self.tally:
            yield beam.pvalue.TaggedOutput(_TALLY, at_bundle_end(dict(self.tally)))


class _ReadRows(_Tallying):
    """Gives blocks, or `(shard, KeyedItems)` if rows have a key. Text that holds baskets passes through unread."""

    def __init__(self, options: LayoutOptions, labelled: bool, shards: int) -> None:
        self._options, self._labelled, self._shards = options, labelled, shards

    def start_bundle(self) -> None:
        super().start_bundle()
        self._dealer = Dealer(self._shards) if self._options.basket_column else None

    def process(self, piece: Piece, edges: Any) -> Iterator[Any]:
        if not isinstance(piece, RowSource):
            yield piece
            return
        for found in filter(None, (read_items(rows, self._options, edges, self.tally) for rows in piece.read())):
            rows = found.rows
            if self._dealer is None:
                labels = numbered(rows.origin, rows.numbers()) if self._labelled else None
                yield Block(found.lists, text.from_arrow(found.names), labels)
                continue
            self._dealer.add(keys_of(rows, self._options.basket_column), found)
            if self._dealer.is_full:
                yield from self._dealer.deal()

    def finish_bundle(self) -> Iterator[Any]:
        if self._dealer:
            yield from map(at_bundle_end, self._dealer.deal())
        yield from super().finish_bundle()


class _Assemble(_Tallying):
    def __init__(self, labelled: bool, shards: int) -> None:
        self._labelled, self._shards = labelled, shards

    def process(self, shard: tuple[int, Iterable[KeyedItems]]) -> Iterator[Any]:
        progress.GROUPING.report(1, total=self._shards)
        yield from assemble(shard[1], self._labelled, self.tally)


def _edges_summary(_: bytes, edges: Any) -> dict[str, Any]:
    return {bins.SAVED_EDGES: edges}


def _edits(_: bytes, path: str, options: Any) -> ItemEdits:
    item_map = read_item_map(path, options.ignore_case, getattr(options, "encoding", "utf-8"))
    return ItemEdits.of(options.ignore_case, item_map, options.exclude_item)


def _edited(source: BlockSource, edits: Any) -> BlockSource:
    return edits.applied_to(source)
