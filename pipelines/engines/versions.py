"""The engine releases in use. A standalone cluster must run the release that is inside the job server's jar."""

# The last series with a batch translator. Flink 2 keeps grouped data in streaming state.
FLINK_SERIES = "1.20"
FLINK_VERSION = "1.20.3"  # Beam's job server holds this one.
SPARK_VERSION = "4.3.0"
SCALA_SERIES = "2.13"
