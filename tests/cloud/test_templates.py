import json
import os
import platform
import re
import shlex
import subprocess

import apache_beam as beam
import pytest

from templates.metadata import COMMANDS, metadata_of, metadata_path
from tests.engines import jobs
from tests.running import ROOT, python

DOCKERFILE = (ROOT / "templates/Dockerfile").read_text()
each_command = pytest.mark.parametrize("template", COMMANDS, ids=lambda command: command.name)


def launch(cloud, name, parameters, status=0):
    """As the template's launcher does, with one flag for each parameter. Nothing is sent to the endpoint."""
    flags = {
        "runner": "DataflowRunner",
        "project": "made-up",
        "region": "europe-west1",
        "job_name": "itemsets",
        "template_location": "gs://shop/launch/job_object",
        "staging_location": "gs://shop/staging",
        "temp_location": "gs://shop/tmp",
        "service_account_email": "worker@made-up.invalid",
        "labels": json.dumps({"goog-dataflow-provided-template-type": "flex"}),
        "dataflow_endpoint": cloud.variables["STORAGE_EMULATOR_HOST"].replace("127.0.0.1", "localhost"),
    }
    arguments = (f"--{name}={value}" for name, value in (flags | parameters).items() if value is not None)
    return cloud.python(ROOT / f"templates/{name}_main.py", *arguments, status=status, MRECLAT_IMAGE="miner:1")


def script(*arguments):
    command = [ROOT / "templates/flex_template.sh", *arguments]
    done = subprocess.run(command, env=os.environ | {"DRY_RUN": "1"}, capture_output=True, text=True)
    return done.returncode, [*map(shlex.split, done.stdout.splitlines())]


@each_command
def test_the_metadata_lists_the_commands_options(template):
    metadata = json.loads(metadata_path(template).read_text())
    assert metadata == metadata_of(template), "Run: python -m templates.metadata"
    options = re.findall(r"^  --(\w+)", python("-m", f"pipelines.{template.name}", "--help").stdout, re.MULTILINE)
    options.remove("json")  # A launch prints no summary.
    assert [parameter["name"] for parameter in metadata["parameters"]] == options
    assert all(parameter["label"] and parameter["helpText"] for parameter in metadata["parameters"])


@each_command
def test_a_launch_only_describes_a_graph_that_finishes_the_result_alone(template, cloud, tmp_path):
    sources = [jobs.write_sparse(tmp_path / "a.dat"), jobs.write_dense(tmp_path / "b.dat", items=8)]
    for source in sources:
        cloud.put(source.name, source.read_bytes())
    options = {"min_count": 8, "min_confidence": 0.6, "prune_redundant": "true", "count_only": "false"}
    paths = {"input": json.dumps(["gs://shop/a.dat", "gs://shop/b.dat"]), "output": "gs://shop/out"}
    done = launch(cloud, template.name, options | paths)
    assert "has not run" in done.stdout
    assert "Finished" not in done.stdout + done.stderr
    assert not cloud.names("out")

    description = cloud.get("launch/job_object").decode()
    assert json.loads(description)["name"] == "itemsets"
    assert '"miner:1"' in description
    (graph,) = set(re.findall(r'gs://shop/staging/[^"]*pipeline\.pb', description))
    cloud.python("-m", "tests.cloud.run_staged_graph", graph)
    flags = (f"--{name}={value}" for name, value in options.items())
    jobs.run(template.name, "--input", *sources, *flags, "--output", tmp_path / "expected")
    jobs.assert_same_result(cloud.download("out", tmp_path / "out"), tmp_path / "expected")


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"min_support": "2"}, "--min_support must be a share"),
        ({"output": None}, "Give an --output that starts with gs://"),
        ({"output": "out"}, "Give an --output that starts with gs://"),
        ({"input": "in.dat"}, "such as --input in.dat"),
        ({"item_map": "map.csv"}, "such as --item_map map.csv"),
        ({"sdk_container_image": ""}, "--sdk_container_image=IMAGE"),
        # Beam skips its own checks for an endpoint on this machine. A dry run makes no client.
        ({"job_name": "No Name", "dataflow_endpoint": None, "dry_run": "true"}, "Invalid job_name"),
    ],
)
def test_a_wrong_launch_is_a_short_message_and_describes_no_job(parameters, message, cloud):
    sound = {"input": "gs://shop/in.dat", "min_support": "1%", "output": "gs://shop/out"}
    stderr = launch(cloud, "mreclat", sound | parameters, status=2).stderr
    assert message in stderr
    assert "Traceback" not in stderr
    assert not cloud.names("launch")


def test_the_image_has_the_pinned_beam_and_copies_files_that_exist():
    assert f"_sdk:{beam.__version__}\n" in DOCKERFILE
    sources = [name for line in re.findall(r"^COPY (?!--from)(.*) \S+$", DOCKERFILE, re.M) for name in line.split()]
    admitted = (ROOT / ".dockerignore").read_text().split()
    assert "templates/apriori_main.py" in sources
    assert [name for name in sources if not (ROOT / name).exists() or f"!{name.split('/')[0]}" not in admitted] == []


@pytest.mark.compiles
def test_the_kernels_that_the_image_compiles_serve_a_job(tmp_path):
    variables = {"NUMBA_CACHE_DIR": str(tmp_path / "kernels")}
    if platform.machine() == "x86_64":
        variables |= {f"NUMBA_{name}": value for name, value in re.findall(r"ARG (CPU_\w+)=(.*)", DOCKERFILE)}
    done = python(ROOT / "templates/compile_kernels.py", **variables)
    assert done.returncode == 0, done.stderr
    inputs = jobs.write_sparse(tmp_path / "a.dat"), jobs.write_dense(tmp_path / "b.dat")
    for template, source in zip(COMMANDS, inputs, strict=True):
        options = "--input", source, "--min_count=8", "--min_confidence=0.9", "--output", tmp_path / template.name
        stderr = python("-m", f"pipelines.{template.name}", *options, **variables).stderr
        assert "Finished" in stderr
        assert "Compiling" not in stderr


def test_the_script_builds_the_chosen_template():
    status, (build, push, register) = script("build", "apriori", "gs://shop/apriori.json", "miner:1")
    assert (status, push) == (0, ["docker", "push", "miner:1"])
    assert {"COMMAND=apriori", "IMAGE=miner:1"} <= set(build)
    assert register[-1] == str(metadata_path(COMMANDS[1]))
    assert script("build", "eclat", "gs://shop/eclat.json", "miner:1") == (2, [])


def test_the_script_keeps_a_list_in_one_parameter():
    status, (run,) = script("launch", "gs://shop/mreclat.json", "europe-west1", 'input=["a", "b"]', "min_count=2")
    assert (status, run[-2:]) == (0, ['--parameters=^@@@^input=["a", "b"]', "--parameters=^@@@^min_count=2"])
