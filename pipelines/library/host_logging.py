"""Keeps Beam from configuring the logging of a program that only calls this package."""

import logging
import warnings
from collections.abc import Iterator

from pipelines.engines.overlapping import SharedContext


@SharedContext
def logging_kept() -> Iterator[None]:
    """`logging.basicConfig`, which Beam calls, does nothing while the root logger has a handler."""
    root, stand_in = logging.getLogger(), logging.StreamHandler()
    stand_in.setLevel(logging.WARNING)
    if not root.handlers:
        root.addHandler(stand_in)
    try:
        yield
    finally:
        root.removeHandler(stand_in)


@SharedContext
def quiet_imports() -> Iterator[None]:
    """Beam warns of each optional package that it lacks, and adds warning filters of its own."""
    disabled = logging.root.manager.disable
    logging.disable(max(disabled, logging.WARNING))
    try:
        with logging_kept(), warnings.catch_warnings():
            yield
    finally:
        logging.disable(disabled)
