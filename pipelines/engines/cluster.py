"""Standalone clusters on this machine: `python -m pipelines.engines.cluster start|stop flink|spark --folder DIR`."""

import argparse
import shlex
import sys
from pathlib import Path
from typing import Any

from pipelines.engines import rest
from pipelines.engines.jars import cached_jar
from pipelines.engines.java import jvm
from pipelines.engines.java.loopback_agent import agent_flag
from pipelines.engines.loopback import HOST, free_port, is_listening
from pipelines.engines.standalone import installs
from pipelines.engines.standalone.processes import Processes
from pipelines.engines.versions import FLINK_VERSION, SCALA_SERIES, SPARK_VERSION
from transforms.errors import UserError

NODES = ("1", "2")


def start(engine: str, folder: Path, *, slots: int = 1, memory_gib: int = 4) -> list[str]:
    """Starts a master, two nodes and a pool of Python workers. Returns the Beam flags that send a job there."""
    folder = folder.absolute()
    processes = Processes(folder)
    if processes.running():
        raise UserError(f"A cluster is running in {folder}. Stop it first, or choose another --folder.")
    java = jvm.find_java()
    (folder / "tmp").mkdir(parents=True, exist_ok=True)
    jvm_flags = [*jvm.JVM_FLAGS, agent_flag(folder), f"-Djava.io.tmpdir={folder / 'tmp'}"]
    installs.install_project(folder / "package")
    start_engine = _start_flink if engine == "flink" else _start_spark
    pool_port = free_port()
    try:
        pool = [sys.executable, "-m", "pipelines.engines.workers", "pool", str(pool_port)]
        processes.start("pool", pool, {"PYTHONPATH": str(folder / "package"), "PYTHONSAFEPATH": "1"})
        flags = start_engine(processes, java, jvm_flags, slots, memory_gib)
        processes.wait_until(lambda: is_listening(pool_port))
    except BaseException:
        processes.stop()
        raise
    return [
        *flags,
        f"--parallelism={slots * len(NODES)}",
        "--environment_type=EXTERNAL",
        f"--environment_config={HOST}:{pool_port}",
    ]


def stop(folder: Path) -> None:
    Processes(folder).stop()


def _start_flink(processes: Processes, java: str, jvm_flags: list[str], slots: int, memory_gib: int) -> list[str]:
    home = installs.distribution("apache-flink-libraries", FLINK_VERSION) / "pyflink"
    folder, rest_port = processes.folder, free_port()
    jvm.write_flink_settings(
        folder,
        {
            **jvm.FLINK_LOOPBACK_SETTINGS,
            **jvm.flink_memory(slots * len(NODES), len(NODES)),
            "rest.port": rest_port,
            "jobmanager.rpc.port": free_port(),
            # A job restarts with all its subtasks, so either node has room for them. While both live, each takes half.
            "taskmanager.numberOfTaskSlots": slots * len(NODES),
            "taskmanager.load-balance.mode": "SLOTS",
            # Restarting only some steps would use up an attempt for each lost result that it then finds.
            "jobmanager.execution.failover-strategy": "full",
            "restart-strategy.type": "fixed-delay",
            "restart-strategy.fixed-delay.attempts": 3,
            "restart-strategy.fixed-delay.delay": "2 s",
            # A node is given up after two heartbeats that cannot be delivered.
            "heartbeat.interval": 500,
            "classloader.resolve-order": "parent-first",
            # Flink's shell scripts, which the distribution lacks, would derive these.
            "taskmanager.cpu.cores": slots,
            "taskmanager.memory.task.heap.size": f"{memory_gib}g",
            "taskmanager.memory.task.off-heap.size": f"{memory_gib}g",
            "taskmanager.memory.framework.heap.size": "128m",
            "taskmanager.memory.framework.off-heap.size": "128m",
            "taskmanager.memory.jvm-metaspace.size": "256m",
            "taskmanager.memory.jvm-overhead.min": "256m",
            "taskmanager.memory.jvm-overhead.max": "256m",
        },
    )
    # Beam keeps its Python workers from one stage to the next only if it is on Flink's own class path.
    class_path = f"{home}/lib/*:{cached_jar('flink')}"
    flink = [java, *jvm_flags, f"-Xmx{memory_gib}g", "-Dlog4j2.level=INFO", "-cp", class_path]
    master = "org.apache.flink.runtime.entrypoint.StandaloneSessionClusterEntrypoint"
    node = "org.apache.flink.runtime.taskexecutor.TaskManagerRunner"
    processes.start("jobmanager", [*flink, master, "--configDir", str(folder)])
    # A node that finds no master waits ten seconds before it tries again.
    processes.wait_until(lambda: bool(_status(rest_port, "overview")))
    for number in NODES:
        name = f"taskmanager-{number}"
        # Knowing its log, a node serves it to a launcher that looks for the cause of a hang.
        processes.start(name, [*flink, f"-Dlog.file={folder / name}.log", node, "--configDir", str(folder)])
    processes.wait_until(lambda: _status(rest_port, "overview").get("taskmanagers") == len(NODES))
    return ["--runner=FlinkRunner", f"--flink_master={HOST}:{rest_port}"]


def _start_spark(processes: Processes, java: str, jvm_flags: list[str], slots: int, memory_gib: int) -> list[str]:
    home = installs.distribution("pyspark", SPARK_VERSION) / "pyspark"
    port, page_port = free_port(), free_port()
    master = f"spark://{HOST}:{port}"
    variables = {
        **jvm.SPARK_LOOPBACK_VARIABLES,
        "SPARK_HOME": str(home),
        "SPARK_SCALA_VERSION": SCALA_SERIES,
        "JAVA_HOME": str(Path(java).resolve().parents[1]),
        # This reaches the executors too, which the nodes start.
        "JDK_JAVA_OPTIONS": shlex.join(jvm_flags),
    }
    spark = [java, "-cp", f"{home}/jars/*"]
    arguments = ["--host", HOST, "--port", str(port), "--webui-port", str(page_port)]
    processes.start("master", [*spark, "org.apache.spark.deploy.master.Master", *arguments], variables)
    processes.wait_until(lambda: bool(_status(page_port, "json/")))
    for number in NODES:
        arguments = ["--host", HOST, "--webui-port", "0", "--cores", str(slots), "--memory", f"{memory_gib}g"]
        arguments += ["--work-dir", str(processes.folder / f"worker-{number}"), master]
        processes.start(f"worker-{number}", [*spark, "org.apache.spark.deploy.worker.Worker", *arguments], variables)
    processes.wait_until(lambda: _status(page_port, "json/").get("aliveworkers") == len(NODES))
    return [
        "--runner=SparkRunner",
        f"--spark_master_url={master}",
        f"--job_server_jvm_property=-Dspark.executor.memory={memory_gib}g",
    ]


def _status(port: int, page: str) -> dict[str, Any]:
    """A master's status page, which is empty until the master is up."""
    return rest.call(f"http://{HOST}:{port}/{page}") or {}


def main(argv: list[str] | None = None, prog: str = "python -m pipelines.engines.cluster") -> None:
    parser = argparse.ArgumentParser(prog=prog, description="A two-node cluster.")
    parser.add_argument("action", choices=["start", "stop"])
    parser.add_argument("engine", choices=["flink", "spark"])
    parser.add_argument("--folder", type=Path, required=True, help="holds the cluster's settings, logs and process ids")
    parser.add_argument("--slots", type=int, default=1, help="bundles that each node runs at once (default: 1)")
    parser.add_argument("--memory_gib", type=int, default=4, help="each node's Java heap (default: 4)")
    given = parser.parse_args(argv)
    if min(given.slots, given.memory_gib) < 1:
        parser.error("--slots and --memory_gib must be at least 1")
    try:
        if given.action == "stop":
            stop(given.folder)
        else:
            flags = start(given.engine, given.folder, slots=given.slots, memory_gib=given.memory_gib)
            print(shlex.join(flags))
    except UserError as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
