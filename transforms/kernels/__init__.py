"""Compiled kernels: arrays in, arrays out. Nothing here knows of Beam, files or options."""
