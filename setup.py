import runpy
from pathlib import Path

from setuptools import find_packages, setup

here = Path(__file__).parent
requirements = [line for line in (here / "requirements.txt").read_text().splitlines() if not line.startswith("#")]
yaml = ["docstring-parser", "jsonschema", "virtualenv-clone"]  # What Beam YAML imports.

setup(
    name="mreclat",
    version=runpy.run_path(str(here / "transforms/version.py"))["VERSION"],
    description="Exact, fast frequent itemset mining on Apache Beam",
    long_description=(here / "README.md").read_text(encoding="utf-8"),
    long_description_content_type="text/markdown",
    python_requires=">=3.14",
    packages=find_packages(include=["pipelines*", "transforms*"]),
    package_data={"": ["py.typed"], "transforms": ["providers.yaml"], "pipelines.reporting": ["assets/*"]},
    entry_points={"console_scripts": ["mreclat = pipelines.cli.script:main"]},
    install_requires=requirements,
    extras_require={
        "test": [
            "build",
            "deltalake",
            "gcp-storage-emulator",
            "google-cloud-dataflow-client>=0.13,<0.14",
            "ipykernel",
            "mlxtend",
            "moto[s3,server]",
            "nbclient",
            "playwright",
            "polars",
            "pytest",
            "pytest-xdist",
            "setuptools>=70.1",
            *yaml,
        ],
        "dataflow": ["apache-beam[gcp]"],
        "delta": ["deltalake"],
        "s3": ["boto3"],
        "yaml": yaml,
        "lint": ["mypy", "ruff"],
        "benchmark": [
            "duckdb",
            "efficient-apriori",
            "fastexcel",
            "matplotlib",
            "mlxtend",
            "polars",
            "pyfim",
            "pyspark>=4.3,<4.4",
            "rusket",
        ],
    },
)
