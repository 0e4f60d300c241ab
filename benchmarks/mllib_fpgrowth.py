"""Runs Spark MLlib's FPGrowth from file to Parquet, and prints how many itemsets it found.

python -m benchmarks.mllib_fpgrowth INPUT MIN_COUNT OUTPUT
"""

import sys

from benchmarks.spark_session import PARTITIONS, read_baskets, spark_session


def mine(path: str, min_count: int, output: str) -> int:
    from pyspark.ml.fpm import FPGrowth

    with spark_session() as session:
        baskets = read_baskets(session, path).cache()
        # Half a basket under the threshold, so that rounding cannot lose the itemsets that sit on it.
        miner = FPGrowth(minSupport=(min_count - 0.5) / baskets.count(), numPartitions=PARTITIONS)
        miner.fit(baskets).freqItemsets.write.parquet(output, mode="overwrite")
        return int(session.read.parquet(output).count())


if __name__ == "__main__":
    path, min_count, output = sys.argv[1:]
    print(mine(path, int(min_count), output))
