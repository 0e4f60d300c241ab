"""Shortens a command's start-up, which is most of a small job, by hiding packages that it does not use.

Beam and Arrow import each optional package that is installed, and go on without one that is not. Neither has a setting
for this. Hiding them saves about 0.25 of a small job's 1.1 CPU seconds.
"""

import argparse
import gc
import logging
import sys
from collections.abc import Sequence

_UNUSED = ("pandas", "pymongo", "bson", "IPython")
# Hidden only while Beam is imported. A gs:// path loads the first of these later.
_FOR_DATAFLOW = ("apache_beam.io.gcp.gcsfilesystem", "apache_beam.io.gcp.bigquery", "google.cloud.dataflow")


class _Hider:
    """An import hook that makes some modules look absent."""

    def __init__(self, names: tuple[str, ...]) -> None:
        self.names = names

    def find_spec(self, name: str, path: object, target: object = None) -> None:
        if name in self.names:
            raise ModuleNotFoundError(name, name=name)


def import_transforms(argv: Sequence[str]) -> None:
    for_s3 = () if any("s3://" in argument.lower() for argument in argv) else ("boto3",)
    hider = _Hider(_UNUSED + for_s3 + (() if _is_for_dataflow(argv) else _FOR_DATAFLOW))
    sys.meta_path.insert(0, hider)
    gc.disable()  # Imports make a million objects that never die, and collecting among them is wasted time.
    logging.disable(logging.WARNING)  # Beam warns of each optional package that it lacks.
    import transforms  # noqa: F401

    logging.disable(logging.NOTSET)
    gc.freeze()
    gc.set_threshold(100_000)
    gc.enable()
    hider.names = _UNUSED


def _is_for_dataflow(argv: Sequence[str]) -> bool:
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("--runner", nargs="?")
    return "dataflow" in (parser.parse_known_args(argv)[0].runner or "").lower()
