import apache_beam as beam
import pytest
from apache_beam.options.pipeline_options import PipelineOptions

from tests.engines import toy
from tests.engines.conftest import local_flags
from transforms.runtime.shuffling import GroupBySlot
from transforms.runtime.workers import known_workers, usable_cores


class Block:
    pass


class BlockCoder(beam.coders.Coder):
    pass


beam.coders.registry.register_coder(Block, BlockCoder)


def pipeline(*flags):
    return beam.Pipeline(options=PipelineOptions(list(flags)))


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ("--runner=FnApiRunner --direct_num_workers=3", 3),
        ("--runner=DirectRunner --direct_num_workers=0", usable_cores()),
        ("--runner=FlinkRunner --parallelism=5 --direct_num_workers=3", 5),
        ("--runner=DirectRunner", None),
        ("--runner=PortableRunner --job_endpoint=localhost:1", None),
        ("--runner=PortableRunner --job_endpoint=localhost:1 --parallelism=7", 7),
        ("--runner=FlinkRunner", usable_cores()),
        ("--runner=SparkRunner", 4),
        ("--runner=SparkRunner --spark_master_url=local", 1),
        ("--runner=SparkRunner --spark_master_url=local[6,2]", 6),
        ("--runner=SparkRunner --spark_master_url=local[*]", usable_cores()),
        ("--runner=SparkRunner --spark_master_url=spark://127.0.0.1:1 --parallelism=40", 40),
    ],
)
def test_worker_count(flags, expected):
    assert known_workers(pipeline(*flags.split())) == expected


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ("", None),
        ("--num_workers=3", None),
        ("--num_workers=3 --autoscaling_algorithm=NONE", 3),
        ("--num_workers=2 --max_num_workers=5 --machine_type=n2-standard-8", 40),
        ("--max_num_workers=2 --machine_type=n2-custom-6-32768", 12),
    ],
)
def test_worker_count_on_dataflow(flags, expected):
    unsubmitted = pipeline("--runner=FnApiRunner", *flags.split())
    # Set afterwards, since a Dataflow pipeline checks its bucket and credentials when it is made.
    unsubmitted.runner = beam.runners.create_runner("DataflowRunner")
    assert known_workers(unsubmitted) == expected


@pytest.mark.parametrize(("runner", "step_count"), [("FnApiRunner", 1), ("FlinkRunner", 3), ("SparkRunner", 3)])
def test_values_keep_their_coder_and_only_hashing_engines_get_extra_steps(runner, step_count):
    keyed = pipeline(f"--runner={runner}") | beam.Impulse() | beam.Map(lambda _: _).with_output_types(tuple[int, Block])
    grouped = keyed | GroupBySlot()
    steps = grouped.producer.parent.parts
    assert len(steps) == step_count
    assert grouped.element_type == beam.typehints.KV[int, beam.typehints.Iterable[Block]]
    (shuffle,) = (step for step in steps if isinstance(step.transform, beam.GroupByKey))
    coder = beam.coders.registry.get_coder(shuffle.inputs[0].element_type)
    assert (type(coder.key_coder()), type(coder.value_coder())) == (beam.coders.VarIntCoder, BlockCoder)


@pytest.mark.engines
@pytest.mark.parametrize("engine", ["flink", "spark"])
@pytest.mark.parametrize("slots", [3, 16])
def test_keys_are_dealt_in_turn_on_more_slots(engine, slots, tmp_path):
    bundles = toy.run(tmp_path, *local_flags(engine), f"--parallelism={slots}", "--keys=300")
    dealt = [[key for key, _ in bundle["sizes"]] for bundle in bundles]
    assert dealt == [list(range(slot, 300, slots)) for slot in range(slots)]
