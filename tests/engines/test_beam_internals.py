"""Each fails if Beam changes what the launcher relies on. `test_watching.py` covers the id of a portable job."""

import inspect
import queue
from types import SimpleNamespace

import apache_beam as beam
from apache_beam.options.pipeline_options import DirectOptions, PipelineOptions
from apache_beam.runners.portability import portable_runner
from apache_beam.runners.worker import data_plane, sdk_worker
from apache_beam.transforms import core, userstate

from pipelines.engines import beam_internals


def test_a_flag_that_repeats_the_default_is_told_from_none():
    view = PipelineOptions(["--direct_num_workers=1"]).view_as(DirectOptions)
    assert beam_internals.is_flagged(view, "direct_num_workers")
    assert not beam_internals.is_flagged(view, "direct_running_mode")


def test_cached_views_are_built_once_and_share_their_values():
    options = PipelineOptions([])
    assert options.view_as(DirectOptions) is not options.view_as(DirectOptions), "Beam now caches views itself"
    beam_internals.cache_views(options)
    options.view_as(DirectOptions).direct_num_workers = 7
    assert options.view_as(DirectOptions) is options.view_as(DirectOptions)
    assert options.get_all_options()["direct_num_workers"] == 7


def test_a_steps_signatures_are_read_once(monkeypatch):
    class Step(beam.DoFn):
        def process(self, element, window=beam.DoFn.WindowParam):
            yield element

    beam_internals.cache_signatures()
    userstate.get_dofn_specs(Step())
    monkeypatch.setattr(inspect, "signature", None)
    assert not userstate.is_stateful_dofn(Step())
    assert core.get_function_arguments(Step(), "process") == (["element", "window"], [beam.DoFn.WindowParam])


def test_a_worker_hands_on_a_failure_without_printing_it(capsys):
    harness = object.__new__(beam_internals.QuietHarness)  # Its constructor would connect to an engine.
    harness._responses = queue.Queue()
    harness._execute(lambda: 1 / 0, SimpleNamespace(instruction_id="1"))
    assert "ZeroDivisionError" in harness._responses.get_nowait().error
    assert capsys.readouterr().err == ""


def test_beam_names_its_reading_threads_as_expected():
    source = "".join(map(inspect.getsource, (data_plane, sdk_worker, portable_runner)))
    assert [name for name in beam_internals.READING_THREADS if f"'{name}'" not in source] == []
