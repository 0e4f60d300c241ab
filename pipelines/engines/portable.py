"""Makes `--runner=FlinkRunner` and `--runner=SparkRunner` work with no other flag."""

import logging
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import grpc
from apache_beam.options.pipeline_options import (
    DebugOptions,
    FlinkRunnerOptions,
    GoogleCloudOptions,
    JobServerOptions,
    PipelineOptions,
    PortableOptions,
    SparkRunnerOptions,
    StandardOptions,
)
from apache_beam.portability.api import beam_job_api_pb2, beam_job_api_pb2_grpc
from apache_beam.runners.portability.flink_runner import FlinkJarJobServer, FlinkRunner
from apache_beam.runners.portability.spark_runner import SparkJarJobServer

from pipelines.engines.beam_internals import flags_of, is_flagged
from pipelines.engines.cluster_jobs import ClusterJob, FlinkJob, SparkJob
from pipelines.engines.flags import engine_name, leftovers
from pipelines.engines.jars import fill_cache
from pipelines.engines.java.failures import explained
from pipelines.engines.java.job_server import JobServer, job_server
from pipelines.engines.java.jvm import find_java
from pipelines.engines.loopback import HOST
from pipelines.engines.overlapping import SharedContext
from pipelines.engines.versions import FLINK_SERIES, SPARK_VERSION
from pipelines.engines.workers import hang_ups_ignored, worker_pool
from transforms.errors import UserError, quoted
from transforms.io import storage
from transforms.runtime.scope import batches_in_files
from transforms.runtime.workers import spark_partitions, usable_cores

_LOGGER = logging.getLogger(__name__)
_KEEP_WORKERS_MILLISECONDS = 30_000
_INSIDE_JOB_SERVER = re.compile(r"\[local]|\[auto]|local(\[.*])?")


@contextmanager
def configured(options: PipelineOptions) -> Iterator[JobServer | None]:
    """For a user's own pipeline: fills in the options, runs the servers, and gives large batches scratch files.

    Build the pipeline, run it and wait for it inside the block. The options serve for that one pipeline. The block
    gets the job server, if one had to be started.
    """
    with _scratch_files(options), _served(options) as server:
        yield server


@contextmanager
def _scratch_files(options: PipelineOptions) -> Iterator[None]:
    """A stream's bundles are small, and its files would never go. A saved job runs after the block has ended."""
    shared = options.view_as(GoogleCloudOptions).temp_location
    if options.view_as(StandardOptions).streaming or options.view_as(PortableOptions).output_executable_path:
        yield
    elif shared or _has_own_workers(options):
        with storage.scratch_folder(shared) as folder, batches_in_files(folder):
            yield
    else:
        _LOGGER.warning(
            "Flink and Spark hang once a bundle emits about 1 GB. For a large job, set --temp_location to a folder "
            "that every worker reaches, so that batches can wait there."
        )
        yield


def _has_own_workers(options: PipelineOptions) -> bool:
    """Whether the Python workers are started here, and so can use a private temporary folder."""
    if environment := options.view_as(PortableOptions).environment_type:
        return bool(environment == "LOOPBACK")
    master = _master(engine_name(options), options)
    return not _is_submitted_otherwise(options) and bool(_INSIDE_JOB_SERVER.fullmatch(master))


@contextmanager
def _served(options: PipelineOptions) -> Iterator[JobServer | None]:
    """Fills in the options that the user left out, and runs the servers that they then point to."""
    engine = engine_name(options)
    portable = options.view_as(PortableOptions)
    with ExitStack() as stack:
        stack.enter_context(_quiet_logs())
        stack.enter_context(hang_ups_ignored())
        needs_job_server = not _is_submitted_otherwise(options)
        if needs_job_server:
            if engine == "portable":
                raise UserError("--runner PortableRunner needs --job_endpoint, the address of a job server.")
            (_fill_in_flink if engine == "flink" else _fill_in_spark)(options)
        # The pool starts first so that it ends last: its workers leave when the job server does.
        if _has_own_workers(options):
            in_processes = bool(options.view_as(DebugOptions).lookup_experiment("use_loopback_process_worker"))
            portable.environment_type = "EXTERNAL"
            portable.environment_config = stack.enter_context(worker_pool(in_processes=in_processes))
        server = None
        if needs_job_server:
            java = find_java(options.view_as(JobServerOptions).job_server_java_launcher)
            server = stack.enter_context(job_server(engine, java, _find_jar(engine, options), options))
            portable.job_endpoint = server.endpoint
        # Otherwise each stage starts its Python workers anew.
        _set_default(portable, "environment_cache_millis", _KEEP_WORKERS_MILLISECONDS)
        yield server


@contextmanager
def portable_job(options: PipelineOptions) -> Iterator[ClusterJob]:
    """For a command: runs the servers, checks the flags, and explains a JVM that runs out of memory."""
    engine, server = engine_name(options), None
    try:
        with _server_flags_allowed(), _served(options) as server:
            _check_flags(options)
            yield _job_on(engine, server, options)
    except grpc.FutureTimeoutError:
        raise _no_answer_from(options.view_as(PortableOptions).job_endpoint) from None
    except Exception as failure:
        # By now the server's log has been read to its end.
        last_words = server.log.out_of_memory if server else ""
        is_here = bool(server and (last_words or _INSIDE_JOB_SERVER.fullmatch(_master(engine, options))))
        if error := UserError.behind(failure) or explained(last_words or str(failure), engine, in_job_server=is_here):
            raise error from None
        raise


def _job_on(engine: str, server: JobServer | None, options: PipelineOptions) -> ClusterJob:
    flink_master = _master("flink", options)
    if engine != "spark" and not _INSIDE_JOB_SERVER.fullmatch(flink_master):
        api = FlinkRunner.add_http_scheme(flink_master).rstrip("/")
        return FlinkJob(api, options, is_local=False, has_own_server=bool(server))
    if server and server.flink_api:
        return FlinkJob(server.flink_api, options, is_local=True, has_own_server=True)
    if server and engine == "spark":
        return SparkJob(_master(engine, options), server.log)
    return ClusterJob(engine.title(), options.view_as(PortableOptions).job_endpoint, has_own_server=bool(server))


def _master(engine: str, options: PipelineOptions) -> str:
    flink, spark = options.view_as(FlinkRunnerOptions), options.view_as(SparkRunnerOptions)
    return flink.flink_master if engine == "flink" else spark.spark_master_url


def _check_flags(options: PipelineOptions) -> None:
    """Refuses a flag that neither Python nor the job server knows. An uber jar has no job server to ask."""
    flags, portable = flags_of(options), options.view_as(PortableOptions)
    if not portable.job_endpoint or not leftovers(flags).arguments:
        return
    described = []
    if portable.job_endpoint != "embed":
        with grpc.insecure_channel(portable.job_endpoint) as channel:
            ask = beam_job_api_pb2_grpc.JobServiceStub(channel).DescribePipelineOptions
            request = beam_job_api_pb2.DescribePipelineOptionsRequest()
            try:
                described = ask(request, timeout=portable.job_server_timeout, wait_for_ready=True).options
            except grpc.RpcError:
                raise _no_answer_from(portable.job_endpoint) from None
    leftovers(flags, described).refuse()


def _no_answer_from(endpoint: str) -> UserError:
    return UserError(f"No job server answers at {quoted(endpoint)}. Start one there, or correct --job_endpoint.")


def has_local_workers(engine: str, options: PipelineOptions) -> bool:
    """Whether the Python workers see this machine's files, as far as the options tell."""
    portable = options.view_as(PortableOptions)
    if portable.output_executable_path:
        return False
    if portable.environment_type == "LOOPBACK":
        return True
    master = portable.job_endpoint or _master(engine, options)
    if _INSIDE_JOB_SERVER.fullmatch(master):
        return portable.environment_type != "DOCKER"
    is_here = master.rpartition("//")[2].startswith((f"{HOST}:", "localhost:"))
    return is_here and portable.environment_type in ("EXTERNAL", "PROCESS")


def _is_submitted_otherwise(options: PipelineOptions) -> bool:
    return bool(
        options.view_as(PortableOptions).job_endpoint
        or options.view_as(FlinkRunnerOptions).flink_submit_uber_jar
        or options.view_as(SparkRunnerOptions).spark_submit_uber_jar
    )


def _fill_in_flink(options: PipelineOptions) -> None:
    flink = options.view_as(FlinkRunnerOptions)
    _set_default(flink, "flink_version", FLINK_SERIES)
    # The local cluster that Beam's "[auto]" starts ignores all settings.
    _set_default(flink, "flink_master", "[local]")
    _set_default(flink, "parallelism", usable_cores())


def _fill_in_spark(options: PipelineOptions) -> None:
    spark = options.view_as(SparkRunnerOptions)
    parallelism = options.view_as(FlinkRunnerOptions).parallelism
    _set_default(spark, "spark_master_url", f"local[{parallelism if parallelism > 0 else usable_cores()}]")
    options.view_as(FlinkRunnerOptions).parallelism = spark_partitions(options)


def _set_default(view: PipelineOptions, name: str, value: object) -> None:
    # A flag that repeats Beam's default, such as --flink_version=2.2, is still the user's choice.
    if not is_flagged(view, name) and getattr(view, name) == getattr(type(view)([]), name):
        setattr(view, name, value)


def _find_jar(engine: str, options: PipelineOptions) -> str:
    """The user's jar, or the cached one, or else one that Maven assembles or Beam downloads."""
    cache, spark = options.view_as(JobServerOptions).jar_cache_dir, options.view_as(SparkRunnerOptions)
    # The only value that Beam allows for --spark_version is 3.
    if engine == "spark" and not spark.spark_job_server_jar and not is_flagged(spark, "spark_version"):
        return str(fill_cache(engine, cache))
    server = FlinkJarJobServer(options) if engine == "flink" else SparkJarJobServer(options)
    try:
        return server.local_jar(server.path_to_jar(), cache)
    except (OSError, RuntimeError, ValueError) as error:
        remedy = f"mreclat jars {engine}" + (f" --jar_cache_dir {cache}" if cache else "")
        remedy += f" (for Flink {FLINK_SERIES})" if engine == "flink" else f" (for Spark {SPARK_VERSION})"
        raise UserError(
            f"Beam's job server for {engine.title()} cannot be had. Get it through Maven with: {remedy}. "
            f"Or give --{engine}_job_server_jar the path of a jar that exists."
        ) from error


@SharedContext
def _server_flags_allowed() -> Iterator[None]:
    """Beam warns that it discards the flags that Python does not know, and then passes them on all the same."""
    logger = logging.getLogger(PipelineOptions.__module__)

    def is_about_something_else(record: logging.LogRecord) -> bool:
        return "unparseable arg" not in record.getMessage().lower()

    logger.addFilter(is_about_something_else)
    try:
        yield
    finally:
        logger.removeFilter(is_about_something_else)


@SharedContext
def _quiet_logs() -> Iterator[None]:
    """Holds back the stack traces that Beam logs for a failure that it also raises, unless more logs were asked for."""
    root, workers = logging.getLogger(), logging.getLogger("apache_beam.runners")

    def is_not_from_job_server(record: logging.LogRecord) -> bool:
        return record.module != "portable_runner"

    level = workers.level
    if not root.isEnabledFor(logging.INFO):
        root.addFilter(is_not_from_job_server)
        workers.setLevel(level or logging.CRITICAL)
    try:
        yield
    finally:
        root.removeFilter(is_not_from_job_server)
        workers.setLevel(level)
