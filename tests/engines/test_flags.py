import pytest
from apache_beam.options.pipeline_options import PipelineOptions
from apache_beam.portability.api import beam_job_api_pb2

from pipelines.cli.arguments import check_beam_flags
from pipelines.engines.flags import as_flags, leftovers
from transforms.errors import UserError

FLINK = "--runner=FlinkRunner"
SERVERS_OWN = "--execution_mode_for_batch=BATCH_FORCED"


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (SERVERS_OWN, "no option --execution_mode_for_batch"),
        (f"{FLINK} {SERVERS_OWN} --min_suport 1", "Did you mean --min_support"),
        (f"{FLINK} stray", '"stray" belongs to no option'),
        (f"{FLINK} --parallelism=many", "invalid int value"),
    ],
)
def test_what_no_job_server_could_know_is_refused_at_once(flags, message):
    with pytest.raises(UserError, match=message):
        check_beam_flags(flags.split(), ["min_support"])


def test_a_job_servers_own_options_are_known_by_its_description():
    described = [
        beam_job_api_pb2.PipelineOptionDescriptor(name=name, type=kind)
        for name, kind in {"parallelism": "INTEGER", "max_bundle_size": "INTEGER", "object_reuse": "BOOLEAN"}.items()
    ]
    flags = [FLINK, "--max_bundle_size", "5", "--object_reuse", "--show_jvm_log"]
    check_beam_flags(flags, ["max_length"])
    assert leftovers(flags, described).arguments == []
    with pytest.raises(UserError, match="Did you mean --max_bundle_size"):
        leftovers(["--max_bundel_size=5"], described).refuse()


@pytest.mark.parametrize(
    "options",
    [
        [FLINK, SERVERS_OWN],
        {"runner": "FlinkRunner", "execution_mode_for_batch": "BATCH_FORCED"},
        PipelineOptions([FLINK, SERVERS_OWN]),
        PipelineOptions(runner="FlinkRunner", execution_mode_for_batch="BATCH_FORCED"),
    ],
)
def test_every_form_of_options_keeps_a_job_servers_own(options, monkeypatch):
    monkeypatch.setattr("sys.argv", ["host.py", "--of_the_host=1"])
    assert sorted(as_flags(options)) == [SERVERS_OWN, FLINK]


def test_a_portable_runner_needs_a_job_server(command, tmp_path):
    (tmp_path / "in.dat").write_text("a\n")
    line = "mreclat --input in.dat --min_count 1 --output out --runner=PortableRunner"
    assert "needs --job_endpoint" in command(line, status=2).stderr
