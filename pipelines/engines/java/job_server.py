"""Starts Beam's job server, the JVM that hands a graph to Flink or Spark, and in local mode also is the engine.

Beam can start it too, but cannot pass it Flink's settings, and leaves it running when the launcher is killed.
"""

import os
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from apache_beam.options.pipeline_options import (
    FlinkRunnerOptions,
    JobServerOptions,
    PipelineOptions,
    PortableOptions,
    SparkRunnerOptions,
)
from apache_beam.runners.portability.flink_runner import FlinkRunner

from pipelines.engines.flags import LauncherOptions
from pipelines.engines.java import jvm, tether
from pipelines.engines.java.log import JvmLog
from pipelines.engines.java.loopback_agent import agent_flag
from pipelines.engines.loopback import HOST, free_port, is_listening, wait_until
from transforms.errors import UserError


class JobServer(NamedTuple):
    """`endpoint` is for `--job_endpoint`. `flink_api` is the web API of a Flink that runs inside the server."""

    endpoint: str
    log: JvmLog
    flink_api: str | None


@contextmanager
def job_server(engine: str, java: str, jar: str, options: PipelineOptions) -> Iterator[JobServer]:
    server = options.view_as(JobServerOptions)
    port, api_port = server.job_port or free_port(), free_port()
    is_local_flink = engine == "flink" and options.view_as(FlinkRunnerOptions).flink_master == "[local]"
    flink_api = f"http://{HOST}:{api_port}" if is_local_flink and "FLINK_CONF_DIR" not in os.environ else None
    scratch = Path(tempfile.mkdtemp(prefix="beam-job-server-"))
    properties, arguments = _for_flink(options, scratch, api_port) if engine == "flink" else _for_spark(options)
    command = [
        java,
        *jvm.JVM_FLAGS,
        agent_flag(scratch),
        "-XX:MaxRAMPercentage=50",
        # Otherwise only one thread dies, and the job may wait for it for ever.
        "-XX:+ExitOnOutOfMemoryError",
        *jvm.as_properties({"java.io.tmpdir": scratch, **properties}),
        # Java takes the last of two flags that disagree.
        *server.job_server_jvm_properties,
        *("-jar", jar, *arguments),
        f"--job-host={HOST}",
        f"--job-port={port}",
        f"--artifact-port={server.artifact_port}",
        f"--expansion-port={server.expansion_port}",
        f"--artifacts-dir={server.artifacts_dir or scratch / 'artifacts'}",
    ]
    is_local = options.view_as(SparkRunnerOptions).spark_master_url.startswith(("local", f"spark://{HOST}:"))
    with subprocess.Popen(
        [sys.executable, "-I", "-S", tether.__file__, scratch, *command],
        # The workers of a cluster on other machines have to reach Spark's driver.
        env={**(jvm.SPARK_LOOPBACK_VARIABLES if is_local else {}), **os.environ},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
    ) as process:
        assert process.stdin is not None
        log = JvmLog(is_shown=options.view_as(LauncherOptions).show_jvm_log)
        relay = threading.Thread(target=log.read, args=(process.stdout, process.stdin.close), daemon=True)
        relay.start()
        try:
            timeout = options.view_as(PortableOptions).job_server_timeout
            if not wait_until(lambda: is_listening(port), alive=relay.is_alive, seconds=timeout):
                raise UserError(
                    f"The job server did not start. It needs Java 25 and a sound {jar}. Java said: "
                    + " ".join(log.last_lines)
                )
            yield JobServer(f"{HOST}:{port}", log, flink_api)
        finally:
            process.stdin.close()
            relay.join()


def _for_flink(options: PipelineOptions, scratch: Path, api_port: int) -> tuple[dict[str, object], list[str]]:
    flink = options.view_as(FlinkRunnerOptions)
    master = FlinkRunner.add_http_scheme(flink.flink_master)
    # All values of a key travel as one record, which may outgrow a sort buffer. Despite the setting's name, Flink
    # reads it where the job is submitted.
    settings: dict[str, object] = {"taskmanager.runtime.large-record-handler": "true"}
    if master == "[local]":
        settings |= {
            **jvm.FLINK_LOOPBACK_SETTINGS,
            "rest.bind-port": api_port,
            **jvm.flink_memory(max(flink.parallelism, 1)),
        }
    jvm.write_flink_settings(scratch, settings)
    return {}, [f"--flink-master={master}", f"--flink-conf-dir={os.environ.get('FLINK_CONF_DIR', scratch)}"]


def _for_spark(options: PipelineOptions) -> tuple[dict[str, object], list[str]]:
    properties: dict[str, object] = {
        "spark.ui.enabled": "false",
        # Otherwise a free slot idles for seconds while a task waits for the node that holds its input.
        "spark.locality.wait": 0,
        # Side inputs pass through the driver.
        "spark.driver.maxResultSize": 0,
        "spark.executor.extraJavaOptions": " ".join(jvm.JVM_FLAGS),
    }
    if (parallelism := options.view_as(FlinkRunnerOptions).parallelism) > 0:
        properties["spark.default.parallelism"] = parallelism
    return properties, [f"--spark-master-url={options.view_as(SparkRunnerOptions).spark_master_url}"]
