"""Runs pipelines on Flink and Spark. This file imports nothing, so that runs in process start fast."""
