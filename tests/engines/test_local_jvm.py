"""What the launcher tells of the JVM that it starts."""

import re

import apache_beam as beam
import pytest

from pipelines.engines.running import run_graph
from tests.engines.conftest import local_flags
from tests.running import ROOT, python
from transforms.errors import UserError

pytestmark = pytest.mark.engines


def count_baskets(pipeline):
    (
        pipeline
        | beam.Create([700, 500])
        | beam.Map(lambda size: beam.metrics.Metrics.counter("mreclat", "baskets").inc(size))
    )


@pytest.mark.parametrize(
    ("engine", "flag", "logged"),
    [
        ("flink", "--execution_mode_for_batch=BATCH_FORCED", "FlinkJobInvoker"),
        ("spark", "--storage_level=DISK_ONLY", "SparkContext"),
    ],
)
def test_a_job_takes_the_servers_options_and_shows_its_id_log_and_counters(engine, flag, logged, capsys, caplog):
    run_graph(count_baskets, [*local_flags(engine), flag, "--show_jvm_log"])
    stderr = capsys.readouterr().err
    assert re.search(rf"^{engine.title()} job \S+ at (http://127.0.0.1:|local\[)", stderr, re.MULTILINE)
    assert f"{engine.title()} counted 1,200 baskets\n" in stderr
    assert logged in stderr
    assert "nparseable" not in caplog.text


def test_a_full_heap_is_a_short_message():
    def build(pipeline):
        pipeline | beam.Impulse() | beam.Map(lambda _: (0, bytes(300_000_000))) | beam.GroupByKey()

    with pytest.raises(UserError, match=r"^Java ran out of memory on this machine.*-Xmx"):
        run_graph(build, [*local_flags("flink"), "--job_server_jvm_property=-Xmx200m"])


def test_the_scripts_worker_processes_ignore_the_folders_own_modules(tmp_path):
    script, folder = tmp_path / "mreclat", tmp_path / "project"
    script.write_text("from pipelines.cli.script import main\nmain()")
    folder.mkdir()
    for name in ("transforms.py", "pipelines.py"):
        (folder / name).write_text("raise SystemExit('This belongs to another project.')")
    job = "mine", "--input", ROOT / "examples/shop.txt", "--min_support=5%", "--experiments=use_loopback_process_worker"
    done = python(script, *job, *local_flags("spark"), "--parallelism=1", cwd=folder)
    assert "in at least 25 of 500 baskets" in done.stdout, done.stderr
