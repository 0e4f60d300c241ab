"""Starts Beam's job server, the JVM that hands a graph to Flink or Spark, and in local mode also is the engine.

Beam can start it too, but cannot pass it Flink's settings, and leaves it running when the launcher is killed.
"""

import logging
import os
import subprocess
import sys
import tempfile
import threading
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from apache_beam.options.pipeline_options import (
    FlinkRunnerOptions,
    JobServerOptions,
    PipelineOptions,
    PortableOptions,
    SparkRunnerOptions,
)
from apache_beam.runners.portability.flink_runner import FlinkRunner

from pipelines.engines import jvm, tether
from pipelines.engines.loopback import HOST, free_port, is_listening, wait_until
from pipelines.engines.loopback_agent import agent_flag
from transforms.errors import UserError

_LOGGER = logging.getLogger(__name__)


@contextmanager
def job_server(engine: str, java: str, jar: str, options: PipelineOptions) -> Iterator[str]:
    """Runs a job server, and gives its address for `--job_endpoint`."""
    server = options.view_as(JobServerOptions)
    port = server.job_port or free_port()
    scratch = Path(tempfile.mkdtemp(prefix="beam-job-server-"))
    properties, arguments = _for_flink(options, scratch) if engine == "flink" else _for_spark(options)
    command = [
        java,
        *jvm.JVM_FLAGS,
        agent_flag(scratch),
        "-XX:MaxRAMPercentage=50",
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
        last_lines: deque[str] = deque(maxlen=5)
        relay = threading.Thread(target=_relay_log, args=(process.stdout, last_lines), daemon=True)
        relay.start()
        try:
            timeout = options.view_as(PortableOptions).job_server_timeout
            if not wait_until(lambda: is_listening(port), alive=relay.is_alive, seconds=timeout):
                raise UserError(
                    f"The job server did not start. It needs Java 17 and a sound {jar}. Java said: "
                    + " ".join(last_lines)
                )
            yield f"{HOST}:{port}"
        finally:
            process.stdin.close()
            relay.join()


def _for_flink(options: PipelineOptions, scratch: Path) -> tuple[dict[str, object], list[str]]:
    flink = options.view_as(FlinkRunnerOptions)
    master = FlinkRunner.add_http_scheme(flink.flink_master)
    # All values of a key travel as one record, which may outgrow a sort buffer. Despite the setting's name, Flink
    # reads it where the job is submitted.
    settings: dict[str, object] = {"taskmanager.runtime.large-record-handler": "true"}
    if master == "[local]":
        settings |= {**jvm.FLINK_LOOPBACK_SETTINGS, "rest.bind-port": 0, **jvm.flink_memory(max(flink.parallelism, 1))}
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


def _relay_log(lines: Iterable[str], last_lines: deque[str]) -> None:
    for line in lines:
        last_lines.append(line.strip())
        _LOGGER.debug("%s", line.rstrip())
