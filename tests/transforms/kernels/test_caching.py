"""The kernels' cache on disk. These tests also fail if the private parts of Numba that it uses change."""

import resource
import subprocess
import sys

import numba
import numpy as np
import pytest

from tests.running import ROOT, python
from transforms.kernels import caching
from transforms.kernels.compiling import kernel
from transforms.kernels.rows import count_cells

COUNT = """
import numpy as np
from transforms.kernels.rows import count_cells
for dtype in {dtypes}:
    counts = np.zeros(3, np.int32)
    count_cells(np.array([2, 0, 2], dtype), counts)
    assert counts.tolist() == [1, 0, 2]
print(count_cells.stats.cache_hits.total(), "numba.np.linalg" in __import__("sys").modules)
"""


def total(values):
    result = 0
    for value in values:
        result += value
    return result


def is_loaded(dtype=np.int64):
    """Calls a new kernel of `total`, as a new process would, and says whether its code came from the cache."""
    compiled = kernel(total)
    assert compiled(np.arange(5, dtype=dtype)) == 10
    return bool(compiled.stats.cache_hits)


@pytest.fixture
def folders(tmp_path, monkeypatch):
    monkeypatch.setattr(caching, "_FOLDERS", [tmp_path / "first/kernels", tmp_path / "second/kernels"])
    return caching._FOLDERS


def test_each_set_of_types_is_compiled_once(folders):
    assert [is_loaded(dtype) for dtype in (np.int64, np.int16, np.int64, np.int16)] == [False, False, True, True]
    assert len([*folders[0].iterdir()]) == 2
    assert not folders[1].exists()


DAMAGES = {
    "emptied": lambda content: b"",
    "truncated": lambda content: content[: len(content) // 2],
    "garbage": lambda content: np.random.default_rng(1).bytes(len(content)),
    "one changed byte": lambda content: content[:500] + bytes([content[500] ^ 1]) + content[501:],
}


@pytest.mark.parametrize("damage", DAMAGES)
def test_a_damaged_file_is_compiled_again_and_replaced(damage, folders):
    is_loaded()
    (file,) = folders[0].iterdir()
    file.write_bytes(DAMAGES[damage](file.read_bytes()))
    assert [is_loaded(), is_loaded()] == [False, True]


@pytest.mark.parametrize("unwritable", [1, 2])
def test_a_folder_that_cannot_be_made_is_passed_over(unwritable, folders):
    for folder in folders[:unwritable]:
        folder.parent.write_text("A file is in the way.")
    assert [is_loaded(), is_loaded()] == [False, unwritable == 1]


def test_a_full_disk_leaves_no_file(folders):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100, limits[1]))
    try:
        assert not is_loaded()
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert [file for folder in folders for file in folder.iterdir()] == []


def test_processes_that_compile_at_once_leave_a_cache_that_loads_without_numbas_registries(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    dtypes = ["int8", "int16", "int32"]
    scripts = [COUNT.format(dtypes=order) for order in (dtypes, dtypes[::-1])]
    processes = [subprocess.Popen([sys.executable, "-c", script], cwd=ROOT) for script in scripts]
    assert [process.wait() for process in processes] == [0, 0]
    assert python("-c", scripts[0]).stdout == "3 False\n"


def test_code_that_checks_bounds_has_a_cache_of_its_own(monkeypatch):
    monkeypatch.setattr(numba.config, "BOUNDSCHECK", 0)
    plain = caching._folders()
    monkeypatch.setattr(numba.config, "BOUNDSCHECK", 1)
    assert not {*plain} & {*caching._folders()}


def test_kernels_are_compiled_without_reference_counting(folders):
    with pytest.raises(Exception, match="NRT"):
        kernel(lambda size: np.zeros(size).sum())(3)


@pytest.mark.skipif(not numba.config.BOUNDSCHECK, reason="Runs with NUMBA_BOUNDSCHECK=1")
def test_bounds_are_checked_when_that_is_asked_for():
    counts = np.zeros(9, np.int32)
    with pytest.raises(IndexError):
        count_cells(np.array([3], np.int32), counts[:3])
