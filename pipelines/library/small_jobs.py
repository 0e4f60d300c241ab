"""Mines small data with the core, since building and running a graph would take ten times as long."""

import json
import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import count
from typing import TypeVar

import pyarrow as pa

from pipelines.jobs.mining import MiningJob
from pipelines.library.result import Result
from transforms import core
from transforms.io.assembling import BasketReader, read_small
from transforms.io.item_edits import ItemEdits
from transforms.io.misreads.advice import warn_of_columns
from transforms.io.output.result_folder import FORMAT_VERSION
from transforms.io.output.run_facts import run_facts
from transforms.io.output.write import with_table
from transforms.options import Grouping
from transforms.results.tables import ResultBatch
from transforms.runtime.scope import Cancellation

MOST_BYTES = 8 << 20
# Each is up to a tenth of a second. A longer search gains more from all cores than it loses by starting again.
MOST_STEPS = 24

T = TypeVar("T")


class _NotSmallError(Exception):
    pass


@dataclass(frozen=True)
class _FewSteps(Cancellation):
    taken: Iterator[int] = field(default_factory=count)

    def while_wanted(self, steps: Iterable[T]) -> Iterator[T]:
        for step in steps:
            if next(self.taken) >= MOST_STEPS:
                raise _NotSmallError
            yield step


def mine_if_small(job: MiningJob, reader: BasketReader) -> Result | None:
    """None if the job needs the graph: it is large, it asks how work is divided, or it reads its input twice."""
    source, started = job.source, time.time()
    needs_graph = source.cut or source.quantiles or source.item_map or source.exclude_item or job.output.output
    if needs_graph or job.algorithm != "mreclat" or job.grouping != Grouping() or reader.most_bytes() > MOST_BYTES:
        return None
    job.checked_format()
    blocks, row_counts = read_small(reader.listed_pieces(), source)
    if source.ignore_case:
        blocks = [*map(ItemEdits.of(True, {}).applied_to, blocks)]
    try:
        found = core.mine(blocks, job.threshold, job.selection, job.rules, _FewSteps())
    except _NotSmallError:
        return None
    warn_of_columns(job.rules.consequent_column, [found.vocabulary], [row_counts])
    summary = {"format_version": FORMAT_VERSION} | found.summary | (row_counts if reader.counts_rows else {})
    summary, tables = summary | job.options_used, {}
    contents: list[Sequence[ResultBatch]] = [found.itemsets, found.rules]
    for table, batches in zip(job.tables, contents, strict=False):
        summary = with_table(summary, table, sum(map(len, batches)), table.first_rows(batches))
        if not job.selection.count_only:
            tables[table.name] = pa.Table.from_batches((batch.to_arrow() for batch in batches), table.schema)
    # As a saved summary has it: with lists for tuples.
    return Result(json.loads(json.dumps(summary | run_facts(started, []))), tables)
