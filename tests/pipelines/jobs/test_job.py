import json

import pytest

from tests.running import summary_of

JOB = "mreclat --input in.dat --min_count 1"


@pytest.fixture(autouse=True)
def _baskets(tmp_path):
    (tmp_path / "in.dat").write_text("tea jam\ntea\n")


@pytest.mark.parametrize(
    ("output", "advice"),
    [
        ("rules.XLSX", "pipelines.export"),
        ("rules.csv", "--output_format csv"),
        ("page.html", "pipelines.report"),
        ("rules.parquet --output_format jsonl", "--output_format parquet"),
    ],
)
def test_an_output_named_like_another_format_is_refused(output, advice, command, tmp_path):
    assert advice in command(f"{JOB} --output {output}", 2).stderr
    assert [path.name for path in tmp_path.iterdir()] == ["in.dat"]


@pytest.mark.parametrize("output", ["out.parquet", "out.csv --output_format csv", "support-0.01"])
def test_an_output_may_have_its_own_formats_extension_or_any_other_dot(output, command, tmp_path):
    command(f"{JOB} --output {output}")
    assert summary_of(tmp_path / output.split()[0])["itemsets"] == 3


def test_json_prints_the_summary_and_nothing_else(command, tmp_path):
    assert json.loads(command(f"{JOB} --output out --json").stdout) == summary_of(tmp_path / "out")
    assert json.loads(command("rules --input out --min_confidence 1 --json").stdout)["rules"] == 1
