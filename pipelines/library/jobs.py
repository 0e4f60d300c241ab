"""Runs the commands' jobs for the Python calls. Those that start from a result get it through a temporary folder."""

import contextlib
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from pipelines.jobs.recommending import EvaluateJob, RecommendJob, SavedRules
from pipelines.jobs.saved import RulesJob, SavedItemsets, as_mined
from pipelines.jobs.scoring import Scored, ScoreJob
from pipelines.library.execution import run_job, scratch_folder
from pipelines.library.given import split_data
from pipelines.library.notebook import showing_progress
from pipelines.library.result import Result
from pipelines.library.signatures import KEYWORDS
from transforms.errors import UserError
from transforms.io import storage
from transforms.io.output.saved import SavedResult
from transforms.option_types import split_options
from transforms.rules.recommending import ListOptions

Keywords = Mapping[str, Any]

_IN_MEMORY = "(given in Python)"


def run_on_baskets(
    job_of: Callable[[dict[str, Any]], Any], data: Any, options: Keywords, pipeline_options: Any, progress: bool | None
) -> Result:
    """`job_of` makes the job from its options, among which a path in `data` has become `input`."""
    data, options = split_data(data, options)
    job = job_of(options)
    with showing_progress(progress):
        return run_job(job, data, pipeline_options)


def score(result: Result, data: Any, options: Keywords, pipeline_options: Any, progress: bool | None) -> Result:
    with _saved(result, pipeline_options) as saved:

        def job(options: dict[str, Any]) -> ScoreJob:
            source, output = split_options(options, *KEYWORDS["JobKeywords"])
            return ScoreJob(Scored(result=saved.path), as_mined(source, saved), output)

        return without_path(saved.path, run_on_baskets(job, data, options, pipeline_options, progress))


def apply_rules(
    kind: type[RecommendJob | EvaluateJob],
    result: Result,
    data: Any,
    ranking: ListOptions,
    options: Keywords,
    pipeline_options: Any = None,
    progress: bool | None = None,
) -> Result:
    with _saved(result, pipeline_options) as saved:

        def job(options: dict[str, Any]) -> RecommendJob | EvaluateJob:
            source, output = split_options(options, *KEYWORDS["JobKeywords"])
            return kind(SavedRules(rules=saved.path), as_mined(source, saved), ranking, output)

        return without_path(saved.path, run_on_baskets(job, data, options, pipeline_options, progress))


def derive_rules(result: Result, options: Keywords, pipeline_options: Any, progress: bool | None) -> Result:
    rules, limits, output = split_options(options, *KEYWORDS["DeriveKeywords"])
    with _saved(result, pipeline_options) as saved, showing_progress(progress):
        job = RulesJob(SavedItemsets(input=saved.path, **limits.as_dict()), rules, output)
        return without_path(saved.path, run_job(job, None, pipeline_options))


@contextlib.contextmanager
def _saved(result: Result, pipeline_options: Any) -> Iterator[SavedResult]:
    with scratch_folder(pipeline_options) as folder:
        result.save(folder)
        saved = SavedResult.open(folder)
        try:
            yield saved
        except UserError as error:
            raise UserError(str(error).replace(storage.shown(saved.path), "This result")) from None


def without_path(folder: str, result: Result) -> Result:
    """The temporary folder is about to go, so the summary should not name it."""
    options = result.summary["options"]
    options |= {name: _IN_MEMORY for name, value in options.items() if str(value).startswith(folder)}
    return result
