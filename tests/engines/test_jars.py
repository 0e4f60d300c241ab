import os

import pytest
from apache_beam.options.pipeline_options import PipelineOptions
from apache_beam.runners.portability.flink_runner import FlinkJarJobServer
from apache_beam.runners.portability.spark_runner import SparkJarJobServer

from pipelines.engines import jars
from pipelines.engines.versions import FLINK_SERIES


@pytest.mark.parametrize(("engine", "server"), [("flink", FlinkJarJobServer), ("spark", SparkJarJobServer)])
def test_the_jar_has_the_name_that_beam_looks_for(engine, server):
    address = server(PipelineOptions([f"--flink_version={FLINK_SERIES}"])).path_to_jar()
    assert jars.cached_jar(engine).name == os.path.basename(address)


def test_missing_maven_names_the_remedy_and_caches_nothing(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(SystemExit, match="Maven is not installed"):
        jars.main(["flink", f"--jar_cache_dir={tmp_path}"])
    assert not list(tmp_path.iterdir())


def test_a_cached_jar_needs_no_maven(monkeypatch, tmp_path, capsys):
    monkeypatch.setenv("PATH", str(tmp_path))
    jar = jars.cached_jar("spark", str(tmp_path))
    jar.touch()
    jars.main(["spark", f"--jar_cache_dir={tmp_path}"])
    assert capsys.readouterr().out == f"{jar}\n"
