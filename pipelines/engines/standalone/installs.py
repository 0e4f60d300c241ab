"""What a standalone cluster installs, each in a folder of its own: the engine, and this project for the workers."""

import os
import shutil
import subprocess
import sys
import tempfile
from importlib import metadata
from pathlib import Path

from packaging.version import Version

from transforms.errors import UserError

_PACKAGES = ("pipelines", "transforms")
_BUILD_FILES = ("setup.py", "pyproject.toml", "requirements.txt", "MANIFEST.in", "README.md")


def distribution(name: str, version: str) -> Path:
    """An engine from PyPI, installed once. Its dependencies are left out, since only its jars are used."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "mreclat").absolute()
    folder = cache / f"{name}-{version}"
    if not folder.exists():
        cache.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=cache) as scratch:
            draft = Path(scratch, folder.name)
            _pip_install(f"{name}=={version}", draft, "--no-compile")
            draft.replace(folder)
    return folder


def install_project(folder: Path) -> None:
    """Installs the code that is running now, so that the workers match the launcher and never read a checkout."""
    root = Path(__file__).parents[3]
    if folder.exists():
        shutil.rmtree(folder)
    if not all((root / name).exists() for name in _BUILD_FILES):
        _copy_packages(root, folder)  # They are an install already.
        return
    # A build leaves files in its source, and would pack those of an earlier one.
    with tempfile.TemporaryDirectory() as source:
        _copy_packages(root, Path(source))
        for name in _BUILD_FILES:
            shutil.copy(root / name, source)
        _pip_install(source, folder, *(["--no-build-isolation"] if _can_build_wheels() else []))


def _copy_packages(root: Path, folder: Path) -> None:
    for package in _PACKAGES:
        shutil.copytree(root / package, folder / package, ignore=shutil.ignore_patterns("__pycache__"))


def _can_build_wheels() -> bool:
    """If not, pip fetches a setuptools that can."""
    return any(Version(found.version) >= Version("70.1") for found in metadata.distributions(name="setuptools"))


def _pip_install(requirement: str, folder: Path, *flags: str) -> None:
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--disable-pip-version-check", "--no-deps", *flags]
    install = subprocess.run([*pip, "--target", str(folder), requirement], capture_output=True, text=True)
    if install.returncode:
        raise UserError(f"pip cannot install {requirement}. It said: {install.stderr.strip()[-500:]}")
