import shutil

import pytest

from tests.oracle import SHOP, random_baskets
from tests.running import ROOT, python, write_baskets

MINE = ("-m", "pipelines.mreclat", "--input", "in.dat", "--min_count", "2")


@pytest.mark.compiles
def test_kernels_are_right_on_a_generic_processor():
    portable = "from transforms.kernels import processor as p; assert not (p.HAS_PEXT or p.HAS_VECTOR_POPCOUNT)"
    assert python("-c", portable, NUMBA_CPU_NAME="generic").returncode == 0
    tests = ["kernels/test_search.py", "kernels/test_dictionary.py", "test_mreclat.py::test_equals_brute_force"]
    paths = [f"tests/transforms/{test}" for test in tests]
    done = python("-m", "pytest", "-q", "-p", "no:cacheprovider", *paths, NUMBA_CPU_NAME="generic")
    assert done.returncode == 0, done.stdout


def test_a_first_run_says_that_it_compiles_and_an_edit_to_any_kernel_file_is_noticed(tmp_path):
    for package in ("pipelines", "transforms"):
        shutil.copytree(ROOT / package, tmp_path / package)
    write_baskets(tmp_path / "in.dat", SHOP)

    def stderr():
        done = python(*MINE, "--max_length", "1", cwd=tmp_path, NUMBA_CACHE_DIR=str(tmp_path / "cache"))
        assert done.returncode == 0, done.stderr
        return [line.split()[0] for line in done.stderr.splitlines() if not line.startswith("[")]

    assert stderr() == ["Compiling", "Finished"]
    assert stderr() == ["Finished"]
    with (tmp_path / "transforms/kernels/intrinsics.py").open("a") as source:
        source.write("# edited\n")
    assert stderr() == ["Compiling", "Finished"]


def test_the_search_is_compiled_once_for_every_layout_and_target(tmp_path):
    """A second set of types would double the wait on a first run."""
    for seed in range(3):
        write_baskets(tmp_path / f"{seed}.dat", random_baskets(seed)[0])
    script = """
from pipelines import mreclat
from transforms.kernels.search import _advance
for seed, selection in enumerate(["--target=all", "--target=closed", "--top_k=50"]):
    assert mreclat.run([f"--input={seed}.dat", "--min_count=3", selection]) == 0
print(len(_advance.signatures))
"""
    done = python("-c", script, cwd=tmp_path)
    assert done.stdout.splitlines()[-1] == "1", done.stderr
