"""The Python front: `mine`, `load` and `Result`."""
