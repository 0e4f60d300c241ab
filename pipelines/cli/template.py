"""Runs a command inside a Flex Template's launcher."""

import os
import sys
from collections.abc import Callable, Sequence
from typing import NoReturn

from pipelines.cli.process import run_as_process


def launch(run: Callable[[Sequence[str]], int]) -> NoReturn:
    """Gives the workers the launcher's own image. The launcher's flags come later, and so win."""
    # The image's kernels need AVX2, which the processors behind Dataflow's default machine type may lack.
    defaults = ["--sdk_location=container", "--machine_type=n2-standard-4"]
    if image := os.environ.get("MRECLAT_IMAGE"):
        defaults.append(f"--sdk_container_image={image}")
    sys.argv[1:1] = defaults
    run_as_process(run)
