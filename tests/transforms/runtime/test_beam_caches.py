"""Each fails if Beam changes what the caches rely on."""

import inspect

import apache_beam as beam
import pytest
from apache_beam.options.pipeline_options import DirectOptions, PipelineOptions
from apache_beam.transforms import core, userstate

from transforms import MREclat
from transforms.runtime import beam_caches


def test_cached_views_are_built_once_and_share_their_values():
    options = PipelineOptions([])
    assert options.view_as(DirectOptions) is not options.view_as(DirectOptions), "Beam now caches views itself"
    beam_caches.cache_views(options)
    options.view_as(DirectOptions).direct_num_workers = 7
    assert options.view_as(DirectOptions) is options.view_as(DirectOptions)
    assert options.get_all_options()["direct_num_workers"] == 7


def test_a_steps_signatures_are_read_once(monkeypatch):
    class Step(beam.DoFn):
        def process(self, element, window=beam.DoFn.WindowParam):
            yield element

    beam_caches.cache_signatures()
    userstate.get_dofn_specs(Step())
    monkeypatch.setattr(inspect, "signature", None)
    assert not userstate.is_stateful_dofn(Step())
    assert core.get_function_arguments(Step(), "process") == (["element", "window"], [beam.DoFn.WindowParam])


@pytest.mark.parametrize(("miner", "element"), [(MREclat, ["a"]), (MREclat.PerKey, ("shop", ["a"]))])
def test_a_miner_leaves_the_options_of_a_users_pipeline_as_they_were(miner, element):
    pipeline = beam.Pipeline("FnApiRunner", PipelineOptions([]))
    baskets, before = pipeline | beam.Create([element]), set(vars(pipeline.options))
    baskets | miner(min_count=1)
    assert set(vars(pipeline.options)) == before
