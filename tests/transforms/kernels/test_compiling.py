import shutil
import sys

from numba.core.dispatcher import Dispatcher

from tests.oracle import SHOP, random_baskets
from tests.running import ROOT, python, write_baskets

MINE = ("-m", "pipelines.mreclat", "--input", "in.dat", "--min_count", "2")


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
        return [line.split()[0] for line in done.stderr.splitlines()]

    assert stderr() == ["Compiling", "Finished"]
    assert stderr() == ["Finished"]
    with (tmp_path / "transforms/kernels/intrinsics.py").open("a") as source:
        source.write("# edited\n")
    assert stderr() == ["Compiling", "Finished"]


def test_no_kernel_is_compiled_for_a_second_set_of_types(command, tmp_path):
    for seed, output_format in enumerate(["fimi", "csv", "parquet"]):
        baskets, min_count = random_baskets(seed)
        write_baskets(tmp_path / "in.dat", [*baskets, ["thé"] * seed])
        command(f"mreclat --input in.dat --min_count {min_count} --output {seed} --output_format {output_format}")
    modules = [module for name, module in sys.modules.items() if name.startswith("transforms.kernels.")]
    kernels = {value for module in modules for value in vars(module).values() if isinstance(value, Dispatcher)}
    called_from_python = [kernel for kernel in kernels if not kernel.targetoptions.get("no_cpython_wrapper")]
    assert len(called_from_python) > 10
    assert {kernel: kernel.signatures for kernel in called_from_python if len(kernel.signatures) > 1} == {}
