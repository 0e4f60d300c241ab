"""Dataflow Flex Templates for the mining commands."""
