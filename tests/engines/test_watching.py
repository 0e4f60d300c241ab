"""Cluster jobs, against stand-ins on loopback for a job server and for Dataflow's web API."""

import json
import re
import signal
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import islice

import apache_beam as beam
import grpc
import pytest
from apache_beam.options.pipeline_options import PipelineOptions
from apache_beam.portability.api import beam_job_api_pb2, beam_job_api_pb2_grpc
from apache_beam.utils.thread_pool_executor import shared_unbounded_instance
from google.cloud.dataflow import JobState

from pipelines.engines import rest, watching
from pipelines.engines.cluster_jobs import ClusterJob, FlinkJob, Progress
from pipelines.engines.java.failures import explained
from pipelines.engines.loopback import HOST, free_port
from pipelines.engines.running import run_graph
from tests.cloud.conftest import cloud  # noqa: F401
from tests.engines import jobs
from transforms.errors import UserError

FULL = "java.lang.OutOfMemoryError: Cannot reserve 2097152 bytes of direct buffer memory"
STATES = beam_job_api_pb2.JobState


class EndlessJobServer(beam_job_api_pb2_grpc.JobServiceServicer):
    """Takes a job, and says that it runs until it is cancelled."""

    def __init__(self):
        self.is_submitting, self.may_submit, self.is_cancelled = (threading.Event() for _ in range(3))

    def DescribePipelineOptions(self, request, context):  # noqa: N802
        option = beam_job_api_pb2.PipelineOptionDescriptor(name="storage_level", type="STRING")
        return beam_job_api_pb2.DescribePipelineOptionsResponse(options=[option])

    def Prepare(self, request, context):  # noqa: N802
        self.options = dict(request.pipeline_options)
        return beam_job_api_pb2.PrepareJobResponse(preparation_id="prepared")

    def Run(self, request, context):  # noqa: N802
        self.is_submitting.set()
        self.may_submit.wait(60)
        return beam_job_api_pb2.RunJobResponse(job_id="job-7")

    def GetState(self, request, context):  # noqa: N802
        return beam_job_api_pb2.JobStateEvent(state=STATES.CANCELLED if self.is_cancelled.is_set() else STATES.RUNNING)

    def GetStateStream(self, request, context):  # noqa: N802
        yield self.GetState(request, context)
        self.is_cancelled.wait(60)
        yield self.GetState(request, context)

    def GetMessageStream(self, request, context):  # noqa: N802
        return iter(())

    def Cancel(self, request, context):  # noqa: N802
        self.cancelled_id = request.job_id
        self.is_cancelled.set()
        return beam_job_api_pb2.CancelJobResponse(state=STATES.CANCELLED)


@pytest.fixture
def job_server():
    servicer, server = EndlessJobServer(), grpc.server(shared_unbounded_instance())
    beam_job_api_pb2_grpc.add_JobServiceServicer_to_server(servicer, server)
    servicer.endpoint = f"{HOST}:{server.add_insecure_port(f'{HOST}:0')}"
    servicer.flags = "--runner=PortableRunner", f"--job_endpoint={servicer.endpoint}", "--environment_type=LOOPBACK"
    server.start()
    yield servicer
    server.stop(None)


def test_ctrl_c_during_submission_cancels_the_job_once_it_has_an_id(job_server, tmp_path):
    (tmp_path / "in.dat").write_text("a b\n")
    job = "mreclat", "--input", tmp_path / "in.dat", "--min_count=1", "--output", tmp_path / "out"
    with jobs.launched(*job, *job_server.flags, "--storage_level", "DISK_ONLY") as launcher:
        assert job_server.is_submitting.wait(120)
        launcher.send_signal(signal.SIGINT)
        assert any("will then be cancelled" in line for line in launcher.stderr)
        job_server.may_submit.set()
        _, stderr = jobs.finish(launcher, status=130)
    assert stderr == [f"WARNING: Cancelling Portable job job-7 at {job_server.endpoint}.", "Interrupted."]
    assert job_server.cancelled_id == "job-7"
    assert job_server.options["beam:option:storage_level:v1"] == "DISK_ONLY"


def test_sigterm_cancels_the_job_of_a_library_call(job_server, monkeypatch):
    job_server.may_submit.set()
    monkeypatch.setattr(watching.Observer, "announce", lambda *_: signal.raise_signal(signal.SIGTERM))
    with pytest.raises(SystemExit, match="143"):
        run_graph(lambda pipeline: pipeline | beam.Impulse(), job_server.flags)
    assert job_server.cancelled_id == "job-7"
    assert signal.getsignal(signal.SIGTERM) is signal.SIG_DFL


def test_a_flag_that_the_job_server_does_not_know_either_is_refused(job_server):
    with pytest.raises(UserError, match="Did you mean --storage_level"):
        run_graph(lambda _: None, [*job_server.flags, "--storage_levl=DISK_ONLY"])


@pytest.mark.parametrize("flags", [[], ["--storage_level=DISK_ONLY"]])
def test_an_absent_job_server_is_a_short_message(flags):
    absent = f"--job_endpoint={HOST}:{free_port()}", "--job_server_timeout=1", "--environment_type=LOOPBACK"
    with pytest.raises(UserError, match="No job server answers"):
        run_graph(lambda pipeline: pipeline | beam.Impulse(), ["--runner=PortableRunner", *absent, *flags])


def test_a_job_that_stands_still_gets_rarer_and_rarer_warnings(monkeypatch, caplog):
    job, now = ClusterJob("Flink", None), 0
    job.job_id, job.progress = lambda: "7", lambda: Progress(activity=min(now, 600))
    monkeypatch.setattr(watching.time, "monotonic", lambda: now)
    watch = watching._Watch(job, watching.Observer())
    for now in range(0, 2000, 10):  # noqa: B007
        watch.look()
    assert re.findall(r"Nothing has moved for (\d+) minutes in Flink job 7", caplog.text) == ["5", "10", "20"]


@pytest.mark.parametrize(
    ("trace", "engine", "advice"),
    [
        ("Caused by: java.lang.OutOfMemoryError: Java heap space", "flink", "taskmanager.memory.task.heap.size"),
        ("ExecutorLostFailure Reason: Command exited with code 52", "spark", "spark.executor.memory"),
        ("java.io.IOException: Cannot write record to fresh sort buffer.", "flink", "memory.managed.size"),
        ("java.lang.UnsupportedOperationException: getSubject is not supported", "spark", "too old for this Java"),
        ("java.lang.OutOfMemoryError: unable to create native thread", "flink", None),
    ],
)
def test_advice_fits_the_engine_and_the_cause(trace, engine, advice):
    error = explained(trace, engine, in_job_server=False)
    assert advice in str(error) if advice else error is None


@pytest.mark.parametrize(
    ("log", "other_job_ends", "is_found"),
    [(["job 7f", FULL], 5, True), ([FULL, "job 7f"], 5, False), (["job 7f", FULL], 15, False)],
    ids=["ours", "from before the job", "perhaps another job's"],
)
def test_a_flink_nodes_lack_of_memory_is_found_in_its_log(log, other_job_ends, is_found, monkeypatch):
    options = PipelineOptions([])
    job = FlinkJob("api", options, is_local=False, has_own_server=True)
    ours = {"jid": "7f", "name": options.get_all_options()["job_name"], "start-time": 10}
    other = {"jid": "6", "name": "mreclat", "state": "FAILED", "end-time": other_job_ends}
    pages = {"jobs/overview": {"jobs": [other, ours]}, "jobs/7f": ours, "taskmanagers": {"taskmanagers": [{"id": "a"}]}}
    pages = {f"api/{name}": [json.dumps(page)] for name, page in pages.items()} | {"api/taskmanagers/a/log": log}
    monkeypatch.setattr(rest, "lines", lambda url, method="GET": pages[url])
    assert job.hidden_failure() == (FULL if is_found else None)


class DataflowApi(BaseHTTPRequestHandler):
    """One job, which runs until it is cancelled."""

    def answer(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        path = self.path.partition("?")[0]
        if self.command == "PUT":
            self.server.requested = path, json.loads(body)["requestedState"]
        reply = {
            "id": "2027-job",
            "currentState": "JOB_STATE_CANCELLING" if self.server.requested else "JOB_STATE_RUNNING",
        }
        if path.endswith("/metrics"):
            contexts = [{"namespace": "mreclat", "step": "s1", "tentative": kind} for kind in ("true", "false")]
            names = [{"origin": "user", "name": "baskets", "context": context} for context in contexts]
            reply = {"metrics": [{"name": name, "scalar": 1200} for name in names]}
        elif path.endswith("/messages"):
            reply = {}
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps(reply).encode())

    do_GET = do_POST = do_PUT = answer  # noqa: N815

    def log_message(self, *_):
        pass


def test_a_dataflow_job_is_named_counted_and_cancelled(cloud, monkeypatch):  # noqa: F811
    cloud.put("in.dat", b"a b\n")
    for name, value in cloud.variables.items():
        monkeypatch.setenv(name, value)
    with ThreadingHTTPServer((HOST, 0), DataflowApi) as api:
        api.requested = None
        threading.Thread(target=api.serve_forever, daemon=True).start()
        flags = (
            "--input=gs://shop/in.dat --min_count=1 --output=gs://shop/out --runner=DataflowRunner --project=made-up "
            "--region=europe-west1 --temp_location=gs://shop/tmp --staging_location=gs://shop/staging "
            "--sdk_container_image=miner:1 --sdk_location=container "
            f"--dataflow_endpoint=http://localhost:{api.server_port}"
        )
        with jobs.launched("mreclat", *flags.split()) as launcher:
            seen = ""
            for line in islice(launcher.stderr, 8):  # Heartbeats never stop.
                seen += line
                if "1,200 baskets" in line:
                    break
            launcher.send_signal(signal.SIGINT)
            _, stderr = jobs.finish(launcher, status=130)
        api.shutdown()
    title = (
        "Dataflow job 2027-job at https://console.cloud.google.com/dataflow/jobs/europe-west1/2027-job?project=made-up"
    )
    assert f"] {title}\n" in seen
    assert "Running on Dataflow: 1,200 baskets" in seen
    assert stderr == [f"WARNING: Cancelling {title}.", "Interrupted."]
    assert api.requested == (
        "/v1b3/projects/made-up/locations/europe-west1/jobs/2027-job",
        JobState.JOB_STATE_CANCELLED,
    )
