"""Mines small data with the core, since building and running a graph would take ten times as long."""

import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import count

import pyarrow as pa

from pipelines.jobs.mining import MiningJob
from pipelines.library.result import Result
from transforms import core
from transforms.io.assembling import BasketReader, edits_of, read_here
from transforms.io.misreads.advice import warn_of_columns
from transforms.io.output.result_folder import FORMAT_VERSION
from transforms.io.output.run_facts import run_facts
from transforms.io.output.write import with_table
from transforms.io.row_items import labels_of_frequent
from transforms.options import Grouping
from transforms.results.summary_json import from_json, to_json
from transforms.results.tables import ResultBatch
from transforms.runtime.scope import Cancellation

MOST_BYTES = 8 << 20
# A search that passes both gains more from all cores than it loses by starting again. Seconds alone would also count
# the loading of kernels.
MOST_STEPS, MOST_SECONDS = 16, 1.0


class _NotSmallError(Exception):
    pass


@dataclass(frozen=True)
class _FewSteps(Cancellation):
    taken: Iterator[int] = field(default_factory=count)
    started: float = field(default_factory=time.perf_counter)

    def while_wanted[T](self, steps: Iterable[T]) -> Iterator[T]:
        for step in steps:
            if next(self.taken) >= MOST_STEPS and time.perf_counter() - self.started > MOST_SECONDS:
                raise _NotSmallError
            yield step


def mine_if_small(job: MiningJob, reader: BasketReader) -> Result | None:
    """None if the job needs the graph: it is large, it asks how work is divided, or it reads its input twice."""
    source, started = job.source, time.time()
    needs_graph = source.quantiles or source.exclude_item or source.segment_columns or job.output.output
    if needs_graph or job.algorithm != "mreclat" or job.grouping != Grouping() or reader.most_bytes() > MOST_BYTES:
        return None
    job.checked_format()
    query = job.query
    blocks, of_input = read_here(reader.listed_pieces(), source, edits_of(reader.item_map, source))
    try:
        found = core.mine(blocks, query, _FewSteps())
    except _NotSmallError:
        return None
    warn_of_columns(job.rules.consequent_column, [found.vocabulary], [of_input])
    summary = {"format_version": FORMAT_VERSION} | found.summary | of_input
    summary |= labels_of_frequent([found.vocabulary], [of_input]) if source.label_column else {}
    summary, tables = summary | job.options_used, {}
    contents: list[Sequence[ResultBatch]] = [found.itemsets, found.rules]
    for table, batches in zip(query.tables, contents, strict=False):
        summary = with_table(summary, table, sum(map(len, batches)), table.first_rows(batches))
        if not job.selection.count_only:
            tables[table.name] = pa.Table.from_batches((batch.to_arrow() for batch in batches), table.schema)
    # As a saved summary has it: with lists for tuples.
    return Result(from_json(to_json(summary | run_facts(started, []))), tables)
