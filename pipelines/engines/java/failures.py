"""Turns Java's stack trace into a short message. The remedy for a lack of memory depends on which JVM lacked it."""

import re

from transforms.errors import UserError

# Spark's executors end with code 52 when they run out. Direct buffers are limited to the size of the heap.
_FULL_HEAP = re.compile(
    r"OutOfMemoryError: (Java heap space|GC overhead|Direct buffer|Cannot reserve \d+ bytes of direct)"
    r"|exited with code 52\b"
)
_STANDALONE = "A cluster from `mreclat cluster start` takes --memory_gib."
_NODE_REMEDIES = {
    "flink": f"Raise taskmanager.memory.task.heap.size and task.off-heap.size, or give each fewer slots. {_STANDALONE}",
    "spark": f"Raise it with --job_server_jvm_property=-Dspark.executor.memory=SIZE, such as 16g. {_STANDALONE}",
}
_KNOWN_CAUSES = {
    "Cannot write record to fresh sort buffer": (
        "A block is larger than Flink's sort buffer. Raise taskmanager.memory.managed.size, or run fewer slots on "
        "each TaskManager."
    ),
    "Insufficient number of network buffers": (
        "Flink ran out of network buffers. Set taskmanager.network.sort-shuffle.min-buffers to 16, or raise "
        "taskmanager.memory.network.max."
    ),
    "getSubject is not supported": (
        "This job server's Spark is too old for this Java. Drop --spark_version and --spark_job_server_jar, or give "
        "--job_server_java_launcher the path of a Java 17."
    ),
}


def explained(trace: str, engine: str, *, in_job_server: bool) -> UserError | None:
    """`in_job_server` says that the trace is from the JVM that the launcher started."""
    for sign, message in _KNOWN_CAUSES.items():
        if sign in trace:
            return UserError(message)
    if not _FULL_HEAP.search(trace):
        return None
    if in_job_server:
        return UserError(
            "Java ran out of memory on this machine. Give it a larger heap with --job_server_jvm_property=-XmxSIZE, "
            "such as -Xmx16g. Or drop --runner: a job in process needs no Java."
        )
    remedy = _NODE_REMEDIES.get(engine, "Give the engine's nodes a larger heap.")
    return UserError(f"Java ran out of memory on a node of the cluster. {remedy}")
