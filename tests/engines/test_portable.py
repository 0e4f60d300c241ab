import sys
from contextlib import nullcontext, suppress
from pathlib import Path

import pytest
from apache_beam.options.pipeline_options import PipelineOptions

from pipelines.engines.portable import configured
from pipelines.jobs.reachability import check_output
from tests.engines.conftest import local_flags
from transforms.errors import UserError
from transforms.runtime.scope import current_scope
from transforms.runtime.workers import usable_cores


def filled_in(flags):
    options = PipelineOptions(flags)
    with configured(options):
        return options.get_all_options()


def test_missing_java_names_the_remedy(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("JAVA_HOME", raising=False)
    with pytest.raises(UserError, match="Install Java 25"):
        filled_in(["--runner=FlinkRunner", f"--flink_job_server_jar={tmp_path}/absent.jar"])


@pytest.mark.parametrize("engine", ["flink", "spark"])
def test_a_jar_that_cannot_be_had_names_the_remedy(engine, tmp_path):
    # The launcher only has to exist, since the jar is missed before it runs.
    flags = [f"--runner={engine.title()}Runner", f"--job_server_java_launcher={sys.executable}"]
    with pytest.raises(UserError, match=f"mreclat jars {engine}"):
        filled_in([*flags, f"--{engine}_job_server_jar={tmp_path}/absent.jar"])


@pytest.mark.parametrize("flag", ["--environment_type=LOOPBACK", "--temp_location={}"])
def test_scratch_files_go_with_the_block(flag, tmp_path):
    options = PipelineOptions(["--runner=FlinkRunner", "--job_endpoint=127.0.0.1:1", flag.format(tmp_path)])
    with suppress(KeyboardInterrupt), configured(options):
        (folder := Path(current_scope().folder)).mkdir(exist_ok=True)
        (folder / "batch").touch()
        raise KeyboardInterrupt
    assert (folder.parent == tmp_path) == ("temp_location" in flag)
    assert not folder.exists()


@pytest.mark.parametrize(("flags", "is_warned"), [([], True), (["--streaming", "--temp_location=unused"], False)])
def test_workers_elsewhere_and_streams_get_no_scratch_files(flags, is_warned, caplog):
    with configured(PipelineOptions(["--runner=FlinkRunner", "--job_endpoint=127.0.0.1:1", *flags])):
        assert current_scope() is None
    assert ("set --temp_location" in caplog.text) == is_warned


def test_a_users_job_server_and_environment_are_kept():
    flags = ["--runner=FlinkRunner", "--job_endpoint=127.0.0.1:1", "--environment_type=DOCKER"]
    options = filled_in([*flags, "--environment_cache_millis=0"])
    assert options["job_endpoint"] == "127.0.0.1:1"
    assert options["environment_type"] == "DOCKER"
    assert options["environment_cache_millis"] == "0"


@pytest.mark.engines
def test_a_damaged_jar_is_reported(tmp_path):
    (tmp_path / "damaged.jar").write_text("not a jar")
    with pytest.raises(UserError, match=r"did not start.*corrupt jarfile"):
        filled_in(["--runner=FlinkRunner", f"--flink_job_server_jar={tmp_path}/damaged.jar"])


@pytest.mark.engines
@pytest.mark.parametrize(
    ("engine", "flags", "expected"),
    [
        ("flink", [], {"flink_version": "1.20", "parallelism": usable_cores()}),
        ("flink", ["--flink_version", "2.2", "--parallelism=7"], {"flink_version": "2.2", "parallelism": 7}),
        ("spark", [], {"spark_master_url": f"local[{usable_cores()}]", "parallelism": usable_cores()}),
        ("spark", ["--spark_master_url=local[4]"], {"spark_master_url": "local[4]", "parallelism": 4}),
    ],
)
def test_defaults_use_every_core_and_flags_win(engine, flags, expected):
    options = filled_in([*local_flags(engine), *flags])
    assert {name: options[name] for name in expected} == expected


@pytest.mark.parametrize(
    ("flags", "is_local"),
    [
        ("--runner=FlinkRunner", True),
        ("--runner=SparkRunner --spark_master_url=local[*]", True),
        ("--runner=FlinkRunner --flink_master=http://localhost:8081 --environment_type=EXTERNAL", True),
        ("--runner=FlinkRunner --flink_master=flink.invalid:8081 --environment_type=LOOPBACK", True),
        ("--runner=FlinkRunner --environment_type=DOCKER", False),
        ("--runner=FlinkRunner --flink_master=127.0.0.1:8081", False),
        ("--runner=SparkRunner --spark_master_url=spark://spark.invalid:7077 --environment_type=EXTERNAL", False),
        ("--runner=FlinkRunner --job_endpoint=beam.invalid:8099", False),
    ],
)
def test_only_workers_on_this_machine_can_do_without_an_output(flags, is_local):
    check_output("shared", flags.split())
    with nullcontext() if is_local else pytest.raises(UserError, match="Give an --output"):
        check_output(None, flags.split())
