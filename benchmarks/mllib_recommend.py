"""Fits Spark MLlib's FPGrowth, then times only its `transform`. Prints its rules, recommended items and seconds.

python -m benchmarks.mllib_recommend TRAINING MIN_COUNT MIN_CONFIDENCE BASKETS
"""

import json
import sys
import time

from benchmarks.spark_session import PARTITIONS, read_baskets, spark_session


def main(training: str, min_count: str, confidence: str, carts: str) -> None:
    from pyspark.ml.fpm import FPGrowth

    with spark_session() as session:
        baskets = read_baskets(session, training).cache()
        share = (int(min_count) - 0.5) / baskets.count()
        model = FPGrowth(minSupport=share, minConfidence=float(confidence), numPartitions=PARTITIONS).fit(baskets)
        sample = read_baskets(session, carts).repartition(PARTITIONS).cache()
        sample.count()
        predicted = model.transform(sample)  # This collects and broadcasts the rules, which is not timed.
        started = time.perf_counter()
        items = predicted.selectExpr("sum(size(prediction))").collect()[0][0]
        seconds = time.perf_counter() - started
        print(json.dumps([model.associationRules.count(), items, seconds]))


if __name__ == "__main__":
    main(*sys.argv[1:])
