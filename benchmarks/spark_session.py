"""A local Spark for the MLlib peers, with every core and memory to spare."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from pipelines.engines.loopback import HOST

# Spark is given more tasks than cores, so that no task outgrows memory and the last to end is short.
PARTITIONS = 16 * (os.cpu_count() or 1)


@contextmanager
def spark_session() -> Iterator[Any]:
    from pyspark.sql import SparkSession

    os.environ.update(SPARK_LOCAL_IP=HOST, SPARK_LOCAL_HOSTNAME=HOST, PYSPARK_PYTHON=sys.executable)
    machine_mib = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") >> 20
    settings: dict[str, Any] = {
        "spark.master": "local[*]",
        "spark.driver.memory": f"{machine_mib // 2}m",
        "spark.driver.extraJavaOptions": "-XX:+UseParallelGC -Xss64m",
        "spark.driver.maxResultSize": 0,
        "spark.serializer": "org.apache.spark.serializer.KryoSerializer",
        "spark.sql.shuffle.partitions": PARTITIONS,
        "spark.ui.enabled": False,
        "spark.ui.showConsoleProgress": False,
    }
    with SparkSession.builder.config(map=settings).getOrCreate() as session:
        session.sparkContext.setLogLevel("ERROR")
        yield session


def read_baskets(session: Any, path: str) -> Any:
    """A frame with the column `items`, from a file of whole numbers between blanks."""
    return session.read.text(path).selectExpr("cast(split(value, ' ') as array<int>) as items")
