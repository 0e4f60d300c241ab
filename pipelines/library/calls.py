"""`mine`, `count` and `load`: the commands' pipelines, called from Python."""

import os
from typing import Any, Literal, Unpack

from pipelines.jobs.mining import KINDS, MINERS, MiningJob
from pipelines.jobs.scoring import Scored, ScoreJob
from pipelines.library.execution import beam_flags, scratch_folder
from pipelines.library.given import itemsets_in_a_file
from pipelines.library.host_logging import logging_kept
from pipelines.library.jobs import run_on_baskets, without_path
from pipelines.library.keywords import JobKeywords, MineKeywords
from pipelines.library.result import Result
from pipelines.library.signatures import KEYWORDS, naming_keywords, taking
from transforms.errors import UserError, quoted
from transforms.io import storage
from transforms.io.output.saved import SavedResult
from transforms.option_types import split_options

__all__ = ["Result", "UserError", "count", "load", "mine"]


@taking("MineKeywords")
def mine(
    data: Any = None,
    /,
    *,
    algorithm: Literal["mreclat", "apriori"] = "mreclat",
    pipeline_options: Any = None,
    progress: bool | None = None,
    **options: Unpack[MineKeywords],
) -> Result:
    """Finds the frequent itemsets of `data`, and rules too if `min_confidence` is given.

        mine([["tea", "jam"], ["tea"]], min_support=0.5).itemsets
        mine(orders, basket_column="order", item_column="product", min_support=0.01, min_confidence=0.5).rules

    `data` is a path, a pandas or Polars frame, an Arrow table, a SciPy sparse matrix or an iterable of baskets.
    `pipeline_options` are Beam's, as a `PipelineOptions`, a dict or a list of flags. `progress` shows the stages of
    the job, which by default only a notebook does. A wrong option or unusable data raises `UserError`.

    The other keywords are the commands' options. A repeatable one takes a list.
    """
    if algorithm not in MINERS:
        raise UserError(f"algorithm must be {' or '.join(MINERS)}, not {quoted(str(algorithm))}.")

    def job(options: dict[str, Any]) -> MiningJob:
        return MiningJob.of(algorithm, *split_options(options, *KINDS))

    return run_on_baskets(job, data, options, pipeline_options, progress)


@taking("JobKeywords")
def count(
    data: Any,
    itemsets: Any,
    *,
    pipeline_options: Any = None,
    progress: bool | None = None,
    **options: Unpack[JobKeywords],
) -> Result:
    """Counts these itemsets in `data`, however rare they are.

        count(baskets, [["tea", "jam"], ["bread"]]).itemsets

    `itemsets` are lists of items, a frame with the column `items`, or the path of a file of baskets. The rest is as
    for `mine`.
    """
    with scratch_folder(pipeline_options) as folder:
        path = os.fspath(itemsets) if isinstance(itemsets, str | os.PathLike) else itemsets_in_a_file(itemsets, folder)

        def job(options: dict[str, Any]) -> ScoreJob:
            return ScoreJob(Scored(itemsets=path), *split_options(options, *KEYWORDS["JobKeywords"]))

        return without_path(folder, run_on_baskets(job, data, options, pipeline_options, progress))


@naming_keywords
def load(path: str | os.PathLike[str], *, pipeline_options: Any = None) -> Result:
    """The result that a command, or `Result.save`, left in a folder. `pipeline_options` say how to reach a bucket."""
    with logging_kept():
        if pipeline_options is not None:
            storage.use_options(beam_flags(pipeline_options))
        return Result.of(SavedResult.open(os.fspath(path)))
