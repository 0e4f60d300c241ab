"""Data generators, and whole-process timings beside other miners."""
