"""Reads the job server's log: for the user, for the cause of a failure, and for the progress of a Spark job."""

import logging
import re
import sys
from collections import deque
from collections.abc import Callable, Iterable

from transforms.errors import printable

_LOGGER = logging.getLogger("pipelines.engines.job_server")
_SPARK_APPLICATION = re.compile(r"Connected to Spark cluster with app ID (\S+)")
_SPARK_TASK = re.compile(r"Finished task \S+ in stage \S+ .*\((\d+)/(\d+)\)")
# Java ends itself when the heap is full. When its network buffers are, it only drops a worker's connection, and the job
# then waits for ever. An error that is relayed from a node of a cluster does not start a line.
_OUT_OF_MEMORY = ("Terminating due to java.lang.OutOfMemoryError", "java.lang.OutOfMemoryError: Cannot reserve")


class JvmLog:
    def __init__(self, *, is_shown: bool = False) -> None:
        self._is_shown = is_shown
        self.last_lines: deque[str] = deque(maxlen=5)
        self.out_of_memory = ""
        self.spark_application = ""
        self.spark_tasks = self.spark_stages = 0

    def read(self, lines: Iterable[str], end_jvm: Callable[[], None]) -> None:
        for line in map(str.rstrip, lines):
            self.last_lines.append(line.strip())
            if self._is_shown:
                sys.stderr.write(printable(line.expandtabs(4)) + "\n")
            _LOGGER.debug("%s", line)
            if line.startswith(_OUT_OF_MEMORY):
                self.out_of_memory = line
                end_jvm()
            elif task := _SPARK_TASK.search(line):
                self.spark_tasks += 1
                self.spark_stages += task[1] == task[2]
            elif application := _SPARK_APPLICATION.search(line):
                self.spark_application = application[1]
