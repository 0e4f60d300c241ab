"""What a standalone cluster installs, each in a folder of its own: the engine, and this project for the workers."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from transforms.errors import UserError

_PACKAGES = ("pipelines", "transforms")


def distribution(name: str, version: str) -> Path:
    """An engine from PyPI, installed once. Its dependencies are left out, since only its jars are used."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "mreclat").absolute()
    folder = cache / f"{name}-{version}"
    if not folder.exists():
        cache.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=cache) as scratch:
            draft = Path(scratch, folder.name)
            pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--no-compile", "--target"]
            install = subprocess.run([*pip, str(draft), f"{name}=={version}"], capture_output=True, text=True)
            if install.returncode:
                raise UserError(f"pip cannot install {name} {version}. It said: {install.stderr.strip()[-500:]}")
            draft.replace(folder)
    return folder


def install_project(folder: Path) -> None:
    """Copies the packages that are running now, so that the workers match the launcher and never read a checkout."""
    root = Path(__file__).parents[2]
    for package in _PACKAGES:
        if (folder / package).exists():
            shutil.rmtree(folder / package)
        shutil.copytree(root / package, folder / package, ignore=shutil.ignore_patterns("__pycache__"))
