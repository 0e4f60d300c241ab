"""`mine` and `load`: the commands' pipeline, called from Python."""

import os
from typing import Any

from pipelines.jobs.mining import KINDS, MINERS, MiningJob
from pipelines.library.execution import run_job
from pipelines.library.host_logging import logging_kept
from pipelines.library.result import Result
from transforms.errors import UserError, quoted
from transforms.io.output.saved import SavedResult
from transforms.option_types import split_options

__all__ = ["Result", "UserError", "load", "mine"]


def mine(data: Any = None, /, *, algorithm: str = "mreclat", pipeline_options: Any = None, **options: Any) -> Result:
    """Finds the frequent itemsets of `data`, and rules too if `min_confidence` is given.

        mine([["tea", "jam"], ["tea"]], min_support=0.5).itemsets
        mine(orders, basket_column="order", item_column="product", min_support=0.01, min_confidence=0.5).rules

    `data` is a path, a pandas or Polars frame, an Arrow table, a SciPy sparse matrix or an iterable of baskets.
    `options` are those of the commands, with a list for a repeatable one. `pipeline_options` are Beam's, as a
    `PipelineOptions`, a dict or a list of flags. Raises `UserError` with the message that a command would print.
    """
    if algorithm not in MINERS:
        raise UserError(f"algorithm must be {' or '.join(MINERS)}, not {quoted(str(algorithm))}.")
    if (data is None) == (options.get("input") is None):
        raise UserError("Give the baskets once: as the first argument, or as paths in input=.")
    if _is_path(data):
        data, options["input"] = None, data
    return run_job(MiningJob.of(algorithm, *split_options(options, *KINDS)), data, pipeline_options)


def load(path: str | os.PathLike[str]) -> Result:
    """The result that a command, or `Result.save`, left in a folder."""
    with logging_kept():
        return Result.of(SavedResult.open(os.fspath(path)))


def _is_path(data: Any) -> bool:
    paths = data if isinstance(data, list | tuple) and data else [data]
    return isinstance(data, str) or all(isinstance(path, os.PathLike) for path in paths)
