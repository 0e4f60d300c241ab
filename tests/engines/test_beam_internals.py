"""Each fails if Beam changes what the launcher relies on. `test_watching.py` covers the id of a portable job."""

import inspect
import queue
from types import SimpleNamespace

from apache_beam.options.pipeline_options import DirectOptions, PipelineOptions
from apache_beam.runners.portability import portable_runner
from apache_beam.runners.worker import data_plane, sdk_worker

from pipelines.engines import beam_internals


def test_a_flag_that_repeats_the_default_is_told_from_none():
    view = PipelineOptions(["--direct_num_workers=1"]).view_as(DirectOptions)
    assert beam_internals.is_flagged(view, "direct_num_workers")
    assert not beam_internals.is_flagged(view, "direct_running_mode")


def test_a_worker_hands_on_a_failure_without_printing_it(capsys):
    harness = object.__new__(beam_internals.QuietHarness)  # Its constructor would connect to an engine.
    harness._responses = queue.Queue()
    harness._execute(lambda: 1 / 0, SimpleNamespace(instruction_id="1"))
    assert "ZeroDivisionError" in harness._responses.get_nowait().error
    assert capsys.readouterr().err == ""


def test_beam_names_its_reading_threads_as_expected():
    source = "".join(map(inspect.getsource, (data_plane, sdk_worker, portable_runner)))
    assert [name for name in beam_internals.READING_THREADS if f"'{name}'" not in source] == []
