import os

import pytest
from apache_beam.options.pipeline_options import PipelineOptions
from apache_beam.runners.portability.flink_runner import FlinkJarJobServer
from apache_beam.runners.portability.spark_runner import SparkJarJobServer

from pipelines.engines import jars
from pipelines.engines.portable import configured
from pipelines.engines.versions import FLINK_SERIES, SPARK_VERSION
from transforms.errors import UserError


def test_flinks_jar_has_the_name_that_beam_looks_for():
    address = FlinkJarJobServer(PipelineOptions([f"--flink_version={FLINK_SERIES}"])).path_to_jar()
    assert jars.cached_jar("flink").name == os.path.basename(address)


@pytest.mark.parametrize(
    ("flags", "expected"), [([], f"spark-{SPARK_VERSION}-job-server"), (["--spark_version=3"], "beam-runners-spark-3")]
)
def test_spark_takes_our_jar_unless_beams_is_asked_for(flags, expected, tmp_path):
    jars.cached_jar("spark", str(tmp_path)).touch()
    (tmp_path / os.path.basename(SparkJarJobServer(PipelineOptions([])).path_to_jar())).touch()
    # A launcher that ends at once makes the error name the jar.
    flags = [*flags, "--runner=SparkRunner", f"--jar_cache_dir={tmp_path}", "--job_server_java_launcher=false"]
    with pytest.raises(UserError, match=f"a sound {tmp_path}/{expected}"), configured(PipelineOptions(flags)):
        pass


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
