"""The steps that every reader ends with: from pieces of input to blocks of baskets."""

import copy
import math
import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any, Self

import apache_beam as beam
import pyarrow as pa

from transforms import text
from transforms.counting.blocks import Block, BlockSource, Piece
from transforms.io import storage
from transforms.io.given_map import GivenMap
from transforms.io.input_options import LayoutOptions
from transforms.io.item_edits import ItemEdits, read_item_map
from transforms.io.long.grouping import Dealer, KeyedItems, assemble, shard_count
from transforms.io.long.keys import keys_of
from transforms.io.misreads.advice import WarnOfAbsentExclusions
from transforms.io.row_items import labels_in, read_items, summary_of_rows
from transforms.io.tabular import bins
from transforms.io.tabular.quantiles import FindEdges
from transforms.io.tabular.row_context import amounts_of, segments_of
from transforms.io.tabular.rows import RowSource
from transforms.io.text.lines import numbered
from transforms.runtime import progress
from transforms.runtime.accumulating import Accumulator, WithNotes, accumulate, accumulated, note
from transforms.runtime.elements import Gather
from transforms.runtime.shuffling import GroupBySlot
from transforms.runtime.workers import worker_count


class BasketReader(beam.PTransform):
    """Out: `BlockSource`. A subclass supplies the pieces. With `labelled`, each basket knows its key or its place."""

    def __init__(self, options: LayoutOptions, labelled: bool) -> None:
        super().__init__()
        self.options, self.labelled = options, labelled
        is_file = options.item_map and not isinstance(options.item_map, GivenMap)
        self.item_map = storage.absolute(str(options.item_map)) if is_file else options.item_map
        self._gives_summaries = False

    def pieces(self, source: Any) -> beam.PCollection[Piece]:
        raise NotImplementedError

    def listed_pieces(self) -> Iterable[Piece]:
        """The same pieces, with no pipeline."""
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
        pieces = self.pieces(source)
        edges: Any = bins.edges_of(options.cut)
        if options.quantiles:
            edges = beam.pvalue.AsSingleton(pieces | FindEdges(options))
        if self._gives_summaries and (options.cut or options.quantiles):
            summaries.append(pipeline | "StartEdges" >> beam.Impulse() | "KeepEdges" >> beam.Map(_edges_summary, edges))
        if options.basket_column:
            shard_total = self._shard_count(pieces)
            deal = accumulate(_RowReader, tuple[int, KeyedItems], options, self.labelled, edges, shard_total)
            keyed, tally = pieces | "DealRows" >> deal.with_notes()
            join = accumulate(_Assembler, BlockSource, self.labelled, shard_total)
            blocks, repeats = keyed | "GroupRows" >> GroupBySlot() | "Assemble" >> join.with_notes()
            tallies: tuple[beam.PCollection, ...] = (tally, repeats)
        else:
            read = accumulate(_RowReader, BlockSource, options, self.labelled, edges)
            blocks, tally = pieces | "ReadRows" >> read.with_notes()
            tallies = (tally,)
        if self._gives_summaries and self.counts_rows:
            summaries.append(tallies | "CountRows" >> Gather(partial(summary_of_rows, options), dict))

        edits: Any = ItemEdits.of(options.ignore_case, {}, options.exclude_item)
        if self.item_map:
            loaded = (
                pipeline | "Start" >> beam.Impulse() | "ReadItemMap" >> beam.Map(_loaded_edits, self.item_map, options)
            )
            edits = beam.pvalue.AsSingleton(loaded)
            if self._gives_summaries:
                summaries.append(loaded | "KeepItemMap" >> beam.Map(ItemEdits.as_summary))
        if self._gives_summaries and options.label_column:
            counts = (tally,) | "JoinTallies" >> Gather(list, list)
            summaries.append(counts | "ChooseLabels" >> beam.Map(labels_in, edits))
        if self._gives_summaries and options.exclude_item:
            summaries.append(blocks | WarnOfAbsentExclusions(edits))
        if options.edits_items:
            blocks = blocks | "EditItems" >> beam.Map(_edited, edits)
        return (blocks, tuple(summaries)) if self._gives_summaries else blocks

    def _shard_count(self, pieces: beam.PCollection) -> Any:
        """A number, or a side input if the input may be so large that its size must decide."""
        workers = worker_count(pieces.pipeline)
        if (least := shard_count(workers)) == shard_count(workers, min(self.most_bytes(), sys.maxsize)):
            return least
        sizes = pieces | "MeasurePieces" >> beam.Map(_size_of)
        return beam.pvalue.AsSingleton((sizes,) | "CountShards" >> Gather(partial(_shards_for, workers), int))


def edits_of(path: str | None, options: LayoutOptions) -> ItemEdits:
    """Reads the item map at `path`, if there is one."""
    item_map = read_item_map(path, options.ignore_case, getattr(options, "encoding", "utf-8")) if path else {}
    return ItemEdits.of(options.ignore_case, item_map, options.exclude_item)


def read_here(
    pieces: Iterable[Piece], options: LayoutOptions, edits: ItemEdits, *, labelled: bool = False
) -> tuple[list[BlockSource], dict[str, Any]]:
    """A `BasketReader`'s blocks and summary, for pieces that one worker can hold. It finds no quantiles."""
    edges = bins.edges_of(options.cut)
    blocks, tallies = WithNotes.of(accumulated(pieces, _RowReader, options, labelled, edges))
    repeats: list[Any] = []
    if options.basket_column:
        blocks, repeats = WithNotes.of(accumulated([(0, [part for _, part in blocks])], _Assembler, labelled, 1))
    summary = summary_of_rows(options, tallies, repeats) | (_edges_summary(b"", edges) if edges else {})
    summary |= (edits.as_summary() if options.item_map else {}) | (
        labels_in(tallies, edits) if options.label_column else {}
    )
    if options.edits_items:
        blocks = [*map(edits.applied_to, blocks)]
    return blocks, summary


def _size_of(piece: Any) -> int:
    return piece.size if isinstance(piece, RowSource) else 0


def _shards_for(workers: int, sizes: list[int]) -> int:
    return shard_count(workers, sum(sizes))


class _RowReader(Accumulator):
    """Gives blocks, or `(shard, KeyedItems)` if rows have a key. Text that holds baskets passes through unread."""

    def __init__(self, options: LayoutOptions, labelled: bool, edges: Any, shards: int = 1) -> None:
        self._options, self._labelled, self._edges, self._tally = options, labelled, edges, Counter[Any]()
        self._dealer = Dealer(shards) if options.basket_column else None

    def add(self, piece: Piece) -> Iterator[Any]:
        if not isinstance(piece, RowSource):
            yield piece
            return
        for found in filter(None, (read_items(rows, self._options, self._edges, self._tally) for rows in piece.read())):
            rows, segments = found.rows, segments_of(found.rows, self._options)
            if self._dealer is None:
                labels = numbered(rows.origin, rows.numbers()) if self._labelled else None
                coded = segments and pa.DictionaryArray.from_arrays(*segments)
                yield Block(found.lists, text.from_arrow(found.names), labels, coded)
                continue
            keys = keys_of(rows, self._options.basket_column)
            self._dealer.add(keys, found, segments, amounts_of(found, self._options))
            if self._dealer.is_full:
                yield from self._dealer.deal()

    def flush(self) -> Iterator[Any]:
        yield from self._dealer.deal() if self._dealer else ()
        if self._tally:
            yield note(dict(self._tally))


class _Assembler(Accumulator):
    def __init__(self, labelled: bool, shards: int) -> None:
        self._labelled, self._shards, self._tally = labelled, shards, Counter[str]()

    def add(self, shard: tuple[int, Iterable[KeyedItems]]) -> Iterator[Block]:
        progress.GROUPING.report(1, total=self._shards)
        return assemble(shard[1], self._labelled, self._tally)

    def flush(self) -> Iterator[Any]:
        yield note(dict(self._tally))


def _edges_summary(_: bytes, edges: Any) -> dict[str, Any]:
    return {bins.SAVED_EDGES: edges}


def _loaded_edits(_: bytes, path: str, options: Any) -> ItemEdits:
    return edits_of(path, options)


def _edited(source: BlockSource, edits: Any) -> BlockSource:
    return edits.applied_to(source)
