"""The folders show the architecture."""

import ast

import pytest

from tests.running import ROOT

# A module may import from its own line, and from earlier ones. Other modules directly in a package are its front.
LAYERS = [
    "transforms.kernels transforms.errors transforms.version",
    "transforms.text transforms.option_types transforms.options",
    "transforms.runtime",
    "transforms.counting",
    "transforms.results",
    "transforms.eclat",
    "transforms.levelwise",
    "transforms.rules",
    "transforms.selection",
    "transforms.query transforms.core",
    "transforms.sampling",
    "transforms.segments",
    "transforms.scoring",
    "transforms.io",
    "transforms",
    "pipelines.engines",
    "pipelines.jobs",
    "pipelines.cli",
    "pipelines.reporting",
    "pipelines.library",
    "pipelines",
]
LAYER_OF = {name: layer for layer, names in enumerate(LAYERS) for name in names.split()}
SOURCES = [path.relative_to(ROOT) for name in ("transforms", "pipelines") for path in (ROOT / name).rglob("*.py")]


def layer_of(module):
    package, part, *_ = [*module.split("."), ""]
    return LAYER_OF.get(f"{package}.{part}", LAYER_OF.get(package, -1))


def imported_by(path):
    for node in ast.walk(ast.parse((ROOT / path).read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def test_imports_point_one_way():
    upward = [
        (str(path), module)
        for path in SOURCES
        for module in imported_by(path)
        if layer_of(module) > layer_of(".".join(path.with_suffix("").parts))
    ]
    assert upward == []


def test_kernels_know_nothing_of_beam():
    modules = {module for path in SOURCES if path.parent.name == "kernels" for module in imported_by(path)}
    assert not [module for module in modules if module.startswith("apache_beam")]


@pytest.mark.parametrize("folder", sorted({str(path.parent) for path in SOURCES} - {"transforms/kernels"}))
def test_a_folder_has_few_modules(folder):
    assert len([path for path in SOURCES if str(path.parent) == folder and path.stem != "__init__"]) <= 16
