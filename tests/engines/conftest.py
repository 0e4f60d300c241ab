"""Real engines for tests. One cluster runs at a time, and Beam is never left to download a jar."""

import os
import shlex
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import pytest

from pipelines.engines.jars import cached_jar
from tests.running import ROOT

SET_UPS = ["flink-local", "spark-local", "flink-cluster", "spark-cluster"]


class Cluster(NamedTuple):
    folder: Path
    flags: list[str]


def jar_flag(engine):
    jar = cached_jar(engine)
    if not jar.exists():
        pytest.fail(f"First run: python -m pipelines.engines.jars {engine}", pytrace=False)
    return f"--{engine}_job_server_jar={jar}"


def local_flags(engine):
    return [f"--runner={engine.title()}Runner", jar_flag(engine)]


@contextmanager
def running_cluster(engine, folder):
    """A cluster whose workers cannot write to their install."""
    jar = jar_flag(engine)
    command = [sys.executable, "-m", "pipelines.engines.cluster"]
    # File permissions do not bind root unless it gives up this capability.
    obeying_permissions = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    if obeying_permissions and not shutil.which("setpriv"):
        pytest.fail("Run the tests as another user than root, or install setpriv.", pytrace=False)
    start = [*obeying_permissions, *command, "start", engine, "--folder", folder]
    flags = subprocess.run(start, cwd=ROOT, stdout=subprocess.PIPE, text=True, check=True).stdout
    try:
        subprocess.run(["chmod", "-R", "a-w", folder / "package"], check=True)
        yield Cluster(folder, [*shlex.split(flags), jar])
    finally:
        subprocess.run([*command, "stop", engine, "--folder", folder], cwd=ROOT, check=True)
        subprocess.run(["chmod", "-R", "u+w", folder / "package"], check=True)


@pytest.fixture(scope="module", autouse=True)
def _no_metadata_probes():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("NO_GCE_CHECK", "true")
        yield


@pytest.fixture(scope="module", params=[pytest.param(name, marks=pytest.mark.engines) for name in SET_UPS])
def set_up(request):
    return request.param


@pytest.fixture(scope="module")
def engine_flags(set_up, tmp_path_factory):
    """The command-line flags for each of the four set-ups in turn, all with two slots."""
    engine, mode = set_up.split("-")
    if mode == "local":
        yield [*local_flags(engine), "--parallelism=2"]
    else:
        with running_cluster(engine, tmp_path_factory.mktemp(set_up)) as cluster:
            yield cluster.flags


@pytest.fixture
def flink_cluster(tmp_path):
    """A cluster for one test, which may kill its nodes. Keep it out of modules that use `engine_flags`."""
    with running_cluster("flink", tmp_path / "cluster") as cluster:
        yield cluster
