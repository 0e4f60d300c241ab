"""Mends two faults that Beam shows inside a user's own program: in notebooks, and after a fork.

Importing this module applies both. They reach into Beam, which has no setting for either.
"""

import os
import sys
from typing import Any

import apache_beam as beam
from apache_beam.utils import interactive_utils, thread_pool_executor


def _label_by_cell(transform: beam.PTransform, inputs: Any) -> None:
    """Under IPython, puts the cell's number in a step's label, so that the cell can run again on the same pipeline.

    Beam does so by starting Interactive Beam. That fails under pandas 3, and under pandas 2 it puts remote scripts in
    the notebook. So it is started only for a pipeline that has asked for it.
    """
    pipeline = interactive_utils._extract_pipeline_of_pvalueish(inputs)
    if pipeline is None or "IPython" not in sys.modules:
        return
    shell = sys.modules["IPython"].get_ipython()
    if type(pipeline.runner).__name__ == "InteractiveRunner":
        interactive_utils.alter_label_if_ipython(transform, inputs)
    elif shell and any(variable is pipeline for variable in list(shell.user_ns.values())):
        transform.label = f"[{shell.execution_count}]: {transform.label}"


def _forget_idle_threads() -> None:
    """A fork keeps no threads, so work that Beam's pool gave to an idle one would never be done."""
    thread_pool_executor.shared_unbounded_instance().__init__()


beam.pipeline.alter_label_if_ipython = _label_by_cell
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_idle_threads)
