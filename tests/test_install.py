"""The package works away from the checkout."""

import shutil
import subprocess

import pytest

from tests.running import ROOT, python


@pytest.fixture
def source(tmp_path):
    """A copy, so that building leaves the checkout alone."""
    unwanted = shutil.ignore_patterns(".*", "__pycache__", "*.egg-info", "data", "build", "dist", "out")
    return shutil.copytree(ROOT, tmp_path / "source", ignore=unwanted)


def wheel_of(source):
    """By way of an sdist, which must hold all that `setup.py` reads."""
    done = python("-m", "build", "--no-isolation", source, cwd=source.parent)
    assert done.returncode == 0, done.stderr
    return next(source.glob("dist/*.whl"))


def git_url_of(source):
    for action in (["init"], ["add", "."], ["-c", "user.name=t", "-c", "user.email=t@localhost", "commit", "-m", "t"]):
        subprocess.run(["git", *action], cwd=source, check=True, capture_output=True)
    return f"git+{source.as_uri()}"


@pytest.mark.parametrize("package", [wheel_of, git_url_of])
def test_the_installed_command_mines_the_example(package, source, tmp_path):
    site = tmp_path / "site"
    offline = "--no-deps", "--no-index", "--no-build-isolation"
    done = python("-m", "pip", "install", *offline, "--target", site, package(source), cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    modules = {path.relative_to(ROOT) for name in ("pipelines", "transforms") for path in (ROOT / name).rglob("*.py")}
    assert {path.relative_to(site) for path in site.rglob("*.py")} == modules
    assets = "pipelines/reporting/assets"
    assert {path.name for path in (site / assets).iterdir()} == {path.name for path in (ROOT / assets).iterdir()}

    away = {"cwd": tmp_path, "PYTHONPATH": str(site)}
    assert python("-c", "import transforms; print(transforms.__file__)", **away).stdout.startswith(str(site))
    done = python("-m", "pipelines.mreclat", "--input", ROOT / "examples/shop.txt", "--min_support", "5%", **away)
    assert "in at least 25 of 500 baskets" in done.stdout, done.stderr

    for name in ("transforms.py", "pipelines/__init__.py"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("raise SystemExit('This belongs to another project.')")
    job = "mine", "--input", ROOT / "examples/shop.txt", "--min_support", "5%"
    done = python(site / "bin/mreclat", *job, **away)
    assert "in at least 25 of 500 baskets" in done.stdout, done.stderr
